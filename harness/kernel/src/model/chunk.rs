//! The pieces of a streamed answer, as they are logged.

use serde::{Deserialize, Serialize};

use crate::model::Block;

/// One piece of a streamed answer. `index` numbers the answer's blocks from 0.
#[derive(Debug, Clone, PartialEq, Serialize, Deserialize)]
#[serde(tag = "type", rename_all = "kebab-case", rename_all_fields = "camelCase")]
#[expect(missing_docs, reason = "the fields are those of the log format")]
pub enum Chunk {
    /// A block opens.
    BlockStart { index: u32, block_type: BlockType },
    /// More text.
    TextDelta { index: u32, text: String },
    /// More thoughts.
    ReasoningDelta { index: u32, text: String },
    /// More of a tool call's arguments.
    ToolCallDelta {
        index: u32,
        id: String,
        #[serde(default, skip_serializing_if = "Option::is_none")]
        name: Option<String>,
        arguments_delta: String,
    },
    /// A block, whole.
    BlockEnd { index: u32, block: Block },
    /// What the answer cost.
    Usage { usage: Usage },
    /// The last chunk of an attempt. After an error, its chunks are void.
    Finish { reason: Finish },
}

/// The kind of block that a [`Chunk::BlockStart`] opens.
#[derive(Debug, Clone, Copy, PartialEq, Eq, Serialize, Deserialize)]
#[serde(rename_all = "kebab-case")]
pub enum BlockType {
    /// Text.
    Text,
    /// Thoughts.
    Reasoning,
    /// A tool call.
    ToolCall,
}

/// Why a model stopped.
#[derive(Debug, Clone, PartialEq, Serialize, Deserialize)]
#[serde(tag = "kind", rename_all = "kebab-case")]
pub enum Finish {
    /// It had said all.
    Stop,
    /// It waits for tools.
    ToolCalls,
    /// It ran out of output tokens.
    MaxTokens,
    /// The attempt failed.
    Error {
        /// Why.
        failure: Failure,
    },
}

/// Tokens that one request used, or several.
#[derive(Debug, Clone, Copy, Default, PartialEq, Serialize, Deserialize)]
#[serde(rename_all = "camelCase")]
pub struct Usage {
    /// Input, without what was read from the provider's cache or written to it.
    pub input_tokens: u64,
    /// Output, with reasoning.
    pub output_tokens: u64,
    /// Input that was served from the provider's cache.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub cache_read_tokens: Option<u64>,
    /// Input that was written to that cache.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub cache_write_tokens: Option<u64>,
    /// The part of the output that was reasoning.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub reasoning_tokens: Option<u64>,
    /// The cost of those requests whose model has prices, in the currency of the prices.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub cost: Option<f64>,
}

impl Usage {
    /// The size of the request, with its cached part.
    pub fn all_input(&self) -> u64 {
        let cached = self.cache_read_tokens.into_iter().chain(self.cache_write_tokens);
        cached.fold(self.input_tokens, u64::saturating_add)
    }

    /// How much of the context window the request and its answer fill.
    pub fn total(&self) -> u64 {
        self.all_input().saturating_add(self.output_tokens)
    }
}

impl std::ops::AddAssign for Usage {
    fn add_assign(&mut self, more: Self) {
        let sum =
            |a: Option<u64>, b: Option<u64>| a.into_iter().chain(b).reduce(u64::saturating_add);
        self.input_tokens = self.input_tokens.saturating_add(more.input_tokens);
        self.output_tokens = self.output_tokens.saturating_add(more.output_tokens);
        self.cache_read_tokens = sum(self.cache_read_tokens, more.cache_read_tokens);
        self.cache_write_tokens = sum(self.cache_write_tokens, more.cache_write_tokens);
        self.reasoning_tokens = sum(self.reasoning_tokens, more.reasoning_tokens);
        // Rounded, so that a sum does not show as 0.30000000000000004.
        let cost = self.cost.into_iter().chain(more.cost).reduce(|a, b| a + b);
        self.cost = cost.map(|cost| (cost * 1e9).round() / 1e9).filter(|cost| cost.is_finite());
    }
}

/// Why a model request or a turn failed.
#[derive(Debug, Clone, PartialEq, Serialize, Deserialize, thiserror::Error)]
#[serde(rename_all = "camelCase")]
#[error("{code}: {message}")]
pub struct Failure {
    /// For a person.
    pub message: String,
    /// For a program, such as `RATE_LIMIT`.
    pub code: String,
    /// The provider's HTTP status.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub status: Option<u16>,
    /// How long the provider asked us to wait.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub provider_retry_after_ms: Option<f64>,
}

impl Failure {
    /// The request does not fit the model's window; compaction may help.
    pub const CONTEXT_WINDOW_EXCEEDED: &str = "CONTEXT_WINDOW_EXCEEDED";
    /// The run has made all the requests that it may.
    pub const MAX_STEPS: &str = "MAX_STEPS";
    /// The run has used all the tokens that it may.
    pub const MAX_TOTAL_TOKENS: &str = "MAX_TOTAL_TOKENS";
    /// The run has had all its time.
    pub const TIME_LIMIT: &str = "TIME_LIMIT";
    /// The provider's content filter refused the turn, which then leaves the history.
    pub const CONTENT_FILTER: &str = "CONTENT_FILTER";
    /// The provider refused a request, and said that its images were why.
    pub const IMAGE_REFUSED: &str = "IMAGE_REFUSED";
    /// The model kept repeating its calls, though it was told.
    pub const STUCK: &str = "STUCK";
    /// The session log could not be written.
    pub const STORAGE: &str = "STORAGE";

    /// A failure with no HTTP status.
    pub fn new(code: impl Into<String>, message: impl Into<String>) -> Self {
        Self {
            message: message.into(),
            code: code.into(),
            status: None,
            provider_retry_after_ms: None,
        }
    }

    /// Whether one of the run's [limits](crate::agent::Limits) was reached.
    pub fn is_run_limit(&self) -> bool {
        [Self::MAX_STEPS, Self::MAX_TOTAL_TOKENS, Self::TIME_LIMIT].contains(&&*self.code)
    }

    pub(crate) fn is_overflow(&self) -> bool {
        self.code == Self::CONTEXT_WINDOW_EXCEEDED
    }
}
