//! Taking turns back, and bringing them back again.

use harness_plugins::checkpoints::{Refusal, Restored};
use harness_plugins::remote::{Session, SessionError};

use super::slow::{self, Slow};

#[typert::error]
#[derive(Debug, thiserror::Error)]
pub(super) enum RestoreError {
    /// No turn is left.
    #[error("{reason}")]
    NothingToUndo { reason: String },
    /// No turn was undone, or a prompt has come since.
    #[error("{reason}")]
    NothingToRedo { reason: String },
    /// The agent is in a turn, or runs another command.
    #[error("{reason}")]
    AgentWorking { reason: String },
    /// Somebody has changed these files since, so nothing was restored.
    #[error("{reason}")]
    FilesChanged { reason: String, paths: Vec<String> },
    #[error(transparent)]
    #[typert(flatten)]
    Session(#[from] SessionError),
}

/// Runs an undo or a redo.
pub(super) async fn restore(
    session: &Session,
    command: impl Slow<Reply = Result<Restored, Refusal>>,
) -> Result<Restored, RestoreError> {
    Ok(slow::ask(session, command).await??)
}

impl From<Refusal> for RestoreError {
    fn from(refusal: Refusal) -> Self {
        let reason = refusal.to_string();
        match refusal {
            Refusal::NothingToUndo => Self::NothingToUndo { reason },
            Refusal::NothingToRedo => Self::NothingToRedo { reason },
            Refusal::Busy(_) => Self::AgentWorking { reason },
            Refusal::Conflict(paths) => Self::FilesChanged { reason, paths },
        }
    }
}
