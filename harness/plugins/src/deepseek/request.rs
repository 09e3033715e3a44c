//! The body of a chat-completions request. The same history always gives the same bytes.

use std::borrow::Cow;

use harness_kernel::{Block, Message, ModelRequest, Role, ToolSpec, text_of};
use serde::Serialize;
use serde_json::{Value, json};

#[derive(Serialize)]
struct Body<'a> {
    model: &'a str,
    messages: Vec<Entry<'a>>,
    #[serde(skip_serializing_if = "Vec::is_empty")]
    tools: Vec<Offer<'a>>,
    max_tokens: u64,
    stream: bool,
    stream_options: Value,
    thinking: Value,
    #[serde(skip_serializing_if = "Option::is_none")]
    reasoning_effort: Option<&'a str>,
}

#[derive(Serialize)]
#[serde(tag = "role", rename_all = "lowercase")]
enum Entry<'a> {
    System {
        content: &'a str,
    },
    User {
        content: Cow<'a, str>,
    },
    Assistant {
        /// Empty rather than `null`, which DeepSeek refuses.
        content: Cow<'a, str>,
        #[serde(skip_serializing_if = "String::is_empty")]
        reasoning_content: String,
        #[serde(skip_serializing_if = "Vec::is_empty")]
        tool_calls: Vec<Call<'a>>,
    },
    Tool {
        tool_call_id: &'a str,
        content: Cow<'a, str>,
    },
}

#[derive(Serialize)]
#[serde(tag = "type", rename = "function")]
struct Offer<'a> {
    function: &'a ToolSpec,
}

#[derive(Serialize)]
#[serde(tag = "type", rename = "function")]
struct Call<'a> {
    id: &'a str,
    function: Function<'a>,
}

#[derive(Serialize)]
struct Function<'a> {
    name: &'a str,
    arguments: &'a str,
}

/// With no `effort`, thinking is off.
pub(super) fn body(request: &ModelRequest, effort: Option<&str>) -> Vec<u8> {
    let mut messages = Vec::new();
    if !request.system.is_empty() {
        messages.push(Entry::System { content: &request.system });
    }
    for message in &request.messages {
        match message.role {
            Role::Assistant => messages.push(assistant(message)),
            Role::User => push_user(&mut messages, &message.content),
        }
    }
    let body = Body {
        model: &request.model,
        messages,
        tools: request.tools.iter().map(|function| Offer { function }).collect(),
        max_tokens: request.max_tokens,
        stream: true,
        stream_options: json!({ "include_usage": true }),
        thinking: json!({ "type": if effort.is_some() { "enabled" } else { "disabled" } }),
        reasoning_effort: effort,
    };
    serde_json::to_vec(&body).expect("every key of the body is a string")
}

fn assistant(message: &Message) -> Entry<'_> {
    let thoughts = message.content.iter().filter_map(|block| match block {
        Block::Reasoning { text } => Some(text.as_str()),
        _ => None,
    });
    let calls = message
        .tool_calls()
        .map(|(id, name, arguments)| Call { id, function: Function { name, arguments } });
    Entry::Assistant {
        content: text(&message.content),
        reasoning_content: thoughts.collect(),
        tool_calls: calls.collect(),
    }
}

fn push_user<'a>(messages: &mut Vec<Entry<'a>>, blocks: &'a [Block]) {
    let before = messages.len();
    for block in blocks {
        if let Block::ToolResult { tool_call_id, content, .. } = block {
            let content = Some(text(content)).filter(|text| !text.is_empty());
            messages.push(Entry::Tool {
                tool_call_id,
                content: content.unwrap_or("(no output)".into()),
            });
        }
    }
    if messages.len() == before {
        messages.push(Entry::User { content: text(blocks) });
    }
}

fn text(blocks: &[Block]) -> Cow<'_, str> {
    match blocks {
        [Block::Text { text }] => text.into(),
        _ => text_of(blocks).into(),
    }
}
