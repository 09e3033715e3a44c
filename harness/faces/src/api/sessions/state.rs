//! What a session's log amounts to, for a client that has seen only its end.

use std::path::PathBuf;
use std::sync::Arc;

use cordis::Context;
use harness_kernel::data::{Body, Moved, Queue, RequestConfig, ToolCalled};
use harness_kernel::{Agents, Event, Message, ModeHistory, Permissions, Source};
use harness_plugins::remote::{Session, SessionError, SessionId};
use serde::Deserialize;

use super::page::read;
use crate::api::events::{PermissionMode, Todo, Usage, title_of, tokens};

#[typert::wire(output)]
#[derive(Clone, PartialEq)]
#[serde(rename_all = "camelCase")]
pub(crate) struct SessionState {
    session_id: SessionId,
    #[serde(skip_serializing_if = "Option::is_none")]
    title: Option<String>,
    #[serde(skip_serializing_if = "Option::is_none")]
    cwd: Option<PathBuf>,
    mode: PermissionMode,
    #[serde(skip_serializing_if = "Option::is_none")]
    model: Option<ModelChoice>,
    status: SessionStatus,
    /// What people have sent that the model has not seen yet.
    queue: Vec<QueuedMessage>,
    todos: Vec<Todo>,
    approvals: Vec<PendingApproval>,
    /// The sum over all requests.
    usage: Usage,
    /// How much of the window the last request and its answer filled.
    context_tokens: u64,
    #[serde(skip_serializing_if = "Option::is_none")]
    context_window: Option<u64>,
}

#[typert::wire(output)]
#[derive(Clone, Copy, PartialEq)]
#[serde(rename_all = "lowercase")]
enum SessionStatus {
    Idle,
    Running,
    /// Its process died in the middle of a turn. The next prompt closes that turn.
    Interrupted,
}

#[typert::wire]
#[derive(Clone, PartialEq)]
pub(super) struct ModelChoice {
    pub(super) provider: String,
    pub(super) model: String,
}

#[typert::wire(output)]
#[derive(Clone, PartialEq)]
#[serde(rename_all = "camelCase")]
struct QueuedMessage {
    message_id: String,
    text: String,
    delivery: MessageDelivery,
}

#[typert::wire(output)]
#[derive(Clone, Copy, PartialEq)]
#[serde(rename_all = "lowercase")]
enum MessageDelivery {
    /// It gets a turn of its own.
    Queue,
    /// It joins the next step.
    Steer,
}

/// A tool call that waits for a person.
#[typert::wire(output)]
#[derive(Clone, PartialEq)]
#[serde(rename_all = "camelCase")]
pub(crate) struct PendingApproval {
    pub(in crate::api) id: String,
    tool_name: String,
    #[serde(skip_serializing_if = "Option::is_none")]
    call_id: Option<String>,
    /// The command, or the file.
    title: String,
    /// The call's arguments, as the model wrote them.
    arguments: String,
    /// What is asked for, and why.
    reason: String,
    /// The `HOST:PORT` that the running command wants to reach. Only such a request can be
    /// allowed for the session, or always.
    #[serde(skip_serializing_if = "Option::is_none")]
    host: Option<String>,
}

/// What holds for a session whose log says nothing else.
pub(super) struct Fallbacks {
    pub(super) mode: PermissionMode,
    pub(super) model: Option<ModelChoice>,
}

impl Fallbacks {
    pub(super) fn of(ctx: &Context) -> Self {
        let mode = ctx.get::<Permissions>().map(|config| config.mode.into());
        let adapter = ctx.get::<Agents>().and_then(|agents| agents.model(None).ok());
        let model = adapter.map(|adapter| ModelChoice {
            provider: adapter.provider().to_owned(),
            model: adapter.default_model().to_owned(),
        });
        Self { mode: mode.unwrap_or(PermissionMode::DangerFullAccess), model }
    }
}

/// Folds a log, event by event.
#[derive(Default)]
pub(crate) struct Fold {
    moved_to: Option<PathBuf>,
    title: Option<String>,
    modes: ModeHistory,
    model: Option<ModelChoice>,
    pub(super) in_turn: bool,
    next_turn: Vec<Arc<Message>>,
    next_step: Vec<Arc<Message>>,
    todos: Vec<Todo>,
    /// The calls of the step that is running.
    calls: Vec<ToolCalled>,
    approvals: Vec<PendingApproval>,
    usage: harness_kernel::Usage,
    context_tokens: u64,
    context_window: Option<u64>,
}

impl Fold {
    pub(super) fn apply(&mut self, event: &Event) {
        self.modes.apply(event);
        match event.body() {
            Body::Title(it) => self.title = Some(it.title.clone()),
            Body::RequestHeader(it) => {
                let RequestConfig { provider, model, .. } = it.header.config.clone();
                self.model = Some(ModelChoice { provider, model });
            }
            body if body.name() == "session/model" => {
                let chosen = ModelChoice::deserialize(serde_json::json!(body));
                self.model = chosen.ok().or(self.model.take());
            }
            body if let Some(moved) = Moved::of(body) => self.moved_to = Some(moved.cwd),
            Body::RequestContext(it) => self.context_window = it.context_window.map(tokens),
            Body::TurnStart(_) => self.in_turn = true,
            Body::TurnEnd(_) => {
                self.in_turn = false;
                self.approvals.clear();
            }
            Body::StepEnd(_) => self.calls.clear(),
            Body::InboxSpliced(splice) => {
                let queue = match splice.target {
                    Queue::NextTurn => &mut self.next_turn,
                    Queue::NextStep => &mut self.next_step,
                };
                // Reading must go on where resuming would refuse the log.
                let start = splice.start.min(queue.len());
                let end = start.saturating_add(splice.removed_count.unwrap_or(0)).min(queue.len());
                queue.splice(start..end, splice.inserted.iter().cloned());
            }
            Body::TodoWrite(list) => self.todos = Todo::all(list),
            Body::AssistantMessage(answer) => {
                self.usage += answer.usage.unwrap_or_default();
                self.context_tokens = answer.usage.map_or(self.context_tokens, |it| it.total());
            }
            Body::CompactionSummary(summary) => {
                self.usage += summary.usage.unwrap_or_default();
                self.context_tokens =
                    self.context_tokens.saturating_sub(summary.shadowed_token_count);
            }
            Body::ToolCall(call) => self.calls.push(call.clone()),
            Body::ApprovalAsked(asked) => {
                let call =
                    self.calls.iter().rfind(|it| Some(&it.call_id) == asked.call_id.as_ref());
                self.approvals.push(PendingApproval {
                    id: asked.id.clone(),
                    tool_name: asked.tool_name.clone(),
                    call_id: asked.call_id.clone(),
                    title: call.map_or(&*asked.tool_name, title_of).to_owned(),
                    arguments: call.map(|call| call.arguments.clone()).unwrap_or_default(),
                    reason: asked.reason.clone().unwrap_or_default(),
                    host: asked.host.clone(),
                });
            }
            Body::ApprovalDecided(it) => self.approvals.retain(|pending| pending.id != it.id),
            _ => {}
        }
    }

    /// Whether the log ends in a turn that no process is running.
    pub(super) async fn is_abandoned(&self, session: &Session) -> Result<bool, SessionError> {
        let (agents, id) = (session.agents(), session.id());
        Ok(self.in_turn
            && !agents.running().await?.contains(id)
            && !agents.store().is_locked(id).await?)
    }

    pub(super) fn state(
        &self,
        session: &Session,
        ctx: &Context,
        is_abandoned: bool,
    ) -> SessionState {
        let fallbacks = Fallbacks::of(ctx);
        let status = match (self.in_turn, is_abandoned) {
            (false, _) => SessionStatus::Idle,
            (true, false) => SessionStatus::Running,
            (true, true) => SessionStatus::Interrupted,
        };
        let queues =
            [(&self.next_step, MessageDelivery::Steer), (&self.next_turn, MessageDelivery::Queue)];
        let queue =
            queues.into_iter().flat_map(|(messages, delivery)| {
                messages.iter().filter(|it| it.source == Source::User).map(move |it| {
                    QueuedMessage { message_id: it.id.clone(), text: it.text(), delivery }
                })
            });
        SessionState {
            session_id: session.id().into(),
            title: self.title.clone(),
            cwd: self.moved_to.clone().or(session.header().cwd.clone()),
            mode: match ctx.get::<Permissions>() {
                Some(config) => self.modes.in_force(config.mode).into(),
                // With no sandbox, a stored mode confines nothing.
                None => fallbacks.mode,
            },
            model: self.model.clone().or(fallbacks.model),
            status,
            queue: queue.collect(),
            todos: self.todos.clone(),
            approvals: self.approvals(is_abandoned),
            usage: self.usage.into(),
            context_tokens: tokens(self.context_tokens),
            context_window: self.context_window,
        }
    }

    pub(crate) fn approvals(&self, is_abandoned: bool) -> Vec<PendingApproval> {
        if is_abandoned { Vec::new() } else { self.approvals.clone() }
    }

    /// Folds the stored log, and says whether its last turn was abandoned.
    pub(crate) async fn of(session: &Session) -> Result<(Self, bool), SessionError> {
        let mut fold = Self::default();
        let count = read(session, 0..u64::MAX, |event| fold.apply(event)).await?;
        let is_abandoned = fold.is_abandoned(session).await?;
        if is_abandoned {
            // The turn may have ended, and not died, since it was read.
            read(session, count..u64::MAX, |event| fold.apply(event)).await?;
        }
        Ok((fold, is_abandoned))
    }
}
