//! Opens the session of a prompt, unless it would work in another folder than the client named,
//! or cannot keep its route.

use std::path::Path;

use harness_kernel::Error;
use harness_kernel::agent::{Agent, Options};
use harness_kernel::hosting::Agents;
use harness_kernel::log::{SessionId, Status};
use harness_kernel::tool::Permissions;

use super::frame::RpcError;
use crate::printable;
use crate::resume::Mismatch;

/// `options.moved_to` is the folder that the prompt named, if it did.
pub(super) async fn open(
    agents: &Agents,
    id: &SessionId,
    options: Options,
) -> Result<Agent, RpcError> {
    let named = options.moved_to.clone();
    if let Some(live) = agents.get(id) {
        // An agent follows its project only as it opens.
        if named.is_some() && !live.cwd().is_dir() && live.status() == Status::Idle {
            live.hold_queued();
            live.close().await;
        } else {
            // Before `open` gives the running turn this prompt's model.
            check_folder(&live, named.as_deref())?;
        }
    }
    let (was_live, names_mode) = (agents.get(id).is_some(), options.mode.is_some());
    let agent = agents.open(id, options).await?;
    let checked = check_folder(&agent, named.as_deref()).and_then(|()| Ok(agent.route()?));
    match checked {
        Ok(_) if !was_live && agent.is_resumed() => warn(&agent, named.as_deref(), names_mode),
        // Give it back as it was found, with any prompts that an earlier owner left queued.
        Err(_) if !was_live => {
            agent.hold_queued();
            agent.close().await;
        }
        _ => {}
    }
    checked.map(|_| agent)
}

fn check_folder(agent: &Agent, named: Option<&Path>) -> Result<(), RpcError> {
    let Some(Mismatch::Named(named)) = Mismatch::of(agent, named, None) else { return Ok(()) };
    let message =
        format!("{}, not {}; leave out `cwd` to resume it", works_in(agent), named.display());
    Err(RpcError::from(Error::Invalid(message)).with_code("cwd-mismatch"))
}

/// Says what a resumed session keeps that a new one would not have.
fn warn(agent: &Agent, named: Option<&Path>, names_mode: bool) {
    let works_in = printable(&works_in(agent));
    match Mismatch::of(agent, named, agent.asked_cwd().as_deref()) {
        Some(Mismatch::Gone) => tracing::warn!(
            "{works_in}, which is gone, so it can run and change nothing; if the project has \
             moved, name its folder as `cwd`"
        ),
        Some(_) => tracing::warn!("{works_in}"),
        None => {}
    }
    let (id, mode) = (agent.id(), agent.mode());
    if !names_mode && agent.context().get::<Permissions>().is_some_and(|it| it.mode != mode) {
        tracing::warn!("{}", printable(&format!("session `{id}` keeps its {mode} mode")));
    }
}

fn works_in(agent: &Agent) -> String {
    format!("session `{}` works in {}", agent.id(), agent.cwd().display())
}
