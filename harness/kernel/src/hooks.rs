//! Where plugins reach into the loop.
//!
//! Each registration is tree-wide, or for one agent when made in
//! [`Agent::context`]. Requests pass through [`Context::wrap`]; events reach [`Context::on`].

use std::sync::Arc;

use cordis::{Context, Effect, Request, Service};
use tokio_util::sync::CancellationToken;

use crate::command::Handler;
use crate::tool::AnyTool;
use crate::{
    Agent, Agents, ApprovalOutcome, ApprovalRequest, Approver, Command, Error, Event, Message,
    Permissions, Presentation, Store, Tool,
};

impl Service for Agents {
    const NAME: &'static str = "agents";
}

impl Service for dyn Store {
    const NAME: &'static str = "sessionPersistence";
}

impl Service for dyn Approver {
    const NAME: &'static str = "approver";
}

impl Service for Permissions {
    const NAME: &'static str = "permissions";
}

/// Adds to what agents are given and can do. Each addition is undone on unmount.
pub trait Register {
    /// Offers a tool. Of two with one name, the later or more narrowly scoped wins.
    fn add_tool(&self, tool: impl Tool) -> Effect;

    /// Adds a section to the system prompt, where lower `order`s come first.
    ///
    /// Providers cache by prefix, so the text should not change during a session.
    fn add_section(
        &self,
        order: i32,
        text: impl Fn(&Agent) -> String + Send + Sync + 'static,
    ) -> Effect;

    /// Tells the model something that can change, in a message whenever it has.
    fn add_fact(
        &self,
        name: &str,
        text: impl Fn(&Agent) -> String + Send + Sync + 'static,
    ) -> Effect;

    /// Handles a [`Command`], in the process that has the session.
    ///
    /// Handlers of one session run one at a time, and must not block. What one logs is stored in
    /// one write with its reply. One that fails must have changed nothing.
    fn add_command<C: Command>(
        &self,
        handle: impl Fn(&Agent, C) -> Result<C::Reply, Error> + Send + Sync + 'static,
    ) -> Effect;
}

type Render = Box<dyn Fn(&Agent) -> String + Send + Sync>;

pub(crate) struct Section {
    pub(crate) order: i32,
    pub(crate) text: Render,
}

pub(crate) struct Fact {
    pub(crate) name: String,
    pub(crate) text: Render,
}

impl Register for Context {
    fn add_tool(&self, tool: impl Tool) -> Effect {
        self.contribute(Arc::new(AnyTool::new(tool)))
    }

    fn add_section(
        &self,
        order: i32,
        text: impl Fn(&Agent) -> String + Send + Sync + 'static,
    ) -> Effect {
        self.contribute(Arc::new(Section { order, text: Box::new(text) }))
    }

    fn add_fact(
        &self,
        name: &str,
        text: impl Fn(&Agent) -> String + Send + Sync + 'static,
    ) -> Effect {
        self.contribute(Arc::new(Fact { name: name.to_owned(), text: Box::new(text) }))
    }

    fn add_command<C: Command>(
        &self,
        handle: impl Fn(&Agent, C) -> Result<C::Reply, Error> + Send + Sync + 'static,
    ) -> Effect {
        self.contribute(Arc::new(Handler::new(handle)))
    }
}

/// A step is about to start. The answer is the input to log, or `None` to end the turn `blocked`.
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

/// A call needs approval. If no middleware answers, the [`Approver`] does.
pub struct Approve {
    /// The agent.
    pub agent: Agent,
    /// What it asks.
    pub request: ApprovalRequest,
}

impl Request for Approve {
    type Output = ApprovalOutcome;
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
    /// What its log held, without the chunks.
    pub events: Vec<Arc<Event>>,
}

/// A turn has ended. Input that a listener queues is taken up before the agent goes idle.
pub struct TurnEnded {
    /// The agent.
    pub agent: Agent,
    /// Why it ended.
    pub reason: crate::EndReason,
}

/// An agent ran out of input.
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
