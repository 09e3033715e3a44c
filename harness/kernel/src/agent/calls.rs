//! Runs the tool calls of one answer.

use std::panic::{AssertUnwindSafe, catch_unwind};
use std::path::Path;
use std::sync::Arc;

use futures_util::StreamExt;
use futures_util::future::BoxFuture;
use futures_util::stream::FuturesOrdered;
use tokio_util::sync::CancellationToken;

use super::Agent;
use super::turn::{Halt, Turn};
use crate::data::{ApprovalAsked, ApprovalDecided, Body, Step, ToolCalled};
use crate::log::Log;
use crate::log::state::Draft;
use crate::tool::{AnyTool, Prepared};
use crate::{
    ApprovalOutcome, ApprovalRequest, Approve, Approver, Message, Presentation, StoreError,
    ToolError, ToolFinished, ToolOutput, fresh_id,
};

/// A bound for any tool's text; the built-in tools stay far below it.
const MAX_RESULT_BYTES: usize = 1 << 20;

/// One call of a tool, as the tool sees it.
pub struct Call {
    agent: Agent,
    id: String,
    name: String,
    arguments: String,
    presentation: Presentation,
    cancellation: CancellationToken,
}

impl Call {
    /// The agent that calls.
    pub fn agent(&self) -> &Agent {
        &self.agent
    }

    /// The model's id for the call.
    pub fn id(&self) -> &str {
        &self.id
    }

    /// The folder that relative paths start from.
    pub fn cwd(&self) -> &Path {
        self.agent.cwd()
    }

    /// Fires when the turn is cancelled.
    pub fn cancellation(&self) -> &CancellationToken {
        &self.cancellation
    }

    /// Asks a person to allow this call, and logs both question and answer. Every yes is
    /// [`AllowedOnce`](ApprovalOutcome::AllowedOnce). A subagent is rejected unasked.
    pub async fn ask(&self, reason: impl Into<String>) -> ApprovalOutcome {
        self.put_question(reason.into(), None).await
    }

    /// Asks a person whether the running command may reach `host`, such as `localhost:5432`.
    /// A yes for the session adds it to [`Agent::allowed_hosts`]; a yes for always is the
    /// caller's to store. Dropping the future withdraws the question.
    pub async fn ask_for_host(&self, host: &str, reason: impl Into<String>) -> ApprovalOutcome {
        self.put_question(reason.into(), Some(host.to_owned())).await
    }

    async fn put_question(&self, reason: String, host: Option<String>) -> ApprovalOutcome {
        let (id, log, is_for_host) = (fresh_id(), &self.agent.0.log, host.is_some());
        log.append(Body::ApprovalAsked(ApprovalAsked {
            id: id.clone(),
            tool_name: self.name.clone(),
            call_id: Some(self.id.clone()),
            reason: Some(reason.clone()),
            host: host.clone(),
        }));
        let mut question =
            OpenQuestion { log, id: id.clone(), outcome: ApprovalOutcome::Cancelled };
        let request = ApprovalRequest {
            id,
            session_id: self.agent.id().clone(),
            call_id: self.id.clone(),
            tool_name: self.name.clone(),
            arguments: self.arguments.clone(),
            presentation: self.presentation.clone(),
            reason,
            host,
        };
        let outcome = match self.decide(request).await {
            ApprovalOutcome::AllowedForSession | ApprovalOutcome::AllowedAlways if !is_for_host => {
                ApprovalOutcome::AllowedOnce
            }
            outcome => outcome,
        };
        question.outcome = outcome;
        drop(question);
        if log.flush().await.is_ok() { outcome } else { ApprovalOutcome::Unavailable }
    }

    async fn decide(&self, request: ApprovalRequest) -> ApprovalOutcome {
        if self.agent.header().delegation_depth > 0 {
            return ApprovalOutcome::Rejected;
        }
        if self.agent.flush().await.is_err() {
            return ApprovalOutcome::Unavailable;
        }
        let approve = Approve { agent: self.agent.clone(), request };
        let decision = self.agent.context().call(approve, ask_approver);
        self.cancellation.run_until_cancelled(decision).await.unwrap_or(ApprovalOutcome::Cancelled)
    }
}

/// Logs `approval/decided` when dropped, so that a question whose asker has left is closed too.
struct OpenQuestion<'a> {
    log: &'a Log,
    id: String,
    outcome: ApprovalOutcome,
}

impl Drop for OpenQuestion<'_> {
    fn drop(&mut self) {
        let decided = ApprovalDecided::new(std::mem::take(&mut self.id), self.outcome);
        self.log.append(Body::ApprovalDecided(decided));
    }
}

async fn ask_approver(Approve { agent, request }: Approve) -> ApprovalOutcome {
    match agent.context().get::<dyn Approver>() {
        Some(approver) => approver.decide(request).await,
        None => ApprovalOutcome::Unavailable,
    }
}

/// A call whose `tool/call` has been appended.
struct Logged<'a> {
    id: &'a str,
    name: &'a str,
    arguments: &'a str,
    seq: u64,
    prepared: Result<Prepared, ToolError>,
}

impl Turn {
    /// Runs the calls in the model's order. Neighbours that may overlap do, and their results
    /// are logged in order all the same. Calls that never start are left for the turn's end.
    pub(super) async fn run_calls(&self, answer: &Message) -> Result<(), Halt> {
        let (tools, log) = (self.agent.tools(), &self.agent.0.log);
        let overlaps = |name: &str| tools.get(name).is_some_and(|tool| tool.overlaps);
        let width = self.agent.agents().settings().max_parallel_tool_calls.get();
        let mut waiting = answer.tool_calls().peekable();
        let mut running = FuturesOrdered::new();
        let mut halt = None;
        loop {
            if self.cancellation.is_cancelled() && waiting.peek().is_some() {
                halt.get_or_insert(Halt::Cancelled);
            }
            // A call that cannot overlap is awaited below before this point comes round again.
            let mut batch = Vec::new();
            while halt.is_none()
                && running.len() + batch.len() < width
                && let Some(call) = waiting
                    .next_if(|(_, name, _)| overlaps(name) || running.len() + batch.len() == 0)
            {
                batch.push(self.log_call(call, tools.get(call.1)));
                if !overlaps(call.1) {
                    break;
                }
            }
            if !batch.is_empty() {
                let stored = log.flush().await;
                running.extend(batch.into_iter().map(|call| self.start(call, &stored)));
                halt = stored.err().map(Halt::from);
            }
            match running.next().await {
                Some(result) => log.append(result),
                None => return halt.map_or(Ok(()), Err),
            };
        }
    }

    fn log_call<'a>(
        &self,
        (id, name, arguments): (&'a str, &'a str, &'a str),
        tool: Option<&Arc<AnyTool>>,
    ) -> Logged<'a> {
        let prepared = match tool {
            Some(tool) => {
                catch_unwind(AssertUnwindSafe(|| tool.prepare(arguments, self.agent.cwd())))
                    .unwrap_or_else(|_| Err(panicked()))
            }
            None => {
                let known = Vec::from_iter(self.agent.tools().into_keys()).join(", ");
                let message = format!("there is no tool named `{name:.100}`; there are: {known}");
                Err(ToolError::new("UNKNOWN_TOOL", message))
            }
        };
        let Step { turn, step } = self.at;
        let seq = self.agent.append(Body::ToolCall(ToolCalled {
            turn,
            step,
            call_id: id.to_owned(),
            name: name.to_owned(),
            arguments: arguments.to_owned(),
            presentation: prepared.as_ref().ok().map(|call| Box::new(call.presentation.clone())),
        }));
        Logged { id, name, arguments, seq, prepared }
    }

    /// Starts a call if it was `stored`, and gives its result to come.
    fn start<'a>(
        &'a self,
        logged: Logged<'a>,
        stored: &Result<(), StoreError>,
    ) -> BoxFuture<'a, Draft> {
        let Logged { id, name, arguments, seq, prepared } = logged;
        let prepared = match stored {
            Err(error) => {
                Err(ToolError::new("TOOL_NOT_STARTED", format!("the call did not run: {error}")))
            }
            Ok(()) if self.cancellation.is_cancelled() => Err(ToolError::never_started()),
            Ok(()) => {
                prepared.and_then(|call| self.agent.check_folder(&call.presentation).map(|()| call))
            }
        };
        let started = prepared.map(|Prepared { presentation, run }| {
            let call = Call {
                agent: self.agent.clone(),
                id: id.to_owned(),
                name: name.to_owned(),
                arguments: arguments.to_owned(),
                presentation: presentation.clone(),
                cancellation: self.cancellation.clone(),
            };
            (tokio::spawn(run(call)), presentation)
        });
        Box::pin(async move {
            let result = async {
                let (task, presentation) = started?;
                let result = task.await.unwrap_or_else(|_| Err(panicked()));
                let (agent, name, is_error) =
                    (self.agent.clone(), name.to_owned(), result.is_err());
                self.agent.context().emit(&ToolFinished { agent, name, presentation, is_error });
                bounded(result)
            };
            Draft::tool_result(self.at, id, Some(seq), result.await)
        })
    }
}

fn panicked() -> ToolError {
    ToolError::new("TOOL_PANICKED", "the tool crashed; it may have done part of its work")
}

fn bounded(mut result: Result<ToolOutput, ToolError>) -> Result<ToolOutput, ToolError> {
    let (Ok(ToolOutput { text, .. }) | Err(ToolError { message: text, .. })) = &mut result;
    if text.len() > MAX_RESULT_BYTES {
        let kept = &text[..text.floor_char_boundary(MAX_RESULT_BYTES)];
        *text = format!("{kept}\n[cut after {} of {} bytes]", kept.len(), text.len());
    }
    result
}
