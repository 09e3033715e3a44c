//! What a face with no goal panel needs of a session's goal.

use harness_kernel::agent::Agent;
use serde_json::{Value, json};

use super::goal::{Change, GoalPhase};
use super::ledger::Ledger;
use super::tracker::Tracker;

/// The session's goal as its log has it, with the rounds that it has started.
pub fn logged_goal(agent: &Agent) -> Option<Value> {
    let ledger = agent.view(Ledger::of);
    let goal = ledger.goal().ok()??;
    let mut described = json!(goal.snapshot);
    described["roundsStarted"] = goal.rounds_started.into();
    Some(described)
}

/// Starts the rounds of a stalled goal again, if it has any left. A paused or blocked one stays so.
pub fn resume_stalled_goal(agent: &Agent) {
    let tracker = Tracker::of(agent);
    let goal = agent.view(Ledger::of).goal().ok().flatten().cloned();
    if let Some(goal) = goal.filter(|goal| goal.snapshot.phase == GoalPhase::Active) {
        tracker.change(&goal.reference(), Change::Resume).ok();
    }
}
