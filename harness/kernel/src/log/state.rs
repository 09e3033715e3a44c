//! What a log amounts to. Live and resumed sessions reach it by the same fold over events.

use std::collections::HashSet;
use std::path::PathBuf;
use std::sync::Arc;

use serde::{Deserialize, Serialize};

use super::grants::Grants;
use crate::data::{
    Body, EndReason, Moved, Preamble, Pruned, Queue, RequestConfig, RequestContext, Step,
    ToolFailure, ToolResult, TurnEnd,
};
use crate::model::estimate_preamble;
use crate::{
    Block, Event, Failure, Message, ModeHistory, Source, SurfaceOp, ToolError, ToolOutput,
};

/// A message in the model's history.
#[derive(Debug, Clone)]
pub struct Entry {
    /// The `seq` of the event that added it.
    pub seq: u64,
    /// The turn that it belongs to. A replacement has that of the first message it replaced.
    pub turn: u64,
    /// The message.
    pub message: Arc<Message>,
}

#[derive(Default)]
pub(crate) struct State {
    pub(crate) history: Vec<Entry>,
    next_turn: Vec<Arc<Message>>,
    next_step: Vec<Arc<Message>>,
    /// The number of the newest turn.
    pub(crate) turn: u64,
    open: Option<OpenTurn>,
    pub(crate) title: Option<String>,
    pub(crate) modes: ModeHistory,
    pub(crate) grants: Grants,
    pub(crate) preamble: Option<Arc<Preamble>>,
    pub(crate) preamble_seq: u64,
    /// That of the newest request, or a choice made since.
    pub(crate) model: Option<ModelChoice>,
    pub(crate) context: Option<RequestContext>,
    /// Where the project has moved to, each time that it did.
    pub(crate) moves: Vec<PathBuf>,
    /// The ids of all calls, also those that have left the history.
    pub(crate) call_ids: HashSet<String>,
    /// The turns that failed since one last completed.
    pub(crate) failed_turns: Vec<(u64, Failure)>,
    /// How many messages the provider last measured, and their size in tokens.
    measured: Option<(usize, u64)>,
    /// Likewise without the answer, for as long as later requests begin with that one.
    pub(crate) measured_prefix: Option<(usize, u64)>,
}

#[derive(Clone, Serialize, Deserialize)]
pub(crate) struct ModelChoice {
    pub(crate) provider: String,
    pub(crate) model: String,
}

impl ModelChoice {
    /// DSH has no such event, so it is logged as a plugin's would be.
    pub(crate) const EVENT: &str = "session/model";
}

#[derive(Default)]
struct OpenTurn {
    step: Option<u64>,
    /// Input that has left its queue and not yet entered the history.
    taken: Vec<Arc<Message>>,
    /// Calls with no result, each with the `seq` of its `tool/call` if that was logged.
    unanswered: Vec<(String, Option<u64>)>,
}

/// Checks that each event of a log can follow those before it, so that a store can name the place
/// of one that cannot, and refuse the log before it repairs anything.
#[derive(Default)]
pub struct LogCheck {
    state: State,
    /// The calls of the last answer that have no result yet.
    waiting: Vec<String>,
}

impl LogCheck {
    /// Takes in the next event, or says what is wrong with it. Chunks may be skipped.
    pub fn accept(&mut self, event: &Event) -> Result<(), String> {
        self.state.apply(event)?;
        self.pair_calls(event)
    }

    /// A provider refuses every request in which calls and results do not pair up.
    fn pair_calls(&mut self, event: &Event) -> Result<(), String> {
        let appended = !matches!(event.surface_op, Some(SurfaceOp::Replace { .. }));
        let message = event.message().filter(|message| appended && !message.content.is_empty());
        if let Some(Block::ToolResult { tool_call_id, .. }) = message.map(|it| &it.content[0]) {
            let call = self.waiting.iter().position(|id| id == tool_call_id);
            self.waiting.remove(call.ok_or(format!("no call `{tool_call_id}` awaits a result"))?);
        } else if message.is_some() || matches!(event.body(), Body::StepEnd(_) | Body::TurnEnd(_)) {
            if let Some(id) = self.waiting.first() {
                return Err(format!("the result of the call `{id}` is missing before it"));
            }
            let calls = message.into_iter().flat_map(|message| message.tool_calls());
            self.waiting.extend(calls.map(|(id, ..)| id.to_owned()));
        }
        Ok(())
    }
}

/// An event that has no `seq` yet.
pub(crate) struct Draft {
    pub(crate) body: Body,
    pub(crate) sources: Option<Vec<u64>>,
    pub(crate) replaces: Option<SurfaceOp>,
    pub(crate) time: Option<u64>,
}

impl From<Body> for Draft {
    fn from(body: Body) -> Self {
        Self { body, sources: None, replaces: None, time: None }
    }
}

impl Draft {
    pub(crate) fn tool_result(
        Step { turn, step }: Step,
        call_id: &str,
        call_seq: Option<u64>,
        result: Result<ToolOutput, ToolError>,
    ) -> Self {
        let (output, error) = match result {
            Ok(output) => (output, None),
            Err(ToolError { code, message }) => (
                format!("Error: {message}").into(),
                Some(ToolFailure { name: "ToolError".into(), code }),
            ),
        };
        let block = Block::ToolResult {
            tool_call_id: call_id.to_owned(),
            content: vec![Block::text(output.text)],
            is_error: error.is_some(),
        };
        let message =
            Arc::new(Message::new(Source::Tool { call_id: call_id.to_owned() }, vec![block]));
        let body = Body::ToolResult(ToolResult { turn, step, message, error, diffs: output.diffs });
        Self { sources: call_seq.map(|seq| vec![seq]), ..body.into() }
    }
}

impl State {
    /// Takes in one event, or says why it cannot follow those before it.
    pub(crate) fn apply(&mut self, event: &Event) -> Result<(), String> {
        self.apply_to_history(event)?;
        self.apply_to_turn(event);
        self.modes.apply(event);
        self.grants.apply(event);
        match event.body() {
            Body::InboxSpliced(splice) => {
                let queue = match splice.target {
                    Queue::NextTurn => &mut self.next_turn,
                    Queue::NextStep => &mut self.next_step,
                };
                let end = splice.start.saturating_add(splice.removed_count.unwrap_or(0));
                if end > queue.len() {
                    return Err("it changes input that is not in the queue".into());
                }
                let removed = queue.splice(splice.start..end, splice.inserted.iter().cloned());
                if let (Some(open), None) = (&mut self.open, &splice.outcome) {
                    open.taken.extend(removed);
                }
            }
            Body::Title(data) => self.title = Some(data.title.clone()),
            Body::RequestHeader(data) => {
                let RequestConfig { provider, model, .. } = data.header.config.clone();
                self.model = Some(ModelChoice { provider, model });
                self.measured_prefix = None;
                (self.preamble, self.preamble_seq) = (Some(data.header.clone()), event.seq)
            }
            Body::Unknown { name, data } if name == ModelChoice::EVENT => {
                self.model = ModelChoice::deserialize(data).ok().or(self.model.take());
            }
            Body::Unknown { name, data } if name == Pruned::EVENT => {
                Pruned::deserialize(data).into_iter().for_each(|pruned| self.prune(pruned));
            }
            Body::Unknown { .. } if let Some(Moved { cwd }) = Moved::of(event.body()) => {
                self.moves.push(cwd);
            }
            Body::AssistantMessage(answer) => {
                self.call_ids.extend(answer.message.tool_calls().map(|(id, ..)| id.to_owned()));
            }
            Body::TurnEnd(TurnEnd { reason: EndReason::Completed, .. }) => {
                self.failed_turns.clear()
            }
            Body::TurnEnd(TurnEnd { turn, reason: EndReason::Error { error } }) => {
                self.failed_turns.push((*turn, error.clone()));
            }
            Body::RequestContext(data) => self.context = Some(data.clone()),
            Body::Unknown { name, .. } if !event.ignorable && !event.body().is_known_to_dsh() => {
                return Err(format!("its type `{name}` is unknown, and not marked as ignorable"));
            }
            _ => {}
        }
        Ok(())
    }

    fn apply_to_history(&mut self, event: &Event) -> Result<(), String> {
        let Some(message) = event.message() else { return Ok(()) };
        let entry = Entry { seq: event.seq, turn: self.turn, message: message.clone() };
        if let Some(SurfaceOp::Replace { start, end }) = event.surface_op {
            let range =
                self.range(start, end).ok_or("it replaces messages that are not in the history")?;
            let turn = self.history[*range.start()].turn;
            self.history.splice(range, [Entry { turn, ..entry }]);
            (self.measured, self.measured_prefix) = (None, None);
        } else if !message.content.is_empty() {
            self.history.push(entry);
        }
        if let Body::AssistantMessage(answer) = event.body()
            && let Some(usage) = answer.usage.filter(|usage| usage.total() > 0)
        {
            self.measured = Some((self.history.len(), usage.total()));
            let asked = self.history.len() - usize::from(!message.content.is_empty());
            self.measured_prefix = Some((asked, usage.all_input()));
        }
        Ok(())
    }

    fn prune(&mut self, Pruned { mut messages }: Pruned) {
        for entry in &mut self.history {
            // A provider refuses every request in which calls and results do not pair up.
            if let Some(content) = messages.remove(&entry.seq)
                && content.iter().map(Block::call_id).eq(entry
                    .message
                    .content
                    .iter()
                    .map(Block::call_id))
            {
                let Message { id, role, source, .. } = &*entry.message;
                let (id, source) = (id.clone(), source.clone());
                entry.message = Arc::new(Message { id, role: *role, content, source });
            }
        }
        (self.measured, self.measured_prefix) = (None, None);
    }

    fn apply_to_turn(&mut self, event: &Event) {
        if let Body::TurnStart(start) = event.body() {
            self.turn = start.turn;
            self.open = Some(OpenTurn::default());
        }
        let Some(open) = &mut self.open else { return };
        match event.body() {
            Body::TurnEnd(_) => self.open = None,
            Body::StepStart(at) => open.step = Some(at.step),
            Body::StepEnd(_) => *open = OpenTurn::default(),
            Body::UserMessage(message) => open.taken.retain(|taken| taken.id != message.id),
            Body::AssistantMessage(answer) => {
                open.taken.clear();
                open.unanswered
                    .extend(answer.message.tool_calls().map(|(id, ..)| (id.to_owned(), None)));
            }
            Body::ToolCall(call) => {
                if let Some((_, seq)) =
                    open.unanswered.iter_mut().find(|(id, _)| *id == call.call_id)
                {
                    *seq = Some(event.seq);
                }
            }
            Body::ToolResult(result) => open.unanswered.retain(|(id, _)| id != result.call_id()),
            _ => {}
        }
    }

    /// Where the run of history from `seq` `start` to `seq` `end` lies.
    pub(crate) fn range(&self, start: u64, end: u64) -> Option<std::ops::RangeInclusive<usize>> {
        let position = |seq| self.history.iter().position(|entry| entry.seq == seq);
        Some(position(start)?..=position(end)?).filter(|range| !range.is_empty())
    }

    pub(crate) fn queue(&self, queue: Queue) -> &[Arc<Message>] {
        match queue {
            Queue::NextTurn => &self.next_turn,
            Queue::NextStep => &self.next_step,
        }
    }

    /// The size of the next request in tokens: the part that was measured, and an estimate of the rest.
    pub(crate) fn size(&self) -> (u64, u64) {
        let (count, measured) = self.measured.unwrap_or_default();
        let messages: u64 =
            self.history[count..].iter().map(|entry| entry.message.estimated_tokens()).sum();
        let preamble = self.preamble.as_ref().filter(|_| self.measured.is_none());
        (measured, messages + preamble.map_or(0, |preamble| preamble.estimated_tokens()))
    }

    /// The events that end the open turn, if there is one, leaving no call without a result.
    pub(crate) fn closing_events(&self, reason: EndReason) -> Vec<Draft> {
        let Some(open) = &self.open else { return Vec::new() };
        let mut drafts = Vec::new();
        if reason != EndReason::Blocked {
            // This input was acknowledged, so the model gets to see it.
            drafts
                .extend(open.taken.iter().map(|message| Body::UserMessage(message.clone()).into()));
        }
        if let Some(step) = open.step {
            let at = Step { turn: self.turn, step };
            for (id, seq) in &open.unanswered {
                drafts.push(Draft::tool_result(
                    at,
                    id,
                    *seq,
                    Err(unanswered(&reason, seq.is_some())),
                ));
            }
            drafts.push(Body::StepEnd(at).into());
        }
        drafts.push(Body::TurnEnd(TurnEnd { turn: self.turn, reason }).into());
        drafts
    }
}

fn unanswered(reason: &EndReason, logged: bool) -> ToolError {
    match (reason, logged) {
        (_, true) => ToolError::new(
            "TOOL_OUTCOME_UNKNOWN",
            "the harness stopped while this call ran. It may or may not have taken effect; check before you repeat it.",
        ),
        (EndReason::Aborted { .. }, false) => ToolError::never_started(),
        (_, false) => {
            ToolError::new("TOOL_NOT_STARTED", "the turn ended early, so this call did not run")
        }
    }
}

impl Preamble {
    /// A rough size of the system prompt and the tools, in tokens.
    pub fn estimated_tokens(&self) -> u64 {
        estimate_preamble(&self.system, &self.tools)
    }
}
