//! OpenAI's chat completions, with what DeepSeek, Gemini, OpenRouter and local servers add to it.

mod answer;
mod calls;
mod messages;
mod request;

use serde::{Deserialize, Serialize};
use serde_json::Value;

pub(super) use self::answer::Decoder;
pub(super) use self::request::body;

/// What a server wants back with an answer.
#[derive(Default, PartialEq, Deserialize, Serialize)]
#[serde(default, rename_all = "camelCase")]
struct Replay {
    /// Where its reasoning came. A server reads it from the same field.
    #[serde(skip_serializing_if = "Option::is_none")]
    field: Option<ReasoningField>,
    /// OpenRouter's `reasoning_details`, which hold the signatures of the service behind it.
    #[serde(skip_serializing_if = "Vec::is_empty")]
    details: Vec<Value>,
    /// Gemini's `extra_content`, which holds a thought signature, with the position of its call.
    #[serde(skip_serializing_if = "Vec::is_empty")]
    calls: Vec<(u32, Value)>,
    /// The same for the answer's text.
    #[serde(skip_serializing_if = "Option::is_none")]
    extra: Option<Value>,
}

#[derive(Clone, Copy, PartialEq, Deserialize, Serialize)]
#[serde(rename_all = "snake_case")]
enum ReasoningField {
    ReasoningContent,
    Reasoning,
}
