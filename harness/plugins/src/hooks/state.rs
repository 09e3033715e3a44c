//! What hooks remember of an agent while it is open.

use std::collections::HashSet;

use harness_kernel::agent::Agent;
use parking_lot::Mutex;

#[derive(Default)]
pub(super) struct State {
    /// Whether its SessionStart or SubagentStart hooks have run.
    pub(super) has_started: bool,
    /// The id of the summary that its history began with when they last did.
    pub(super) summary: Option<String>,
    /// The places of the hooks of which the user knows that they cannot rewrite a call.
    pub(super) reported_rewrites: HashSet<String>,
    pub(super) turn: Turn,
}

#[derive(Default)]
pub(super) struct Turn {
    pub(super) number: u64,
    /// How many further steps Stop hooks have forced.
    pub(super) forced_steps: u32,
    /// Whether a hook has said `continue: false`.
    pub(super) is_halted: bool,
}

impl State {
    pub(super) fn with<T>(agent: &Agent, act: impl FnOnce(&mut Self) -> T) -> T {
        act(&mut agent.local::<Mutex<Self>>().lock())
    }
}
