//! The types of event, and the data of each. `docs/session-log.md` describes the fields.
#![expect(missing_docs, reason = "the fields are those of the log format")]

use std::collections::BTreeMap;
use std::path::PathBuf;
use std::sync::Arc;

use schemars::JsonSchema;
use serde::{Deserialize, Serialize, Serializer};
use serde_json::Value;

use crate::{
    ApprovalOutcome, Block, Chunk, Diff, Failure, Message, PermissionMode, Presentation, RetryMode,
    ToolSpec, Usage, parse_stored,
};

/// Declares [`Body`]. A `strict` event with the wrong shape is damage; a `lenient` one is unknown.
macro_rules! bodies {
    (strict { $($strict:ident($strict_data:ty) = $strict_name:literal,)* }
     lenient { $($lenient:ident($lenient_data:ty) = $lenient_name:literal,)* }) => {
        /// The type and data of an [`Event`](crate::Event). It serializes to the data alone.
        #[derive(Debug, Clone, PartialEq)]
        #[non_exhaustive]
        pub enum Body {
            $(#[doc = concat!("`", $strict_name, "`")] $strict($strict_data),)*
            $(#[doc = concat!("`", $lenient_name, "`")] $lenient($lenient_data),)*
            /// Any other type: a plugin's own, or one that only DSH uses.
            Unknown { name: String, data: Value },
        }

        impl Body {
            /// The event's `type`.
            pub fn name(&self) -> &str {
                match self {
                    $(Self::$strict(_) => $strict_name,)*
                    $(Self::$lenient(_) => $lenient_name,)*
                    Self::Unknown { name, .. } => name,
                }
            }

            pub(crate) fn parse(name: &str, data: &str) -> serde_json::Result<Self> {
                let unknown = || Ok(Self::Unknown { name: name.to_owned(), data: parse_stored(data)? });
                match name {
                    $($strict_name => parse_stored(data).map(Self::$strict),)*
                    $($lenient_name => parse_stored(data).map(Self::$lenient).or_else(|_| unknown()),)*
                    _ => unknown(),
                }
            }

            /// Whether DSH knows the type. Any other must be `ignorable` for a log to be resumed.
            pub(crate) fn is_known_to_dsh(&self) -> bool {
                let Self::Unknown { name, .. } = self else { return true };
                [$($lenient_name),*].iter().chain(OTHER_DSH_TYPES).any(|known| known == name)
            }
        }

        impl Serialize for Body {
            fn serialize<S: Serializer>(&self, serializer: S) -> Result<S::Ok, S::Error> {
                match self {
                    $(Self::$strict(data) => data.serialize(serializer),)*
                    $(Self::$lenient(data) => data.serialize(serializer),)*
                    Self::Unknown { data, .. } => data.serialize(serializer),
                }
            }
        }
    };
}

bodies! {
    strict {
        InboxSpliced(InboxSpliced) = "agent/inbox/spliced",
        TurnStart(TurnStart) = "turn/start",
        TurnEnd(TurnEnd) = "turn/end",
        StepStart(Step) = "step/start",
        StepEnd(Step) = "step/end",
        UserMessage(Arc<Message>) = "user/message",
        AssistantMessage(AssistantMessage) = "assistant/message",
        ToolCall(ToolCalled) = "tool/call",
        ToolResult(ToolResult) = "tool/result",
        SandboxMode(SandboxMode) = "sandbox/mode",
    }
    lenient {
        AssistantChunk(AssistantChunk) = "assistant/chunk",
        Title(Title) = "session/title",
        EndSeed(EndSeed) = "session/end-seed",
        RequestHeader(RequestHeader) = "request/header",
        RequestContext(RequestContext) = "request/context",
        Retry(Box<Retry>) = "llm/retry",
        RetryStarted(RetryStarted) = "llm/retry-started",
        ApprovalAsked(ApprovalAsked) = "approval/asked",
        ApprovalDecided(ApprovalDecided) = "approval/decided",
        TodoWrite(TodoWrite) = "todo/write",
        CompactionStart(Compaction) = "compaction/start",
        CompactionSummary(Box<CompactionSummary>) = "compaction/summary",
        CompactionEnd(Compaction) = "compaction/end",
    }
}

const OTHER_DSH_TYPES: &[&str] = &[
    "agent-preset/selected",
    "approval/policy",
    "command/done",
    "command/run",
    "compaction/prune",
    "feedback/record",
    "goal/change",
    "hook/invoked",
    "hook/result",
    "permission/preset",
    "plan/mode",
    "schedule/change",
    "session/title-llm-request",
    "subagent/descriptor",
    "team/member",
    "team/message/delivered",
    "team/message/queued",
    "team/task",
    "tool-workflow/agent-end",
    "tool-workflow/agent-start",
    "tool-workflow/run-end",
    "tool-workflow/run-start",
    "tool/code-dispatch",
    "tool/code-dispatch-start",
    "web/deepseek-search-llm-request",
];

impl Body {
    pub(crate) fn message(&self) -> Option<&Arc<Message>> {
        match self {
            Self::UserMessage(message)
            | Self::AssistantMessage(AssistantMessage { message, .. })
            | Self::ToolResult(ToolResult { message, .. }) => Some(message),
            _ => None,
        }
    }
}

/// A queue of input changed: at `start`, some messages left and some came.
#[derive(Debug, Clone, PartialEq, Serialize, Deserialize)]
#[serde(rename_all = "camelCase")]
pub struct InboxSpliced {
    pub target: Queue,
    pub start: usize,
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub removed_count: Option<usize>,
    pub inserted: Vec<Arc<Message>>,
    /// `canceled` if what left was dropped rather than taken.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub outcome: Option<String>,
}

/// One of an agent's two queues of input.
#[derive(Debug, Clone, Copy, PartialEq, Eq, Serialize, Deserialize)]
#[serde(rename_all = "kebab-case")]
pub enum Queue {
    /// Each message gets a turn of its own.
    NextTurn,
    /// Every message joins the next step.
    NextStep,
}

#[derive(Debug, Clone, Copy, PartialEq, Serialize, Deserialize)]
pub struct TurnStart {
    pub turn: u64,
}

#[derive(Debug, Clone, PartialEq, Serialize, Deserialize)]
pub struct TurnEnd {
    pub turn: u64,
    pub reason: EndReason,
}

/// Why a turn ended.
#[derive(Debug, Clone, PartialEq, Serialize, Deserialize)]
#[serde(tag = "kind", rename_all = "kebab-case")]
pub enum EndReason {
    Completed,
    MaxTokens,
    /// The model or the store failed, or the step limit was reached.
    Error {
        error: Failure,
    },
    /// It was cancelled.
    Aborted {
        #[serde(default, skip_serializing_if = "Option::is_none")]
        reason: Option<AbortCause>,
    },
    /// The process died, and the turn was closed when the log was next opened.
    Interrupted,
    /// A hook refused its input.
    Blocked,
}

impl EndReason {
    /// Its `kind` in the log, such as `max-tokens`.
    pub fn kind(&self) -> &'static str {
        match self {
            Self::Completed => "completed",
            Self::MaxTokens => "max-tokens",
            Self::Error { .. } => "error",
            Self::Aborted { .. } => "aborted",
            Self::Interrupted => "interrupted",
            Self::Blocked => "blocked",
        }
    }

    pub(crate) fn aborted(cause: &str) -> Self {
        Self::Aborted { reason: Some(AbortCause { kind: cause.to_owned() }) }
    }
}

/// Who cancelled a turn: `user`, or `disposed` if the agent was closed.
#[derive(Debug, Clone, PartialEq, Serialize, Deserialize)]
pub struct AbortCause {
    pub kind: String,
}

/// Names a step. Both count from 1.
#[derive(Debug, Clone, Copy, PartialEq, Eq, Serialize, Deserialize)]
pub struct Step {
    pub turn: u64,
    pub step: u64,
}

#[derive(Debug, Clone, PartialEq, Serialize, Deserialize)]
pub struct AssistantChunk {
    pub turn: u64,
    pub step: u64,
    pub chunk: Chunk,
}

#[derive(Debug, Clone, PartialEq, Serialize, Deserialize)]
pub struct AssistantMessage {
    pub turn: u64,
    pub step: u64,
    pub message: Arc<Message>,
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub usage: Option<Usage>,
    /// The turn was cancelled, and this is what had been streamed.
    #[serde(default, skip_serializing_if = "std::ops::Not::not")]
    pub interrupted: bool,
}

#[derive(Debug, Clone, PartialEq, Serialize, Deserialize)]
#[serde(rename_all = "camelCase")]
pub struct ToolCalled {
    pub turn: u64,
    pub step: u64,
    pub call_id: String,
    pub name: String,
    pub arguments: String,
    /// How to show the call. Absent in DSH's logs, and if the tool or its arguments are bad.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub presentation: Option<Box<Presentation>>,
}

#[derive(Debug, Clone, PartialEq, Serialize, Deserialize)]
pub struct ToolResult {
    pub turn: u64,
    pub step: u64,
    pub message: Arc<Message>,
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub error: Option<ToolFailure>,
    /// What the call changed, for a person to see.
    #[serde(default, skip_serializing_if = "Vec::is_empty")]
    pub diffs: Vec<Diff>,
}

impl ToolResult {
    /// The call that it answers.
    pub fn call_id(&self) -> &str {
        match &self.message.source {
            crate::Source::Tool { call_id } => call_id,
            _ => "",
        }
    }

    /// Whether the model is told that the call failed.
    pub fn is_error(&self) -> bool {
        matches!(self.message.content.first(), Some(Block::ToolResult { is_error: true, .. }))
    }
}

#[derive(Debug, Clone, PartialEq, Serialize, Deserialize)]
pub struct ToolFailure {
    pub name: String,
    pub code: String,
}

#[derive(Debug, Clone, Copy, PartialEq, Serialize, Deserialize)]
pub struct SandboxMode {
    pub mode: PermissionMode,
}

#[derive(Debug, Clone, PartialEq, Serialize, Deserialize)]
#[serde(rename_all = "camelCase")]
pub struct Title {
    pub title: String,
    #[serde(default)]
    pub message_seqs: Vec<u64>,
    pub source: TitleSource,
}

/// `fallback` for the first words of the first prompt; `user` after a rename.
#[derive(Debug, Clone, PartialEq, Serialize, Deserialize)]
pub struct TitleSource {
    pub kind: String,
}

/// What came before was written by an earlier process, or copied from another session.
#[derive(Debug, Clone, Copy, PartialEq, Serialize, Deserialize)]
pub struct EndSeed {}

#[derive(Debug, Clone, PartialEq, Serialize, Deserialize)]
pub struct RequestHeader {
    pub header: Arc<Preamble>,
    /// `initial`, `resume` or `change`.
    pub reason: String,
}

/// All of a request but its messages.
#[derive(Debug, Clone, PartialEq, Serialize, Deserialize)]
pub struct Preamble {
    pub config: RequestConfig,
    #[serde(default, skip_serializing_if = "String::is_empty")]
    pub system: String,
    #[serde(default, skip_serializing_if = "Vec::is_empty")]
    pub tools: Vec<Arc<ToolSpec>>,
}

#[derive(Debug, Clone, PartialEq, Serialize, Deserialize)]
#[serde(rename_all = "camelCase")]
pub struct RequestConfig {
    pub provider: String,
    pub model: String,
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub max_tokens: Option<u64>,
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub reasoning_effort: Option<String>,
}

#[derive(Debug, Clone, PartialEq, Serialize, Deserialize)]
#[serde(rename_all = "camelCase")]
pub struct RequestContext {
    pub provider: String,
    pub model: String,
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub context_window: Option<u64>,
    /// The mode in force, wherever it came from. Absent where nothing is confined.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub mode: Option<PermissionMode>,
}

#[derive(Debug, Clone, PartialEq, Serialize, Deserialize)]
#[serde(rename_all = "camelCase")]
pub struct Retry {
    pub retry_id: String,
    pub turn: u64,
    pub step: u64,
    pub provider: String,
    pub mode: RetryMode,
    pub policy_key: String,
    pub retry: u32,
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub max_retries: Option<u32>,
    pub delay_ms: f64,
    pub failure: Failure,
}

#[derive(Debug, Clone, PartialEq, Serialize, Deserialize)]
#[serde(rename_all = "camelCase")]
pub struct RetryStarted {
    pub retry_id: String,
    pub turn: u64,
    pub step: u64,
    pub retry: u32,
}

#[derive(Debug, Clone, PartialEq, Serialize, Deserialize)]
#[serde(rename_all = "camelCase")]
pub struct ApprovalAsked {
    pub id: String,
    pub tool_name: String,
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub call_id: Option<String>,
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub reason: Option<String>,
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub host: Option<String>,
}

#[derive(Debug, Clone, PartialEq, Serialize, Deserialize)]
pub struct ApprovalDecided {
    pub id: String,
    /// Every yes is logged as `allowed-once`, the only one that DSH knows.
    pub outcome: ApprovalOutcome,
    /// How long a yes lasts, if longer than the call.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub scope: Option<ApprovalScope>,
}

impl ApprovalDecided {
    pub(crate) fn new(id: String, answer: ApprovalOutcome) -> Self {
        let scope = match answer {
            ApprovalOutcome::AllowedForSession => Some(ApprovalScope::Session),
            ApprovalOutcome::AllowedAlways => Some(ApprovalScope::Always),
            _ => None,
        };
        Self { id, outcome: scope.map_or(answer, |_| ApprovalOutcome::AllowedOnce), scope }
    }
}

#[derive(Debug, Clone, Copy, PartialEq, Eq, Serialize, Deserialize)]
#[serde(rename_all = "lowercase")]
pub enum ApprovalScope {
    Session,
    Always,
}

#[derive(Debug, Clone, PartialEq, Serialize, Deserialize)]
pub struct TodoWrite {
    pub todos: Vec<Todo>,
}

#[derive(Debug, Clone, PartialEq, Serialize, Deserialize, JsonSchema)]
#[serde(deny_unknown_fields)]
pub struct Todo {
    /// The task, in one short line.
    pub content: String,
    pub status: TodoStatus,
}

#[derive(Debug, Clone, Copy, PartialEq, Eq, Serialize, Deserialize, JsonSchema)]
#[serde(rename_all = "snake_case")]
pub enum TodoStatus {
    Pending,
    InProgress,
    Completed,
}

/// The start or end of a compaction.
#[derive(Debug, Clone, PartialEq, Serialize, Deserialize)]
#[serde(rename_all = "camelCase")]
pub struct Compaction {
    pub compaction_id: String,
    pub turn: Option<u64>,
    /// At the end, why the history was left as it was.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub error: Option<String>,
}

#[derive(Debug, Clone, PartialEq, Serialize, Deserialize)]
#[serde(rename_all = "camelCase")]
pub struct CompactionSummary {
    pub compaction_id: String,
    pub summary: Vec<Block>,
    pub shadowed_range: SeqRange,
    pub shadowed_seqs: Vec<u64>,
    pub shadowed_token_count: u64,
    pub provider: String,
    pub model: String,
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub usage: Option<Usage>,
}

/// A run of history, by the `seq` of its first and last message.
#[derive(Debug, Clone, Copy, PartialEq, Serialize, Deserialize)]
pub struct SeqRange {
    pub start: u64,
    pub end: u64,
}

/// Messages of the history got shorter content. DSH has no such event, so it is logged as a
/// plugin's would be.
#[derive(Debug, Clone, Default, PartialEq, Serialize, Deserialize)]
pub struct Pruned {
    /// The new content, by the `seq` of the message. Each block keeps its place and its call's id.
    pub messages: BTreeMap<u64, Vec<Block>>,
}

impl Pruned {
    pub const EVENT: &str = "history/pruned";
}

impl From<Pruned> for Body {
    fn from(pruned: Pruned) -> Self {
        Self::Unknown { name: Pruned::EVENT.into(), data: serde_json::json!(pruned) }
    }
}

/// The session followed its project to another folder. DSH has no such event either.
#[derive(Debug, Clone, PartialEq, Serialize, Deserialize)]
pub struct Moved {
    pub cwd: PathBuf,
}

impl Moved {
    pub const EVENT: &str = "session/moved";

    pub fn of(body: &Body) -> Option<Self> {
        match body {
            Body::Unknown { name, data } if name == Self::EVENT => Self::deserialize(data).ok(),
            _ => None,
        }
    }
}
