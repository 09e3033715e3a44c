//! What hooks remember of an agent while it is open.

use std::collections::HashSet;
use std::sync::Arc;

use harness_kernel::agent::Agent;
use harness_kernel::model::Message;
use parking_lot::Mutex;
use tokio_util::task::TaskTracker;

#[derive(Default)]
pub(super) struct State {
    /// Whether its SessionStart or SubagentStart hooks have run.
    pub(super) has_started: bool,
    /// What they added, until it is logged. The step that they ran for may be cancelled.
    pub(super) start_context: Vec<Arc<Message>>,
    /// The id of the summary that its history began with when they last ran.
    pub(super) summary: Option<String>,
    /// The places of the hooks of which the user knows that they cannot rewrite a call.
    pub(super) reported_rewrites: HashSet<String>,
    /// The `async` hooks that are running, those of its subagents too.
    pub(super) background: TaskTracker,
    pub(super) turn: Turn,
}

#[derive(Default)]
pub(super) struct Turn {
    pub(super) number: u64,
    /// How many further steps Stop hooks have forced.
    pub(super) forced_steps: u32,
    /// Whether a hook has said `continue: false`.
    pub(super) is_halted: bool,
    /// The failures that the user has been told of.
    pub(super) reported_failures: HashSet<String>,
}

impl State {
    pub(super) fn with<T>(agent: &Agent, act: impl FnOnce(&mut Self) -> T) -> T {
        act(&mut agent.local::<Mutex<Self>>().lock())
    }
}
