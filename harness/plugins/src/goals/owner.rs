//! A goal's rounds belong to the prompt whose turn armed it. Stopping that prompt stops them, and
//! stopping another does not.

use cordis::Context;
use harness_kernel::agent::{AfterTurn, Agent, PreStep, Stopping, ToolFinished};
use harness_kernel::log::EndReason;
use harness_kernel::model::Source;
use parking_lot::Mutex;

use super::goal::{Change, GoalActivation, GoalRef};
use super::ledger::Round;
use super::tracker::Tracker;

/// Messages are named by their ids.
#[derive(Default)]
struct State {
    /// The prompts of the turn that is running.
    prompts: Vec<String>,
    /// Whether this turn was stopped for a prompt that does not own the goal.
    has_stopped_another: bool,
    /// The id of the goal that was armed at the last step or tool call.
    armed: Option<String>,
    /// The prompts of the turn that last armed a goal.
    owners: Vec<String>,
    /// That goal's newest round.
    round: Option<String>,
}

pub(super) fn register(ctx: &Context) {
    ctx.wrap(|request: PreStep, next| {
        note_armed_goal(&request.agent);
        let state = request.agent.local::<Mutex<State>>();
        for message in &request.input {
            if message.source == Source::User {
                state.lock().prompts.push(message.id.clone());
            } else if Round::of(message).is_some() {
                state.lock().round = Some(message.id.clone());
            }
        }
        next.run(request)
    });
    ctx.on(|ToolFinished { agent, .. }| note_armed_goal(agent));
    ctx.on(|Stopping { agent, message_id }| stop(agent, message_id));
}

/// Forgets the turn, and gives its ending for the goal: `Completed` if another prompt was stopped,
/// so that the rounds go on.
pub(super) fn end_turn(ended: &AfterTurn) -> EndReason {
    let state = ended.agent.local::<Mutex<State>>();
    let mut state = state.lock();
    state.prompts.clear();
    let goes_on = std::mem::take(&mut state.has_stopped_another);
    if goes_on { EndReason::Completed } else { ended.reason.clone() }
}

fn note_armed_goal(agent: &Agent) {
    let armed = armed_goal(agent).map(|goal| goal.id);
    let state = agent.local::<Mutex<State>>();
    let mut state = state.lock();
    if armed.is_some() && armed != state.armed {
        (state.owners, state.round) = (state.prompts.clone(), None);
    }
    state.armed = armed;
}

fn stop(agent: &Agent, prompt: &String) {
    let state = agent.local::<Mutex<State>>();
    {
        let mut state = state.lock();
        if !state.owners.contains(prompt) {
            let is_running = state.prompts.contains(prompt) && state.armed.is_some();
            state.has_stopped_another |= is_running;
            return;
        }
    }
    // The pause comes first, so that no round starts after the one that is read below.
    if let Some(goal) = armed_goal(agent) {
        Tracker::of(agent).change(&goal, Change::Pause).ok();
    }
    let round = state.lock().round.take();
    round.inspect(|round| agent.stop(round));
}

fn armed_goal(agent: &Agent) -> Option<GoalRef> {
    let goal = Tracker::of(agent).view().ok()??;
    let reference = GoalRef { id: goal.snapshot.id, revision: goal.snapshot.revision };
    (goal.activation == GoalActivation::Armed).then_some(reference)
}
