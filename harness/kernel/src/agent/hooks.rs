//! Where plugins reach into the loop, which knows none of them.
//!
//! Requests pass through [`cordis::Context::wrap`], and events reach [`cordis::Context::on`]. A tool
//! [`Call`](crate::tool::Call) is a request too.

use std::sync::Arc;

use cordis::Request;
use tokio_util::sync::CancellationToken;

use super::Agent;
use crate::log::{EndReason, SessionId, StoreError};
use crate::model::Message;
use crate::tool::Presentation;

/// A step is about to start. The answer is the input to log, or `None` to end the turn `blocked`.
///
/// The built-in middleware has these orders, and a lower one is further out:
///
/// | Order | Middleware |
/// |---|---|
/// | 100 | The user's hooks, which see a prompt as it was typed |
/// | 150 | Plan mode, which a prompt can turn on |
/// | 200 | Commands and skills, which add the text that a prompt names |
pub struct PreStep {
    /// The agent.
    pub agent: Agent,
    /// What was taken from the queues.
    pub input: Vec<Arc<Message>>,
}

impl Request for PreStep {
    type Output = Option<Vec<Arc<Message>>>;
}

/// A request is about to be made from the history, so this is the time to shorten it.
pub struct PreRequest {
    /// The agent.
    pub agent: Agent,
    /// Fires if the turn is cancelled.
    pub cancellation: CancellationToken,
}

impl Request for PreRequest {
    type Output = ();
}

/// The history is settled for a request. The answer is messages to add to it.
pub struct Remind {
    /// The agent.
    pub agent: Agent,
}

impl Request for Remind {
    type Output = Vec<Message>;
}

/// The provider found a request too large. The answer is whether to try again.
pub struct Overflow {
    /// The agent.
    pub agent: Agent,
    /// How often this step has overflowed, from 1.
    pub count: u32,
    /// Fires if the turn is cancelled.
    pub cancellation: CancellationToken,
}

impl Request for Overflow {
    type Output = bool;
}

/// The model has called a tool that the agent lacks. Middleware may wait until it is there.
pub struct MissingTool {
    /// The agent.
    pub agent: Agent,
    /// The name that was called.
    pub name: String,
}

impl Request for MissingTool {
    type Output = ();
}

/// An agent's last turn has ended, and its log is about to close.
pub struct Closing {
    /// The agent.
    pub agent: Agent,
}

impl Request for Closing {
    type Output = ();
}

/// An agent was created or resumed.
pub struct Opened {
    /// The agent.
    pub agent: Agent,
}

/// The model has answered with no call, and no input waits, so the turn is about to complete.
/// Middleware that queues input for the next step makes it go on.
pub struct Completing {
    /// The agent.
    pub agent: Agent,
    /// Fires if the turn is cancelled. Slow middleware should then stop.
    pub cancellation: CancellationToken,
}

impl Request for Completing {
    type Output = ();
}

/// A turn has ended, and is stored. Input that middleware queues is taken up before the agent
/// goes idle, so this is the place to keep it working.
pub struct AfterTurn {
    /// The agent.
    pub agent: Agent,
    /// Why it ended.
    pub reason: EndReason,
    /// Fires if the turn is cancelled, or has been. Slow middleware should then stop.
    pub cancellation: CancellationToken,
}

impl Request for AfterTurn {
    type Output = ();
}

/// A message that has left its queue is being [stopped](Agent::stop). A plugin that started work
/// for it should end that work.
pub struct Stopping {
    /// The agent.
    pub agent: Agent,
    /// The id that the message was queued under.
    pub message_id: String,
}

/// An agent ran out of input, after a turn or a [`Pause`](super::Pause).
pub struct Idle {
    /// The agent.
    pub agent: Agent,
}

/// A tool has run.
pub struct ToolFinished {
    /// The agent that called it.
    pub agent: Agent,
    /// Its name.
    pub name: String,
    /// What the call concerned.
    pub presentation: Presentation,
    /// Whether it failed.
    pub is_error: bool,
}

/// A command that is still running has written more. It is in no log.
pub struct LiveOutput {
    /// The agent.
    pub agent: Agent,
    /// The tool call that runs it, or `None` for a command of the user's own.
    pub call_id: Option<String>,
    /// Its last few lines, without secrets. They take the place of those sent before.
    pub text: String,
}

/// A session is to be deleted, and has been closed. Once that has succeeded, a plugin removes what
/// it keeps for it outside the store.
pub struct Delete {
    /// The session.
    pub id: SessionId,
}

impl Request for Delete {
    type Output = Result<(), StoreError>;
}
