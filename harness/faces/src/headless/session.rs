//! Opens the run's session, and makes sure that it is the one that the user means.

use std::path::{Path, PathBuf};

use harness_kernel::agent::{Agent, Options, Run};
use harness_kernel::hosting::Agents;
use harness_kernel::log::{SessionId, SessionSummary};
use schemars::JsonSchema;
use serde::{Deserialize, Serialize};

use super::progress::{excerpt, printable};
use super::runner::Runner;
use super::stop::Stop;
use crate::Status;
use crate::resume::{Mismatch, provider_at_flag, works_in};

/// What becomes of the prompts that a stopped host left queued.
#[derive(Clone, Copy, Default, Deserialize, Serialize, JsonSchema)]
#[serde(rename_all = "lowercase")]
pub(super) enum Queued {
    #[default]
    Keep,
    Run,
    Drop,
}

pub(super) async fn open(runner: &Runner, run: &Run) -> Result<Agent, Stop> {
    let Runner { agents, config, summary, .. } = runner;
    let named = config.cwd.as_deref().map(folder).transpose()?;
    let options = Options {
        cwd: named.clone().or_else(|| std::env::current_dir().ok()),
        moved_to: named.clone(),
        provider: config.provider.clone().or_else(|| provider_at_flag(agents)),
        model: config.model.clone(),
        mode: config.permission,
        run: Some(run.clone()),
        ..Options::default()
    };
    let (id, must_exist) = match &config.resume {
        Some(id) => (id.clone(), true),
        None if config.r#continue => (newest_in(agents, options.cwd.as_deref()).await?, true),
        None => (config.session.clone().unwrap_or_else(SessionId::fresh), false),
    };
    let agent = if must_exist {
        summary.facts().session = Some(agents.header(&id).await?.id);
        agents.resume(&id, options).await?
    } else {
        // No session is made that could not be used. A stored one needs no default provider.
        if let Err(error) = agents.model(options.provider.as_deref()) {
            agents.header(&id).await.map_err(|_| error)?;
        }
        summary.facts().session = Some(id.clone());
        agents.open(&id, options).await?
    };
    let route = check_folder(&agent, named.as_deref()).and_then(|()| Ok(agent.route()?.choice()));
    // Do this before returning an error: closing the agent would drop the queued prompts.
    deal_with_queue(&agent, if route.is_ok() { config.queued } else { Queued::Keep });
    summary.facts().route = Some(route.map(|it| (it.provider, it.model))?);
    Ok(agent)
}

/// The session that was last written among those that work in `cwd`, without subagents.
async fn newest_in(agents: &Agents, cwd: Option<&Path>) -> Result<SessionId, Stop> {
    let here = folder(cwd.unwrap_or(".".as_ref()))?;
    let is_here = |path: &PathBuf| path.canonicalize().is_ok_and(|path| path == here);
    for SessionSummary { header, .. } in agents.list().await? {
        let is_candidate = header.delegation_depth == 0 && header.cwd.as_ref().is_some_and(is_here);
        // An editor may make a session when its panel opens, and never send it a prompt.
        if is_candidate && agents.view(&header.id).await?.turn > 0 {
            return Ok(header.id);
        }
    }
    let message = format!(
        "there is no session to continue in {}; --resume takes an id from `harness sessions list`",
        here.display()
    );
    Err(Stop::new(Status::Usage, "SESSION_NOT_FOUND", message))
}

fn folder(path: &Path) -> Result<PathBuf, Stop> {
    let found = path.canonicalize().ok().filter(|path| path.is_dir());
    found.ok_or_else(|| Stop::usage(format!("cannot work in {}: no such folder", path.display())))
}

fn check_folder(agent: &Agent, named: Option<&Path>) -> Result<(), Stop> {
    let works_in = works_in(agent.id(), agent.cwd());
    match Mismatch::of(agent.cwd(), named, std::env::current_dir().ok().as_deref()) {
        // A question about the session can still be answered.
        Some(Mismatch::Gone) => tracing::warn!(
            "{}, which is gone, so it can run and change nothing; if the project has moved, name \
             its folder with --cwd",
            printable(&works_in)
        ),
        Some(Mismatch::Named(named)) => {
            return Err(Stop::usage(format!(
                "{works_in}, not {}; leave out --cwd and DSH_CWD to resume it",
                named.display()
            )));
        }
        Some(Mismatch::Repository(other)) => {
            return Err(Stop::usage(format!(
                "{works_in}, but this is another repository, {}; choose another name, or pass the \
                 session's folder as --cwd to resume it there",
                other.display()
            )));
        }
        Some(Mismatch::Outside) => tracing::warn!("{}", printable(&works_in)),
        None => {}
    }
    Ok(())
}

/// Whoever queued them may be another person, or have long since changed their mind.
fn deal_with_queue(agent: &Agent, queued: Queued) {
    if matches!(queued, Queued::Run) {
        return;
    }
    for prompt in agent.hold_queued() {
        let text = printable(&excerpt(&prompt.text()));
        if matches!(queued, Queued::Drop) && agent.withdraw(&prompt.id) {
            tracing::warn!("dropped an earlier prompt: {text}");
        } else {
            tracing::warn!("an earlier prompt stays queued (see --queued): {text}");
        }
    }
}
