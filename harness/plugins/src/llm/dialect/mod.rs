//! The wire formats. Each turns a request into a body, and the events of an answer into deltas.
//! None knows of endpoints, keys or prices.

mod anthropic;
mod chat;
mod history;
mod layout;
mod options;
mod responses;
mod schema;
mod stream;
#[cfg(test)]
mod tests;
mod text;

use harness_kernel::model::{Message, ModelRequest, Source};
use schemars::JsonSchema;
use serde::{Deserialize, Serialize};
use serde_json::{Value, json};

pub(super) use self::history::json_object;
pub(super) use self::options::{
    CacheControlFormat, CacheRetention, Compat, MaxTokensField, Options, Reasoning, ThinkingFormat,
};
use self::stream::Decoder;
pub(super) use self::stream::Reader;

/// A dialect, by DSH's name for it.
#[derive(Debug, Clone, Copy, PartialEq, Deserialize, Serialize, JsonSchema)]
#[serde(rename_all = "kebab-case")]
pub(super) enum Api {
    OpenaiCompletions,
    OpenaiResponses,
    AnthropicMessages,
}

impl Api {
    /// What is added to the base URL.
    pub(super) fn path(self) -> &'static str {
        match self {
            Self::OpenaiCompletions => "chat/completions",
            Self::OpenaiResponses => "responses",
            Self::AnthropicMessages => "v1/messages",
        }
    }

    /// The headers that it needs, besides the key.
    pub(super) fn headers(self) -> &'static [(&'static str, &'static str)] {
        match self {
            Self::OpenaiCompletions | Self::OpenaiResponses => &[],
            Self::AnthropicMessages => &[("anthropic-version", "2023-06-01")],
        }
    }

    /// The body of a request, and the reader of its answer. The same history always gives the same
    /// bytes, and a longer one begins with them, but for the cache marks that move on.
    pub(super) fn encode(self, request: &ModelRequest, options: &Options) -> (Vec<u8>, Reader) {
        let (body, decoder): (_, Box<dyn Decoder>) = match self {
            Self::OpenaiCompletions => {
                (chat::body(request, options), Box::new(chat::Decoder::new(options)))
            }
            Self::OpenaiResponses => {
                (responses::body(request, options), Box::new(responses::Decoder::new(request)))
            }
            Self::AnthropicMessages => {
                let (body, checksum) = anthropic::body(request, options);
                (body, Box::new(anthropic::Decoder::new(checksum)))
            }
        };
        (body, Reader { decoder, issuer: options.issuer.clone() })
    }
}

fn to_json(body: &impl Serialize) -> Vec<u8> {
    serde_json::to_vec(body).expect("the keys are strings, and the arguments are valid JSON")
}

/// OpenAI caches every long request. The key keeps a session's on the server that has its cache.
fn cache_fields(request: &ModelRequest, options: &Options) -> Vec<(&'static str, Value)> {
    if options.compat.supports_prompt_cache_key != Some(true) {
        return Vec::new();
    }
    let key = ("prompt_cache_key", json!(format!("{:.64}", request.session.escaped())));
    match options.cache_retention {
        CacheRetention::None => Vec::new(),
        CacheRetention::Short => vec![key],
        CacheRetention::Long => vec![key, ("prompt_cache_retention", json!("24h"))],
    }
}

/// Anthropic's mark on a block, which asks it to cache the request up to there.
fn cache_control(options: &Options) -> Option<Value> {
    match options.cache_retention {
        CacheRetention::None => None,
        CacheRetention::Short => Some(json!({ "type": "ephemeral" })),
        CacheRetention::Long => Some(json!({ "type": "ephemeral", "ttl": "1h" })),
    }
}

/// Labels what a provider wants back with who gave it.
fn with_issuer(issuer: &str, data: Value) -> Value {
    json!({ "issuer": issuer, "data": data })
}

/// Who gave what is stored with an answer.
pub(super) fn issuer_of(message: &Message) -> Option<&str> {
    let Source::Model { replay: Some(replay), .. } = &message.source else { return None };
    replay["issuer"].as_str()
}

/// What a decoder stored with an answer, if this request goes to the same issuer. Any other would
/// refuse its signatures.
fn replay_of<'a>(message: &'a Message, options: &Options) -> Option<&'a Value> {
    let Source::Model { replay: Some(replay), .. } = &message.source else { return None };
    (replay["issuer"] == *options.issuer).then(|| &replay["data"])
}
