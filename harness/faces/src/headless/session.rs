//! Opens the run's session, and makes sure that it is the one that the user means.

use std::path::{Path, PathBuf};

use harness_kernel::agent::{Agent, Options};
use harness_kernel::hosting::Agents;
use harness_kernel::log::SessionId;
use harness_plugins::repository_top;
use schemars::JsonSchema;
use serde::{Deserialize, Serialize};

use super::progress::summary;
use super::{Config, Stop, printable};

/// What becomes of the prompts that a stopped host left queued.
#[derive(Clone, Copy, Default, Deserialize, Serialize, JsonSchema)]
#[serde(rename_all = "lowercase")]
pub(super) enum Queued {
    #[default]
    Keep,
    Run,
    Drop,
}

pub(super) async fn open(agents: &Agents, config: &Config) -> Result<Agent, Stop> {
    let id = config.session.clone().unwrap_or_else(SessionId::fresh);
    agents.model(None)?;
    let named = config.cwd.as_deref().map(folder).transpose()?;
    let options = Options {
        cwd: named.clone().or_else(|| std::env::current_dir().ok()),
        moved_to: named.clone(),
        max_steps: config.max_steps,
        model: config.model.clone(),
        mode: config.permission,
        ..Options::default()
    };
    let agent = agents.open(&id, options).await?;
    // Before anything can close the agent, which would drop them.
    let checked = check_folder(&agent, named.as_deref());
    deal_with_queue(&agent, if checked.is_ok() { config.queued } else { Queued::Keep });
    checked.map(|()| agent)
}

fn folder(path: &Path) -> Result<PathBuf, Stop> {
    let found = path.canonicalize().ok().filter(|path| path.is_dir());
    found.ok_or_else(|| Stop::usage(format!("cannot work in {}: no such folder", path.display())))
}

fn check_folder(agent: &Agent, named: Option<&Path>) -> Result<(), Stop> {
    let works_in = format!("session `{}` works in {}", agent.id(), agent.cwd().display());
    // A question about the session can still be answered.
    let Ok(own) = agent.cwd().canonicalize() else {
        tracing::warn!(
            "{}, which is gone, so it can run and change nothing; if the project has moved, name \
             its folder with --cwd",
            printable(&works_in)
        );
        return Ok(());
    };
    let here = std::env::current_dir().unwrap_or_else(|_| own.clone());
    match (named, repository_top(&here)) {
        (Some(named), _) if named != own => Err(Stop::usage(format!(
            "{works_in}, not {}; leave out --cwd and DSH_CWD to resume it",
            named.display()
        ))),
        (None, Some(other)) if repository_top(&own) != Some(other) => Err(Stop::usage(format!(
            "{works_in}, but this is another repository, {}; choose another name, or pass the \
             session's folder as --cwd to resume it there",
            other.display()
        ))),
        (None, _) if !here.starts_with(&own) => {
            tracing::warn!("{}", printable(&works_in));
            Ok(())
        }
        _ => Ok(()),
    }
}

/// Whoever queued them may be another person, or have long since changed their mind.
fn deal_with_queue(agent: &Agent, queued: Queued) {
    if matches!(queued, Queued::Run) {
        return;
    }
    for prompt in agent.hold_queued() {
        let text = printable(&summary(&prompt.text()));
        if matches!(queued, Queued::Drop) && agent.withdraw(&prompt.id) {
            tracing::warn!("dropped an earlier prompt: {text}");
        } else {
            tracing::warn!("an earlier prompt stays queued (see --queued): {text}");
        }
    }
}
