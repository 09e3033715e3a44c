//! What an editor is shown for each event of the log.

use std::collections::HashSet;

use agent_client_protocol::v1::schema::{
    self as acp, ContentChunk, PlanEntry, PlanEntryPriority, PlanEntryStatus, SessionUpdate,
    ToolCallContent, ToolCallStatus, ToolCallUpdate, ToolCallUpdateFields,
};
use harness_kernel::log::data::{
    ApprovalAsked, ApprovalDecided, Todo, TodoStatus, ToolCalled, ToolResult,
};
use harness_kernel::log::{Body, Event, SurfaceOp};
use harness_kernel::model::{Block, Chunk, Source};
use harness_kernel::tool::{ApprovalOutcome, Presentation, ToolKind};
use serde_json::Value;

/// Live text comes in chunks. Replayed text comes in whole messages, the user's too.
#[derive(Clone, Copy, PartialEq)]
pub(super) enum Timing {
    Live,
    Replayed,
}

/// Translates the events of one session.
#[derive(Default)]
pub(super) struct Translator {
    /// Events before this one have been shown.
    next_seq: u64,
    context_window: Option<u64>,
    running_calls: HashSet<String>,
    /// The requests for approval that have no answer yet.
    questions: Vec<ApprovalAsked>,
    /// Whether the attempt in progress has shown any text.
    has_spoken: bool,
}

impl Translator {
    pub(super) fn updates(&mut self, event: &Event, timing: Timing) -> Vec<SessionUpdate> {
        if event.seq < self.next_seq {
            return Vec::new();
        }
        self.next_seq = event.seq + 1;
        // Compaction rewrites the model's history, not the person's.
        if matches!(event.surface_op, Some(SurfaceOp::Replace { .. })) {
            return Vec::new();
        }
        let update = match (event.body(), timing) {
            (Body::AssistantChunk(streamed), Timing::Live) => self.streamed(&streamed.chunk),
            (Body::UserMessage(message), Timing::Replayed) if message.source == Source::User => {
                Some(SessionUpdate::UserMessageChunk(text(&message.text())))
            }
            (Body::AssistantMessage(answer), Timing::Replayed) => {
                return answer.message.content.iter().filter_map(spoken).collect();
            }
            (Body::AssistantMessage(answer), Timing::Live) => {
                self.has_spoken = false;
                let used = answer.usage.zip(self.context_window);
                used.map(|(usage, size)| {
                    SessionUpdate::UsageUpdate(acp::UsageUpdate::new(usage.total(), size))
                })
            }
            (Body::RequestContext(context), _) => {
                self.context_window = context.context_window;
                None
            }
            // The protocol cannot take text back, and has no update for a wait.
            (Body::Retry(retry), Timing::Live) => {
                let (code, seconds) = (&retry.failure.code, retry.delay_ms / 1000.0);
                Some(if std::mem::take(&mut self.has_spoken) {
                    let note = format!("\n\n[The answer broke off ({code}). Trying again.]\n\n");
                    SessionUpdate::AgentMessageChunk(text(&note))
                } else {
                    let note = format!("[{code}: trying again in {seconds:.1} s]\n");
                    SessionUpdate::AgentThoughtChunk(text(&note))
                })
            }
            (Body::ToolCall(call), _) => {
                self.running_calls.insert(call.call_id.clone());
                Some(started(call))
            }
            (Body::ToolResult(result), _) => {
                self.running_calls.remove(result.call_id()).then(|| finished(result))
            }
            (Body::ApprovalAsked(asked), Timing::Live) if !asked.remembered => {
                self.questions.push(asked.clone());
                None
            }
            (Body::ApprovalDecided(decided), Timing::Live) => self.decided(decided),
            (Body::TodoWrite(list), _) => Some(SessionUpdate::Plan(acp::Plan::new(
                list.todos.iter().map(plan_entry).collect(),
            ))),
            (Body::Title(title), _) => Some(SessionUpdate::SessionInfoUpdate(
                acp::SessionInfoUpdate::new().title(title.title.clone()),
            )),
            (Body::SandboxMode(chosen), Timing::Live) => Some(SessionUpdate::CurrentModeUpdate(
                acp::CurrentModeUpdate::new(chosen.mode.as_str()),
            )),
            _ => None,
        };
        update.into_iter().collect()
    }

    /// Shows a call as running again. One that asked for a host goes on whatever the answer.
    fn decided(&mut self, decided: &ApprovalDecided) -> Option<SessionUpdate> {
        let index = self.questions.iter().position(|asked| asked.id == decided.id)?;
        let asked = self.questions.remove(index);
        let goes_on = asked.host.is_some() || decided.outcome == ApprovalOutcome::AllowedOnce;
        let still_asks = self.questions.iter().any(|other| other.call_id == asked.call_id);
        let call = asked.call_id.filter(|_| goes_on && !still_asks)?;
        let running = ToolCallUpdateFields::new().status(ToolCallStatus::InProgress);
        Some(SessionUpdate::ToolCallUpdate(ToolCallUpdate::new(call, running)))
    }

    fn streamed(&mut self, chunk: &Chunk) -> Option<SessionUpdate> {
        match chunk {
            Chunk::TextDelta { text: more, .. } => {
                self.has_spoken = true;
                Some(SessionUpdate::AgentMessageChunk(text(more)))
            }
            Chunk::ReasoningDelta { text: more, .. } => {
                Some(SessionUpdate::AgentThoughtChunk(text(more)))
            }
            _ => None,
        }
    }
}

fn text(text: &str) -> ContentChunk {
    ContentChunk::new(text.into())
}

fn spoken(block: &Block) -> Option<SessionUpdate> {
    match block {
        Block::Text { text: said } => Some(SessionUpdate::AgentMessageChunk(text(said))),
        Block::Reasoning { text: thought } => Some(SessionUpdate::AgentThoughtChunk(text(thought))),
        _ => None,
    }
}

fn started(call: &ToolCalled) -> SessionUpdate {
    let mut shown =
        acp::ToolCall::new(call.call_id.clone(), &call.name).status(ToolCallStatus::InProgress);
    shown.raw_input = serde_json::from_str(&call.arguments).ok();
    if let Some(presentation) = &call.presentation {
        shown.update(describe(presentation));
    }
    SessionUpdate::ToolCall(shown)
}

/// The title, kind and locations of a call.
pub(super) fn describe(presentation: &Presentation) -> ToolCallUpdateFields {
    let kind = match presentation.kind {
        ToolKind::Read => acp::ToolKind::Read,
        ToolKind::Edit => acp::ToolKind::Edit,
        ToolKind::Search => acp::ToolKind::Search,
        ToolKind::Execute => acp::ToolKind::Execute,
        ToolKind::Think => acp::ToolKind::Think,
        ToolKind::Other => acp::ToolKind::Other,
    };
    let places =
        presentation.locations.iter().map(|at| acp::ToolCallLocation::new(&at.path).line(at.line));
    ToolCallUpdateFields::new()
        .title(&presentation.title)
        .kind(kind)
        .locations(places.collect::<Vec<_>>())
}

fn finished(result: &ToolResult) -> SessionUpdate {
    let output = result.message.text();
    let diffs = result.diffs.iter().map(|diff| {
        ToolCallContent::Diff(
            acp::Diff::new(&diff.path, &diff.new_text).old_text(diff.old_text.clone()),
        )
    });
    let content = if result.diffs.is_empty() { vec![verbatim(&output)] } else { diffs.collect() };
    let status = if result.is_error() { ToolCallStatus::Failed } else { ToolCallStatus::Completed };
    let fields =
        ToolCallUpdateFields::new().status(status).content(content).raw_output(Value::from(output));
    SessionUpdate::ToolCallUpdate(ToolCallUpdate::new(result.call_id().to_owned(), fields))
}

/// Editors read content as Markdown, so text from a tool goes in a code block that it cannot close.
pub(super) fn verbatim(text: &str) -> ToolCallContent {
    let longest_run = text.split(|it| it != '`').map(str::len).max().unwrap_or(0);
    let ticks = "`".repeat(longest_run.max(2) + 1);
    format!("{ticks}\n{}\n{ticks}", text.trim_end_matches('\n')).into()
}

fn plan_entry(todo: &Todo) -> PlanEntry {
    let status = match todo.status {
        TodoStatus::Pending => PlanEntryStatus::Pending,
        TodoStatus::InProgress => PlanEntryStatus::InProgress,
        TodoStatus::Completed => PlanEntryStatus::Completed,
    };
    PlanEntry::new(&todo.content, PlanEntryPriority::Medium, status)
}
