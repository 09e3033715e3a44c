//! Turns the events of an answer into deltas.

use harness_kernel::model::{Delta, Failure, Finish, ModelRequest, Usage};
use serde::Deserialize;
use serde_json::value::RawValue;
use serde_json::{Value, json};

use super::request::output_limit;
use crate::llm::dialect::layout::{Kind, Recorder, call_delta};
use crate::llm::dialect::stream::{self, Deltas, parse_event, parse_field};
use crate::llm::failure;

#[derive(Default)]
pub(in crate::llm::dialect) struct Decoder {
    output_limit: u64,
    parts: Recorder,
    /// What each part is known by, in the same order.
    keys: Vec<Key>,
}

/// Servers differ in which of these they give. llama.cpp gives no index.
#[derive(Default)]
struct Key {
    index: Option<u32>,
    id: Option<String>,
    call_id: Option<String>,
}

impl stream::Decoder for Decoder {
    fn last_event(&self) -> &'static str {
        "response.completed"
    }

    fn take(&mut self, data: &str, out: &mut Deltas) -> Result<(), Failure> {
        let Some(event) = parse_event::<Event, Type>(data)? else { return Ok(()) };
        let index = event.output_index;
        match event.r#type.unwrap_or_default() {
            Type::Text => self.take_piece(Kind::Text, &event, out)?,
            Type::Reasoning => self.take_piece(Kind::Reasoning, &event, out)?,
            Type::Arguments => self.take_piece(Kind::Call, &event, out)?,
            Type::SummaryPart => self.parts.end_paragraph(Kind::Reasoning),
            Type::ItemAdded => _ = self.begin(index, &parse_field(event.item)?, out)?,
            Type::ItemDone => self.end(index, parse_field(event.item)?, out)?,
            Type::Completed => self.finish("completed", parse_field(event.response)?, out)?,
            Type::Incomplete => self.finish("incomplete", parse_field(event.response)?, out)?,
            Type::Failed => self.finish("failed", parse_field(event.response)?, out)?,
            Type::Other if event.error.is_none() => {}
            Type::Error | Type::Other => return Err(failure::of_event(data)),
        }
        Ok(())
    }
}

impl Decoder {
    pub(in crate::llm::dialect) fn new(request: &ModelRequest) -> Self {
        Self { output_limit: output_limit(request), ..Self::default() }
    }

    fn take_piece(&mut self, kind: Kind, event: &Event, out: &mut Deltas) -> Result<(), Failure> {
        let Some(piece) = event.delta else { return Ok(()) };
        let index = event.output_index;
        let id = event.item_id.map(|id| id.get().trim_matches('"'));
        let part = match self.find(kind, index, id, None) {
            Some(part) => part,
            None => {
                self.open(kind, Key { index, id: id.map(str::to_owned), call_id: None }, out)?
            }
        };
        self.parts.stream(part, piece, out)
    }

    /// The newest part of a kind that the best key which both have does not rule out.
    fn find(
        &self,
        kind: Kind,
        index: Option<u32>,
        id: Option<&str>,
        call_id: Option<&str>,
    ) -> Option<usize> {
        let same = |known: &Option<String>, new: Option<&str>| Some(known.as_deref()? == new?);
        self.keys.iter().enumerate().rposition(|(part, key)| {
            let is_same = same(&key.call_id, call_id)
                .filter(|is_same| !is_same)
                .or(key.index.zip(index).map(|(known, new)| known == new))
                .or_else(|| same(&key.id, id));
            self.parts.kind(part) == kind && is_same != Some(false)
        })
    }

    fn open(&mut self, kind: Kind, key: Key, out: &mut Deltas) -> Result<usize, Failure> {
        out.count(key.id.iter().chain(&key.call_id).map(String::len).sum());
        self.parts.end_paragraph(kind);
        self.keys.push(key);
        self.parts.open(kind)
    }

    /// The part of an item, unless its type is unknown.
    fn begin(
        &mut self,
        index: Option<u32>,
        item: &Value,
        out: &mut Deltas,
    ) -> Result<Option<usize>, Failure> {
        let kind = match item["type"].as_str() {
            Some("message") => Kind::Text,
            Some("reasoning") => Kind::Reasoning,
            Some("function_call") => Kind::Call,
            _ => return Ok(None),
        };
        let field = |name: &str| item[name].as_str().filter(|it| !it.is_empty());
        let (id, call_id) = (field("id"), field("call_id"));
        let key = Key { index, id: id.map(str::to_owned), call_id: call_id.map(str::to_owned) };
        let part =
            self.find(kind, index, id, call_id).map_or_else(|| self.open(kind, key, out), Ok)?;
        if kind == Kind::Call {
            let name = field("name").unwrap_or_default();
            out.push(call_delta(part, call_id.unwrap_or_default(), name, String::new()));
        } else if let Some(phase) = field("phase").filter(|_| kind == Kind::Text) {
            out.count(phase.len());
            *self.parts.data(part) = json!({ "phase": phase });
        }
        Ok(Some(part))
    }

    fn end(&mut self, index: Option<u32>, item: Value, out: &mut Deltas) -> Result<(), Failure> {
        let Some(part) = self.begin(index, &item, out)? else { return Ok(()) };
        // Some servers stream nothing of an item, and send it whole.
        if self.parts.is_empty(part) {
            self.parts.write(part, whole_text(&item), out);
        }
        // With neither of these, the server would look the item up by its id, and fail.
        let is_self_contained = item["content"][0].is_object()
            || item["encrypted_content"].as_str().is_some_and(|it| !it.is_empty());
        if self.parts.kind(part) == Kind::Reasoning && is_self_contained {
            out.count(item.to_string().len());
            *self.parts.data(part) = item;
        }
        Ok(())
    }

    fn finish(&mut self, status: &str, response: Value, out: &mut Deltas) -> Result<(), Failure> {
        let usage = usage_of(&response["usage"]);
        if let Some(usage) = usage {
            out.push(Delta::Usage(usage));
        }
        if self.keys.is_empty() {
            for (item, index) in response["output"].as_array().into_iter().flatten().zip(0..) {
                self.end(Some(index), item.clone(), out)?;
            }
        }
        let reason = response["incomplete_details"]["reason"].as_str();
        let finish = match (response["status"].as_str().unwrap_or(status), reason) {
            _ if !response["error"].is_null() => return Err(failure::of_streamed(&response)),
            ("incomplete", None | Some("max_output_tokens" | "max_tokens")) => Finish::MaxTokens,
            ("incomplete", Some(reason)) | (reason @ ("failed" | "cancelled"), _) => {
                return Err(failure::of_stop(reason, None));
            }
            // llama.cpp calls an answer complete when it runs out of tokens.
            _ if usage.is_some_and(|it| it.output_tokens == self.output_limit) => Finish::MaxTokens,
            _ if self.parts.last(Kind::Call).is_some() => Finish::ToolCalls,
            _ => Finish::Stop,
        };
        out.push(self.parts.replay());
        out.push(Delta::Finish(finish));
        Ok(())
    }
}

/// A call's arguments, or the text of a message or of reasoning.
fn whole_text(item: &Value) -> String {
    let texts = |list: &str| {
        let entries = item[list].as_array().into_iter().flatten();
        Vec::from_iter(entries.filter_map(|it| it["text"].as_str().or(it["refusal"].as_str())))
    };
    match &item["arguments"] {
        Value::String(arguments) => arguments.clone(),
        Value::Null if item["summary"][0].is_object() => texts("summary").join("\n\n"),
        Value::Null => texts("content").concat(),
        arguments => arguments.to_string(),
    }
}

fn usage_of(counts: &Value) -> Option<Usage> {
    let details = &counts["input_tokens_details"];
    let (read, written) =
        (details["cached_tokens"].as_u64(), details["cache_write_tokens"].as_u64());
    let input = counts["input_tokens"].as_u64()?;
    Some(Usage {
        input_tokens: read.into_iter().chain(written).fold(input, u64::saturating_sub),
        output_tokens: counts["output_tokens"].as_u64().unwrap_or(0),
        cache_read_tokens: read,
        cache_write_tokens: written,
        reasoning_tokens: counts["output_tokens_details"]["reasoning_tokens"].as_u64(),
        cost: counts["cost"].as_f64(),
    })
}

#[derive(Clone, Copy, Default, PartialEq, Deserialize)]
enum Type {
    #[serde(rename = "response.output_text.delta", alias = "response.refusal.delta")]
    Text,
    #[serde(rename = "response.reasoning_summary_text.delta")]
    #[serde(alias = "response.reasoning_text.delta")]
    Reasoning,
    #[serde(rename = "response.function_call_arguments.delta")]
    Arguments,
    #[serde(rename = "response.reasoning_summary_part.added")]
    SummaryPart,
    #[serde(rename = "response.output_item.added")]
    ItemAdded,
    #[serde(rename = "response.output_item.done")]
    ItemDone,
    #[serde(rename = "response.completed")]
    Completed,
    #[serde(rename = "response.incomplete")]
    Incomplete,
    #[serde(rename = "response.failed")]
    Failed,
    #[serde(rename = "error")]
    Error,
    #[default]
    #[serde(other)]
    Other,
}

/// The fields of every type of event. Those that are rare are parsed only when they are needed.
#[derive(Deserialize)]
struct Event<'a> {
    r#type: Option<Type>,
    output_index: Option<u32>,
    #[serde(borrow)]
    item_id: Option<&'a RawValue>,
    delta: Option<&'a RawValue>,
    item: Option<&'a RawValue>,
    response: Option<&'a RawValue>,
    error: Option<&'a RawValue>,
}
