//! The Typert service `changes`: a session's turns, what they changed, and undo by turn.

mod files;
mod turns;

use std::sync::Arc;

use cordis::Context;
use harness_kernel::hosting::Command;
use harness_plugins::checkpoints::{self, RedoTurn, Refusal, Restored, UndoTurns};
use harness_plugins::remote::{Session, SessionError};
use typert::{Live, Stream};

use self::files::{ChangedFiles, FilePatch};
use self::turns::{TurnList, UndoPreview};
use super::budgets::Budgets;
use super::sessions::undo::RestoreError;

/// `api-sessions` mounts it.
pub(crate) struct ChangeService {
    budgets: Arc<Budgets>,
}

impl ChangeService {
    pub(super) fn new(ctx: &Context) -> anyhow::Result<Self> {
        Ok(Self { budgets: ctx.require()? })
    }
}

#[typert::error]
#[derive(Debug, thiserror::Error)]
enum ChangeError {
    /// A turn was run, undone or redone since the caller looked.
    #[error("nothing was changed, since a turn was run, undone or redone in the meantime")]
    TurnsChanged,
    /// The server's config has no `checkpoints` row, or disables it.
    #[error("this server has checkpoints turned off, so no turn can be undone or redone")]
    NoCheckpoints,
    #[error(transparent)]
    #[typert(flatten)]
    Restore(#[from] RestoreError),
}

/// What a session's turns changed in the workspace. Unlike those of `sessions`, its `undo` and
/// `redo` name their turn, and are safe to send again.
#[typert::service("changes")]
impl ChangeService {
    /// The newest turns, by default 50: at once, and whenever they change.
    #[remote]
    fn watch(
        &self,
        agent: Live<Session>,
        #[schemars(range(min = 1, max = 10_000))] limit: Option<usize>,
    ) -> Stream<TurnList, SessionError> {
        Stream::fallible(turns::watch(Session::clone(&agent), self.budgets.clone(), limit))
    }

    /// The files that one turn changed, or all that are not undone, with the smaller patches.
    #[remote]
    async fn diff(
        &self,
        agent: Live<Session>,
        turn: Option<u64>,
    ) -> Result<ChangedFiles, SessionError> {
        Ok(checkpoints::diff(agent.agents(), agent.id(), turn).await?.into())
    }

    /// The patch of one file of `diff`. It is empty if the file has no change.
    #[remote]
    async fn patch(
        &self,
        agent: Live<Session>,
        #[schemars(length(max = 16_384))] path: String,
        turn: Option<u64>,
    ) -> Result<FilePatch, SessionError> {
        Ok(checkpoints::diff_of_file(agent.agents(), agent.id(), turn, &path).await?.into())
    }

    /// A turn's prompt, and what would be taken back with that turn.
    #[remote]
    async fn preview(&self, agent: Live<Session>, turn: u64) -> Result<UndoPreview, SessionError> {
        UndoPreview::read(&agent, turn).await
    }

    /// Takes back the turns from `turn` to `lastTurn`, all or none. `lastTurn`, by default `turn`,
    /// must be the newest that is not undone. A repeat succeeds, and names no files. With a
    /// `requestId`, it fails if another request has undone the turns.
    #[remote]
    async fn undo(
        &self,
        agent: Live<Session>,
        turn: u64,
        last_turn: Option<u64>,
        #[schemars(length(min = 1, max = 128))] request_id: Option<String>,
    ) -> Result<Restored, ChangeError> {
        let last_turn = last_turn.unwrap_or(turn);
        restore(&agent, UndoTurns { turn, last_turn, request_id }).await
    }

    /// Brings back `turn`, which must be the one undone last. A repeat succeeds, and names no files.
    #[remote]
    async fn redo(&self, agent: Live<Session>, turn: u64) -> Result<Restored, ChangeError> {
        restore(&agent, RedoTurn { turn }).await
    }
}

async fn restore(
    session: &Session,
    command: impl Command<Reply = Result<Option<Restored>, Refusal>>,
) -> Result<Restored, ChangeError> {
    if !checkpoints::is_mounted(session.agents().context()) {
        return Err(ChangeError::NoCheckpoints);
    }
    let reply = session.ask(command).await.map_err(RestoreError::from)?;
    reply.map_err(RestoreError::from)?.ok_or(ChangeError::TurnsChanged)
}
