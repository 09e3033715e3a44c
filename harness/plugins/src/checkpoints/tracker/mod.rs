//! Takes a checkpoint around each call that can write.
//!
//! One around the whole turn would count as the agent's what the user edits while the model
//! thinks, or while a question waits for them, and an undo would take that back too.

mod hooks;

use std::collections::{HashMap, HashSet};
use std::path::PathBuf;
use std::sync::Arc;

use cordis::{Context, Next};
use harness_kernel::agent::{AfterTurn, Agent, Remind};
use harness_kernel::model::Message;
use harness_kernel::tool::{
    ApprovalOutcome, Approve, Call, PermissionMode, Presentation, ToolError, ToolKind, ToolOutput,
};
use tokio::sync::Mutex;

pub(crate) use self::hooks::watch_changed_files;
use super::Config;
use super::exclusions::OUTSIDE;
use super::files::shown;
use super::record::Recorder;
use super::watch::{CallKey, Reach, Watch};
use super::workspace::{Workspace, Workspaces};
use crate::disk::on_disk;
use crate::path::Resolved;
use crate::tools::bash::running_commands;

/// Inside all middleware that may refuse a call.
const ORDER: i32 = 900;

/// The checkpoints of one session, to which its subagents' changes go too.
struct Tracker {
    /// Never a subagent.
    agent: Agent,
    workspace: Arc<Workspace>,
    recorder: Recorder,
    state: Arc<Mutex<State>>,
    running: Arc<RunningCalls>,
}

/// The calls that can write, and have reached their tools.
#[derive(Default)]
struct RunningCalls(parking_lot::Mutex<HashSet<CallKey>>);

/// What the plugin's trackers share.
struct Shared {
    workspaces: Workspaces,
    config: Config,
}

/// Its lock is held from a scan until what that found is logged, so changes are logged in order.
#[derive(Default)]
struct State {
    /// Keeps what is known of the workspace for as long as the agent is open.
    workspace: Option<Arc<Workspace>>,
    calls: HashMap<CallKey, Arc<Watch>>,
    /// Only this turn's. A server that an earlier turn started must not make all that the user
    /// edits from then on count as the agent's.
    jobs: Vec<Job>,
}

/// A process that a call has left running, for which the call's watch stays open.
struct Job {
    caller: Agent,
    /// How many of the caller's commands were running before it began.
    running_before: usize,
    _watch: Arc<Watch>,
}

impl Job {
    fn has_ended(&self) -> bool {
        running_commands(&self.caller) <= self.running_before
    }
}

pub(super) fn register(ctx: &Context, config: Config) {
    let shared = Arc::new(Shared { workspaces: Workspaces::default(), config });
    ctx.contribute(shared.clone());
    let tracker_of = move |agent: &Agent| Tracker::of(agent, &shared);
    let of = tracker_of.clone();
    ctx.wrap_at(i32::MIN, move |step: Remind, next| of(&step.agent).before_request(step, next));
    let of = tracker_of.clone();
    ctx.wrap_at(ORDER, move |call: Call, next| of(call.agent()).around_call(call, next));
    let of = tracker_of.clone();
    ctx.wrap(move |asked: Approve, next| of(&asked.agent).around_question(asked, next));
    ctx.wrap(move |ended: AfterTurn, next| tracker_of(&ended.agent).after_turn(ended, next));
}

impl Tracker {
    fn of(agent: &Agent, shared: &Shared) -> Self {
        match agent.parent() {
            Some(parent) => Self::of(&parent, shared),
            None => Self {
                agent: agent.clone(),
                workspace: shared.workspaces.get(agent.cwd(), shared.config),
                recorder: Recorder::of(agent),
                state: agent.local(),
                running: agent.local(),
            },
        }
    }

    /// Starts to copy the workspace once the first request is ready, so that the copy does not
    /// delay it, and is done while the model answers.
    async fn before_request(self, step: Remind, next: Next<Remind>) -> Vec<Message> {
        let may_write = step.agent.mode() != PermissionMode::ReadOnly;
        let reminders = next.run(step).await;
        if may_write
            && let Ok(mut state) = self.state.try_lock()
            && state.workspace.replace(self.workspace.clone()).is_none()
        {
            let (workspace, agent) = (self.workspace.clone(), self.agent.clone());
            self.agent.context().spawn(async move {
                workspace.learn_secrets(&agent).await;
                tokio::task::spawn_blocking(move || workspace.prepare(&agent));
            });
        }
        reminders
    }

    async fn around_call(self, call: Call, next: Next<Call>) -> Result<ToolOutput, ToolError> {
        let (caller, presentation) = (call.agent().clone(), call.presentation().clone());
        let Some(reach) = self.reach(&presentation) else { return next.run(call).await };
        let key = (caller.id().clone(), call.id().to_owned());
        let running_before = running_commands(&caller);
        // In read-only mode a built-in tool writes only after a question, and is watched from then.
        // Other tools run outside the sandbox, so they can write in any mode.
        if caller.mode() != PermissionMode::ReadOnly || presentation.kind == ToolKind::Other {
            let watching = self.start_watching(key.clone(), reach.clone());
            call.cancellation()
                .run_until_cancelled(watching)
                .await
                .ok_or_else(ToolError::aborted)?;
        }

        self.running.0.lock().insert(key.clone());
        let result = next.run(call).await;
        self.running.0.lock().remove(&key);

        let mut state = self.state.lock().await;
        if let Some(watch) = state.calls.remove(&key) {
            let is_command = presentation.kind == ToolKind::Execute;
            let job = Job { caller: caller.clone(), running_before, _watch: watch.clone() };
            if is_command && !job.has_ended() {
                state.jobs.push(job);
            }
            self.log_changes(&mut state, watch.reach.clone()).await;
            if is_command && caller.mode() == PermissionMode::DangerFullAccess {
                self.recorder.unconfined_command();
            } else if presentation.kind == ToolKind::Edit && result.is_ok() {
                self.log_uncovered_files(presentation).await;
            }
        }
        self.recorder.ensure_checkpoint();
        result
    }

    /// Stops watching a call while it waits for a person, who may edit files meanwhile.
    async fn around_question(self, asked: Approve, next: Next<Approve>) -> ApprovalOutcome {
        let request = &asked.request;
        // A question about a host comes from a command that is running, so that stays watched.
        let reach = self.reach(&request.presentation).filter(|_| request.host.is_none());
        let Some(reach) = reach else { return next.run(asked).await };
        let key = (request.session_id.clone(), request.call_id.clone());
        let kind = request.presentation.kind;
        // A hook asks before the call has got here, and a yes to it widens no right.
        if !self.running.0.lock().contains(&key) {
            return next.run(asked).await;
        }

        let mut state = self.state.lock().await;
        // A built-in tool asks before it acts. Another may write before, and whatever the answer.
        let watch = state.calls.remove(&key).filter(|_| kind == ToolKind::Other);
        let writes_unasked = watch.is_some();
        if writes_unasked {
            self.log_changes(&mut state, reach.clone()).await;
        }
        drop((watch, state));

        let outcome = next.run(asked).await;

        let is_allowed = !matches!(
            outcome,
            ApprovalOutcome::Rejected | ApprovalOutcome::Cancelled | ApprovalOutcome::Unavailable
        );
        if is_allowed || writes_unasked {
            self.start_watching(key, reach).await;
        }
        if is_allowed && kind == ToolKind::Execute {
            self.recorder.unconfined_command();
        }
        outcome
    }

    /// Ends every watch, so that what changes between turns is the user's.
    async fn after_turn(self, ended: AfterTurn, next: Next<AfterTurn>) {
        if ended.agent.id() == self.agent.id() {
            let mut state = self.state.lock().await;
            if !state.jobs.is_empty() {
                self.log_changes(&mut state, Reach::All).await;
            }
            state.jobs.clear();
            state.calls.clear();
        }
        next.run(ended).await;
    }

    /// `None` for a call that cannot write.
    fn reach(&self, call: &Presentation) -> Option<Reach> {
        match call.kind {
            ToolKind::Read | ToolKind::Search | ToolKind::Think => None,
            ToolKind::Edit if !call.locations.is_empty() => {
                let inside =
                    |path: PathBuf| Some(path.strip_prefix(&self.workspace.root).ok()?.into());
                Some(Reach::Paths(real_paths(call).filter_map(inside).collect()))
            }
            ToolKind::Edit | ToolKind::Execute | ToolKind::Other => Some(Reach::All),
        }
    }

    async fn start_watching(&self, key: CallKey, reach: Reach) {
        let mut state = self.state.lock().await;
        state.workspace = Some(self.workspace.clone());
        let (workspace, agent) = (self.workspace.clone(), self.agent.clone());
        workspace.learn_secrets(&agent).await;
        let call = key.clone();
        match on_disk(move || workspace.watch(&agent, call, reach)).await {
            Ok(watch) => drop(state.calls.insert(key, watch)),
            Err(error) => self.recorder.unwatched_call(&format!("{error:#}")),
        }
    }

    /// Scans what is within `reach`, and logs what the open watches have seen change.
    async fn log_changes(&self, state: &mut State, reach: Reach) {
        // These keep their watches through one more full scan, which sees their last writes.
        let ended: Vec<_> = state.jobs.extract_if(.., |job| job.has_ended()).collect();
        let reach = if ended.is_empty() { reach } else { Reach::All };
        let (workspace, agent) = (self.workspace.clone(), self.agent.clone());
        let found = on_disk(move || workspace.collect(&agent, &reach)).await;
        self.recorder.changes(&self.workspace, found.changes).await;
        if let Some(why) = found.failure {
            self.recorder.unwatched_call(&why);
        }
    }

    /// A scan sees little of what is left out, but a file tool says what it has changed.
    async fn log_uncovered_files(&self, call: Presentation) {
        let workspace = self.workspace.clone();
        let why_uncovered = move |path: PathBuf| match path.strip_prefix(&workspace.root) {
            Ok(inside) => Some((shown(inside), workspace.why_left_out(inside)?)),
            Err(_) => Some((shown(&path), OUTSIDE)),
        };
        let find = move || real_paths(&call).filter_map(why_uncovered).collect::<Vec<_>>();
        for (what, why) in on_disk(find).await {
            self.recorder.left_out(&what, why);
        }
    }
}

/// The files that a call names, with links resolved.
fn real_paths(call: &Presentation) -> impl Iterator<Item = PathBuf> {
    call.locations.iter().filter_map(|location| Some(Resolved::new(&location.path).ok()?.path))
}
