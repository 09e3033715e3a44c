//! The body of a chat-completions request. The same history always gives the same bytes.
//!
//! The log holds what the model wrote. Here it is mended for the strictest server, since a message
//! that one request is refused for is in every later request too.

use std::borrow::Cow;
use std::collections::{HashSet, VecDeque};

use harness_kernel::log::parse_stored;
use harness_kernel::model::{Block, Message, ModelRequest, Role, text_of};
use harness_kernel::tool::ToolSpec;
use serde::Serialize;
use serde_json::{Map, Value, json};

const MAX_NAME_CHARS: usize = 64;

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
        tool_call_id: Cow<'a, str>,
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
    id: Cow<'a, str>,
    function: Function<'a>,
}

#[derive(Serialize)]
struct Function<'a> {
    name: String,
    arguments: Cow<'a, str>,
}

/// With no `effort`, thinking is off.
pub(super) fn body(request: &ModelRequest, effort: Option<&str>) -> Vec<u8> {
    let mut messages = Vec::new();
    if !request.system.is_empty() {
        messages.push(Entry::System { content: &request.system });
    }
    let mut ids = CallIds::default();
    for message in &request.messages {
        match message.role {
            Role::Assistant => messages.push(assistant(message, effort.is_some(), &mut ids)),
            Role::User => push_user(&mut messages, &message.content, &mut ids),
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

fn assistant<'a>(message: &'a Message, thinks: bool, ids: &mut CallIds<'a>) -> Entry<'a> {
    let thoughts = message.content.iter().filter_map(|block| match block {
        Block::Reasoning { text } => Some(text.as_str()),
        _ => None,
    });
    let mut reasoning_content: String = thoughts.collect();
    // While it thinks, DeepSeek wants the field on every message, and may refuse an empty one.
    if thinks && reasoning_content.is_empty() {
        reasoning_content.push(' ');
    }
    let calls = message.tool_calls().map(|(id, name, arguments)| Call {
        id: ids.of_call(id),
        function: Function { name: tool_name(name), arguments: json_object(arguments) },
    });
    let (content, tool_calls) = (text(&message.content), calls.collect::<Vec<_>>());
    let content =
        if tool_calls.is_empty() { unless_blank(content, "(no answer)") } else { content };
    Entry::Assistant { content, reasoning_content, tool_calls }
}

fn push_user<'a>(messages: &mut Vec<Entry<'a>>, blocks: &'a [Block], ids: &mut CallIds<'a>) {
    let before = messages.len();
    for block in blocks {
        if let Block::ToolResult { tool_call_id, content, .. } = block {
            let content = unless_blank(text(content), "(no output)");
            messages.push(Entry::Tool { tool_call_id: ids.of_result(tool_call_id), content });
        }
    }
    if messages.len() == before {
        messages.push(Entry::User { content: unless_blank(text(blocks), "(no text)") });
    }
}

fn text(blocks: &[Block]) -> Cow<'_, str> {
    match blocks {
        [Block::Text { text }] => text.into(),
        _ => text_of(blocks).into(),
    }
}

fn unless_blank<'a>(text: Cow<'a, str>, instead: &'static str) -> Cow<'a, str> {
    if text.trim().is_empty() { instead.into() } else { text }
}

/// OpenAI checks the names in the history too, and a model can call any name or none.
fn tool_name(name: &str) -> String {
    let allowed = |it: char| if it.is_ascii_alphanumeric() || it == '-' { it } else { '_' };
    let name = if name.is_empty() { "unnamed" } else { name };
    name.chars().take(MAX_NAME_CHARS).map(allowed).collect()
}

/// llama.cpp and Ollama parse the arguments in the history. The call's result quotes broken ones.
pub(super) fn json_object(arguments: &str) -> Cow<'_, str> {
    if serde_json::from_str::<Map<String, Value>>(arguments).is_ok() {
        return arguments.into();
    }
    let encoded_twice = parse_stored::<String>(arguments);
    let arguments = encoded_twice.as_deref().unwrap_or(arguments);
    Value::Object(parse_stored(arguments).unwrap_or_default()).to_string().into()
}

/// Gives each call of a request an id of its own. Stored logs can repeat one.
#[derive(Default)]
struct CallIds<'a> {
    used: HashSet<Cow<'a, str>>,
    /// The logged and the sent id of each call whose result is still to come.
    waiting: VecDeque<(&'a str, Cow<'a, str>)>,
}

impl<'a> CallIds<'a> {
    fn of_call(&mut self, logged: &'a str) -> Cow<'a, str> {
        let (mut id, mut number) = (Cow::from(logged), self.used.len());
        while id.is_empty() || !self.used.insert(id.clone()) {
            id = format!("call_renamed_{number}").into();
            number += 1;
        }
        self.waiting.push_back((logged, id.clone()));
        id
    }

    fn of_result(&mut self, logged: &'a str) -> Cow<'a, str> {
        let position = self.waiting.iter().position(|(id, _)| *id == logged);
        position.and_then(|it| self.waiting.remove(it)).map_or(logged.into(), |(_, sent)| sent)
    }
}
