//! Takes a checkpoint around each call that can write.
//!
//! One around the whole turn would count as the agent's what the user edits while the model
//! thinks, or while a question waits for them, and an undo would take that back too.

use std::collections::{HashMap, HashSet};
use std::sync::Arc;

use cordis::{Context, Next};
use harness_kernel::agent::{AfterTurn, Agent, PreStep};
use harness_kernel::log::SessionId;
use harness_kernel::log::data::{Checkpoint, LeftOut};
use harness_kernel::model::Message;
use harness_kernel::tool::{
    ApprovalOutcome, Approve, Call, PermissionMode, Presentation, ToolError, ToolKind, ToolOutput,
};
use tokio::sync::Mutex;

use super::Config;
use super::exclusions::OUTSIDE;
use super::files::shown;
use super::record::{log, record};
use super::workspace::{Reach, Watch, Workspace, Workspaces};
use crate::disk::on_disk;
use crate::path::Resolved;
use crate::tools::bash::running_commands;

/// Inside all middleware that may refuse a call.
const ORDER: i32 = 900;

/// The checkpoints of one session, to which its subagents' changes go too.
#[derive(Clone)]
struct Tracker {
    agent: Agent,
    workspace: Arc<Workspace>,
    state: Arc<Mutex<State>>,
}

#[derive(Default)]
struct State {
    /// Keeps what is known of the workspace for as long as the agent is open.
    workspace: Option<Arc<Workspace>>,
    /// By the session that calls, and the call's id.
    calls: HashMap<(SessionId, String), Arc<Watch>>,
    /// For processes that this turn has left running. Those of earlier turns, such as a server,
    /// must not make all that the user edits from then on count as the agent's.
    jobs: Vec<Job>,
    turn: Turn,
}

/// What has been logged for a turn.
#[derive(Default)]
struct Turn {
    number: u64,
    has_checkpoint: bool,
    named: HashSet<LeftOut>,
}

struct Job {
    agent: Agent,
    /// How many commands were running before it began.
    others: usize,
    _watch: Arc<Watch>,
}

pub(super) fn register(ctx: &Context, config: Config) {
    let workspaces = Arc::new(Workspaces::default());
    let tracker = move |agent: &Agent| {
        let agent = std::iter::successors(Some(agent.clone()), Agent::parent).last();
        let agent = agent.expect("it starts with the agent itself");
        Tracker { workspace: workspaces.get(agent.cwd(), config), state: agent.local(), agent }
    };
    let of = tracker.clone();
    ctx.wrap(move |step: PreStep, next| of(&step.agent).before_step(step, next));
    let of = tracker.clone();
    ctx.wrap_at(ORDER, move |call: Call, next| of(call.agent()).around_call(call, next));
    let of = tracker.clone();
    ctx.wrap(move |asked: Approve, next| of(&asked.agent).around_question(asked, next));
    ctx.wrap(move |ended: AfterTurn, next| tracker(&ended.agent).after_turn(ended, next));
}

impl Tracker {
    async fn before_step(self, step: PreStep, next: Next<PreStep>) -> Option<Vec<Arc<Message>>> {
        if step.agent.mode() != PermissionMode::ReadOnly
            && let Ok(mut state) = self.state.try_lock()
            && state.workspace.replace(self.workspace.clone()).is_none()
        {
            let (workspace, agent) = (self.workspace.clone(), self.agent.clone());
            self.agent.context().spawn(async move {
                workspace.learn_secrets(&agent).await;
                tokio::task::spawn_blocking(move || workspace.prepare(&agent));
            });
        }
        next.run(step).await
    }

    async fn around_call(self, call: Call, next: Next<Call>) -> Result<ToolOutput, ToolError> {
        let (agent, shown) = (call.agent().clone(), call.presentation().clone());
        let Some(reach) = self.reach(&shown) else { return next.run(call).await };
        let (key, others) = ((agent.id().clone(), call.id().to_owned()), running_commands(&agent));
        // In read-only mode, the built-in tools write only after a question. No sandbox holds others.
        if agent.mode() != PermissionMode::ReadOnly || shown.kind == ToolKind::Other {
            let begun = call.cancellation().run_until_cancelled(self.begin(key.clone(), reach));
            begun.await.ok_or_else(ToolError::aborted)?;
        }
        let result = next.run(call).await;
        let mut state = self.state.lock().await;
        if let Some(watch) = state.calls.remove(&key) {
            if shown.kind == ToolKind::Execute && running_commands(&agent) > others {
                state.jobs.push(Job { agent: agent.clone(), others, _watch: watch.clone() });
            }
            self.collect(&mut state, watch.reach.clone()).await;
            if shown.kind == ToolKind::Edit && result.is_ok() {
                self.name_uncovered_files(&mut state, shown).await;
            } else if shown.kind == ToolKind::Execute
                && agent.mode() == PermissionMode::DangerFullAccess
            {
                self.name_unconfined_command(&mut state);
            }
        }
        // A turn with no checkpoint at all is one that ran without this plugin.
        if !std::mem::replace(&mut self.this_turn(&mut state).has_checkpoint, true) {
            log(&self.agent, Checkpoint::default());
        }
        result
    }

    /// A question about a host comes from a command that is running, so that stays watched.
    async fn around_question(self, asked: Approve, next: Next<Approve>) -> ApprovalOutcome {
        let Approve { request, .. } = &asked;
        let Some(reach) = self.reach(&request.presentation).filter(|_| request.host.is_none())
        else {
            return next.run(asked).await;
        };
        let key = (request.session_id.clone(), request.call_id.clone());
        let kind = request.presentation.kind;
        // The built-in tools ask before they act. Another may have written already.
        let watch = self.state.lock().await.calls.remove(&key);
        let was_watched = watch.is_some();
        if let Some(_watch) = watch.filter(|_| kind == ToolKind::Other) {
            self.collect(&mut *self.state.lock().await, reach.clone()).await;
        }
        let outcome = next.run(asked).await;
        let is_allowed = !matches!(
            outcome,
            ApprovalOutcome::Rejected | ApprovalOutcome::Cancelled | ApprovalOutcome::Unavailable
        );
        if is_allowed || (was_watched && kind == ToolKind::Other) {
            self.begin(key, reach).await;
        }
        if is_allowed && kind == ToolKind::Execute {
            self.name_unconfined_command(&mut *self.state.lock().await);
        }
        outcome
    }

    async fn after_turn(self, ended: AfterTurn, next: Next<AfterTurn>) {
        if ended.agent.id() == self.agent.id() {
            let mut state = self.state.lock().await;
            if !state.jobs.is_empty() {
                self.collect(&mut state, Reach::All).await;
                state.jobs.clear();
            }
        }
        next.run(ended).await;
    }

    /// `None` for a call that cannot write.
    fn reach(&self, call: &Presentation) -> Option<Reach> {
        match call.kind {
            ToolKind::Read | ToolKind::Search | ToolKind::Think => None,
            ToolKind::Edit if !call.locations.is_empty() => {
                let real = call.locations.iter().filter_map(|it| Resolved::new(&it.path).ok());
                let inside = real
                    .filter_map(|it| Some(it.path.strip_prefix(&self.workspace.root).ok()?.into()));
                Some(Reach::Paths(inside.collect()))
            }
            ToolKind::Edit | ToolKind::Execute | ToolKind::Other => Some(Reach::All),
        }
    }

    async fn begin(&self, key: (SessionId, String), reach: Reach) {
        let mut state = self.state.lock().await;
        state.workspace = Some(self.workspace.clone());
        let (workspace, agent) = (self.workspace.clone(), self.agent.clone());
        workspace.learn_secrets(&agent).await;
        match on_disk(move || workspace.watch(&agent, reach)).await {
            Ok(watch) => drop(state.calls.insert(key, watch)),
            Err(error) => self.name_unwatched_call(&mut state, format!("{error:#}")),
        }
    }

    async fn collect(&self, state: &mut State, reach: Reach) {
        // Asked before the scan, so that the scan sees the last writes of those that have ended.
        let ended = state.jobs.extract_if(.., |job| running_commands(&job.agent) <= job.others);
        let ended: Vec<_> = ended.collect();
        let reach = if ended.is_empty() { reach } else { Reach::All };
        let (workspace, agent) = (self.workspace.clone(), self.agent.clone());
        let found = on_disk(move || workspace.collect(&agent, &reach)).await;
        self.this_turn(state).has_checkpoint |= !found.changes.is_empty();
        record(&self.agent, &self.workspace, found.changes).await;
        found.failure.into_iter().for_each(|why| self.name_unwatched_call(state, why));
    }

    /// A scan sees little of what is left out, but a file tool says what it has changed.
    async fn name_uncovered_files(&self, state: &mut State, call: Presentation) {
        let workspace = self.workspace.clone();
        let uncovered = on_disk(move || {
            let real = call.locations.iter().filter_map(|it| Resolved::new(&it.path).ok());
            let uncovered = real.filter_map(|Resolved { path, .. }| {
                Some(match path.strip_prefix(&workspace.root) {
                    Ok(inside) => (shown(inside), workspace.why_left_out(inside)?),
                    Err(_) => (shown(&path), OUTSIDE),
                })
            });
            uncovered.collect::<Vec<_>>()
        });
        uncovered.await.into_iter().for_each(|(what, why)| self.name(state, &what, why.into()));
    }

    fn name_unconfined_command(&self, state: &mut State) {
        let why = "a command ran with wider rights".into();
        self.name(state, "any change outside the working folder", why);
    }

    fn name_unwatched_call(&self, state: &mut State, why: String) {
        self.name(state, "any change by a command, or by a tool that was not watched", why);
    }

    fn name(&self, state: &mut State, what: &str, why: String) {
        let left_out = LeftOut { what: what.into(), why };
        let turn = self.this_turn(state);
        if turn.named.insert(left_out.clone()) {
            turn.has_checkpoint = true;
            log(&self.agent, Checkpoint { left_out: vec![left_out], ..Checkpoint::default() });
        }
    }

    fn this_turn<'a>(&self, state: &'a mut State) -> &'a mut Turn {
        let number = self.agent.view(|view| view.turn);
        if state.turn.number != number {
            state.turn = Turn { number, ..Turn::default() };
        }
        &mut state.turn
    }
}
