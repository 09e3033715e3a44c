//! Undo and redo: the files first, then the conversation, and all of it or nothing.

use std::path::PathBuf;

use std::time::Duration;

use anyhow::ensure;
use harness_kernel::Error;
use harness_kernel::agent::Agent;
use harness_kernel::hosting::Command;
use harness_kernel::log::data::{Direction, FileState, Restore};
use harness_kernel::log::{Body, SessionView};
use serde::{Deserialize, Serialize};

use super::exclusions::Exclusions;
use super::files::shown;
use super::history::History;
use super::plan::{Checked, Plan};
use super::recovery::{Marker, OneAtATime, abandon};
use super::report::{Refusal, Restored};
use super::restore::{self, Step, blobs_of};
use crate::disk::on_disk;
use crate::path::real_or_given;

/// A face hears that a turn has ended a moment before its agent is idle.
const IDLE_WAIT: Duration = Duration::from_secs(5);

/// Takes back the newest turn that has not been undone: its files, and its messages.
#[derive(Debug, Clone, Copy, Serialize, Deserialize)]
pub struct Undo;

impl Command for Undo {
    const NAME: &'static str = "checkpoints/undo";
    type Reply = Result<Restored, Refusal>;
}

/// Brings back the turn that was undone last.
#[derive(Debug, Clone, Copy, Serialize, Deserialize)]
pub struct Redo;

impl Command for Redo {
    const NAME: &'static str = "checkpoints/redo";
    type Reply = Result<Restored, Refusal>;
}

pub(super) async fn run(
    agent: &Agent,
    direction: Direction,
) -> Result<Result<Restored, Refusal>, Error> {
    let _alone = agent.local::<OneAtATime>().lock_owned().await;
    if !agent.view(SessionView::is_in_turn) {
        tokio::time::timeout(IDLE_WAIT, agent.idle()).await.ok();
    }
    let pause = match agent.pause() {
        Ok(pause) => pause,
        Err(busy) => return Ok(Err(Refusal::Busy(busy.to_string()))),
    };
    abandon(agent).await.map_err(invalid)?;
    let (turn, nothing) = agent.view(|view| match direction {
        Direction::Undo => (view.undoable_turn(), Refusal::NothingToUndo),
        Direction::Redo => (view.redoable_turn(), Refusal::NothingToRedo),
    });
    let Some(turn) = turn else { return Ok(Err(nothing)) };
    agent.flush().await?;
    let history = History::read(&*agent.agents().store(), agent.id()).await?;
    let earlier = history.before(|body| match (direction, body) {
        (Direction::Undo, Body::TurnStart(start)) => start.turn == turn,
        (Direction::Redo, Body::TurnUndone(undone)) => undone.turn == turn,
        _ => false,
    });
    let Some(earlier) = earlier else { return Ok(Err(nothing)) };
    let rewind = pause.rewind(turn, direction, earlier)?;

    let plan = Plan::new(&history, turn, direction).map_err(invalid)?;
    let checked = check(agent, plan).await.map_err(invalid)?;
    let Checked { steps, kept, unlocked } = match checked {
        Ok(checked) => checked,
        Err(paths) => return Ok(Err(Refusal::Conflict(paths))),
    };
    let is_folder = |state: &Option<_>| matches!(state, None | Some(FileState::Folder { .. }));
    let files = steps.iter().filter(|(_, step)| !(is_folder(&step.from) && is_folder(&step.to)));
    let files = files.map(|(path, _)| shown(path)).collect();
    commit(agent, Restore { turn, direction, kept, unlocked }, steps, rewind).await?;
    let left_out = history.left_out(|it| it == turn);
    Ok(Ok(Restored { turn, prompt: history.prompt(turn), files, left_out }))
}

async fn check(agent: &Agent, plan: Plan) -> anyhow::Result<Result<Checked, Vec<String>>> {
    let agent = agent.clone();
    on_disk(move || {
        let root = real_or_given(agent.cwd());
        let exclusions = Exclusions::new(&agent, &root);
        for path in plan.paths() {
            ensure!(root.is_dir(), "the working folder {} is gone", root.display());
            ensure!(!exclusions.hides(path), "the turn changed {path:?}, which the sandbox hides");
        }
        Ok(plan.check(&root)?)
    })
    .await
}

/// The intent is durable before any file changes, so that what a crash cuts short is rolled back.
async fn commit(
    agent: &Agent,
    intent: Restore,
    steps: Vec<(PathBuf, Step)>,
    rewind: Body,
) -> Result<(), Error> {
    if steps.is_empty() {
        agent.append(rewind);
        return Ok(());
    }
    let marker = Marker::create(agent.id()).await.map_err(invalid)?;
    agent.append(Body::RestoreStarted(intent));
    agent.flush().await?;
    let (root, contents) =
        (real_or_given(agent.cwd()), blobs_of(agent.agents().store(), agent.id()));
    if let Err(error) = on_disk(move || restore::apply(&root, &steps, &contents)).await {
        drop(marker);
        let outcome = match abandon(agent).await {
            Ok(()) => "nothing was changed".to_owned(),
            Err(error) => {
                format!("what was changed will be put back at the next start ({error:#})")
            }
        };
        return Err(Error::Invalid(format!("{error:#}; {outcome}")));
    }
    agent.append(rewind);
    agent.flush().await?;
    marker.remove();
    Ok(())
}

fn invalid(error: anyhow::Error) -> Error {
    Error::Invalid(format!("{error:#}"))
}
