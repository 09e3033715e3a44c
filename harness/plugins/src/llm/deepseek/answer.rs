//! Turns the server's event stream into deltas.

use std::collections::VecDeque;
use std::sync::Arc;
use std::sync::atomic::{AtomicUsize, Ordering::Relaxed};
use std::time::Duration;

use futures_util::stream::{self, BoxStream};
use futures_util::{Stream, StreamExt, TryStreamExt};
use harness_kernel::log::parse_stored;
use harness_kernel::model::{Delta, Failure, Finish, Usage};
use serde::Deserialize;
use serde_json::Value;
use serde_json::value::RawValue;
use sse_stream::{Sse, SseByteStream};

use super::calls::{Calls, Fragment};
use super::failure::{self, malformed};
use super::text::Pieces;

const MAX_EVENT_BYTES: usize = 16 << 20;
const MAX_ANSWER_BYTES: usize = 64 << 20;

/// What a delta costs in memory besides its text, so that endless empty ones reach the limit too.
const DELTA_BYTES: usize = 32;

pub(super) async fn deltas(
    mut response: reqwest::Response,
) -> Result<impl Stream<Item = Result<Delta, Failure>>, Failure> {
    let first = response.chunk().await.map_err(failure::of_transport)?.unwrap_or_default();
    // Judged by the body, since some servers label a stream as JSON.
    if matches!(first.trim_ascii_start().first(), Some(b'{' | b'<')) {
        return Err(failure::of_document(&failure::body_of(response, first.into()).await));
    }
    let rest = response.bytes_stream().map_err(failure::of_transport);
    Ok(decode(stream::iter([Ok(first)]).chain(rest)))
}

fn decode(
    body: impl Stream<Item = Result<bytes::Bytes, Failure>> + Send + 'static,
) -> impl Stream<Item = Result<Delta, Failure>> {
    stream::try_unfold((events(body), Decoder::default()), |(mut events, mut decoder)| async move {
        while decoder.ready.is_empty() && !decoder.done {
            let closed = || Failure::new("STREAM_CLOSED", "the answer ended before `data: [DONE]`");
            let event = events.try_next().await?.ok_or_else(closed)?;
            decoder.take(event.data.as_deref().unwrap_or_default().trim())?;
            if decoder.done {
                // Only a body that is read to its end leaves its connection for the next request.
                let rest = std::mem::replace(&mut events, stream::empty().boxed());
                tokio::spawn(tokio::time::timeout(Duration::from_secs(1), rest.count()));
            }
        }
        Ok(decoder.ready.pop_front().map(|delta| (delta, (events, decoder))))
    })
}

fn events(
    body: impl Stream<Item = Result<bytes::Bytes, Failure>> + Send + 'static,
) -> BoxStream<'static, Result<Sse, Failure>> {
    let since_event = Arc::new(AtomicUsize::new(0));
    let counter = Arc::clone(&since_event);
    let limited = body.map(move |bytes| {
        let bytes = bytes?;
        if counter.fetch_add(bytes.len(), Relaxed) > MAX_EVENT_BYTES {
            return Err(malformed(format_args!("one event is over {} MiB", MAX_EVENT_BYTES >> 20)));
        }
        Ok(bytes)
    });
    SseByteStream::new(limited)
        .inspect_ok(move |_| since_event.store(0, Relaxed))
        .map_err(|error| match error {
            sse_stream::Error::Body(cause) => {
                cause.downcast().map_or_else(malformed, |failure| *failure)
            }
            error => malformed(error),
        })
        .boxed()
}

#[derive(Default)]
struct Decoder {
    ready: VecDeque<Delta>,
    bytes: usize,
    finish_reason: Option<String>,
    text: Pieces,
    reasoning: Pieces,
    calls: Calls,
    done: bool,
}

impl Decoder {
    fn take(&mut self, data: &str) -> Result<(), Failure> {
        if data == "[DONE]" {
            return self.finish();
        }
        if data.is_empty() {
            return Ok(());
        }
        let chunk: Chunk = parse_stored(data).map_err(malformed)?;
        if let Some(error) = &chunk.error {
            return Err(failure::of_streamed(error));
        }
        if chunk.object.as_deref() == Some("error") {
            return Err(failure::of_streamed(&parse_stored(data).map_err(malformed)?));
        }
        if let Some(choice) = chunk.choices.into_iter().flatten().flatten().next() {
            self.take_change(choice.delta.unwrap_or_default())?;
            self.finish_reason =
                choice.finish_reason.filter(|it| !it.is_empty()).or(self.finish_reason.take());
        }
        self.ready.extend(chunk.usage.map(|counts| Delta::Usage(counts.into())));
        if self.bytes > MAX_ANSWER_BYTES {
            return Err(malformed(format_args!("it is over {} MiB", MAX_ANSWER_BYTES >> 20)));
        }
        Ok(())
    }

    fn take_change(&mut self, change: Change) -> Result<(), Failure> {
        let said = |text: Option<Box<RawValue>>| text.filter(|text| text.get() != "\"\"");
        if let Some(piece) = said(change.reasoning_content).or(said(change.reasoning)) {
            let text = self.reasoning.decode(&piece)?;
            self.push(Delta::Reasoning(text));
        }
        if let Some(piece) = said(change.content) {
            let text = self.text.decode(&piece)?;
            self.push(Delta::Text(text));
        }
        for fragment in change.tool_calls.into_iter().flatten().flatten() {
            let call = self.calls.take(fragment)?;
            self.push(call);
        }
        Ok(())
    }

    fn push(&mut self, delta: Delta) {
        self.bytes += DELTA_BYTES;
        self.bytes += match &delta {
            Delta::Text(text) | Delta::Reasoning(text) => text.len(),
            Delta::ToolCall { id, name, arguments, .. } => id.len() + name.len() + arguments.len(),
            Delta::Usage(_) | Delta::Finish(_) => 0,
        };
        self.ready.push_back(delta);
    }

    fn finish(&mut self) -> Result<(), Failure> {
        let finish = match self.finish_reason.as_deref() {
            None | Some("stop" | "eos" | "eos_token" | "end_turn" | "stop_sequence") => {
                Finish::Stop
            }
            Some("tool_calls" | "tool_use" | "function_call") => Finish::ToolCalls,
            Some("length" | "max_tokens" | "model_length") => Finish::MaxTokens,
            Some("error" | "network_error") => {
                return Err(Failure::new(
                    "SERVER",
                    "the server broke off its answer with an error",
                ));
            }
            Some(other) => {
                return Err(Failure::new(
                    other.to_uppercase(),
                    format!("the model stopped: {other}"),
                ));
            }
        };
        self.ready.push_back(Delta::Finish(finish));
        self.done = true;
        Ok(())
    }
}

// Servers differ in what they leave out and what they send as `null`, so everything is optional.

#[derive(Deserialize)]
struct Chunk {
    choices: Option<Vec<Option<Choice>>>,
    usage: Option<Counts>,
    object: Option<String>,
    error: Option<Value>,
}

#[derive(Deserialize)]
struct Choice {
    delta: Option<Change>,
    finish_reason: Option<String>,
}

#[derive(Default, Deserialize)]
struct Change {
    content: Option<Box<RawValue>>,
    reasoning_content: Option<Box<RawValue>>,
    reasoning: Option<Box<RawValue>>,
    tool_calls: Option<Vec<Option<Fragment>>>,
}

#[derive(Default, Deserialize)]
#[serde(default)]
struct Counts {
    prompt_tokens: Option<u64>,
    completion_tokens: Option<u64>,
    prompt_cache_hit_tokens: Option<u64>,
    prompt_tokens_details: Value,
    completion_tokens_details: Value,
}

impl From<Counts> for Usage {
    fn from(counts: Counts) -> Self {
        let cached = counts.prompt_tokens_details["cached_tokens"]
            .as_u64()
            .or(counts.prompt_cache_hit_tokens);
        Self {
            input_tokens: counts.prompt_tokens.unwrap_or(0).saturating_sub(cached.unwrap_or(0)),
            output_tokens: counts.completion_tokens.unwrap_or(0),
            cache_read_tokens: cached,
            reasoning_tokens: counts.completion_tokens_details["reasoning_tokens"].as_u64(),
        }
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    async fn read(body: &str, piece: usize) -> Result<Vec<Delta>, Failure> {
        let pieces: Vec<_> =
            body.as_bytes().chunks(piece).map(|it| Ok(it.to_vec().into())).collect();
        decode(stream::iter(pieces)).try_collect().await
    }

    #[tokio::test]
    async fn any_framing_and_any_split_give_the_same_deltas() {
        let body = "\u{feff}data: {\"choices\":\r\n: keep-alive\r\ndata:[{\"delta\":{\"content\":\"é🦀\"}}]}\r\n\r\n\
                    :\n\ndata: {\"choices\":[{\"delta\":null}],\"usage\":null,\"error\":null}\r\rdata: [DONE]\n\n";
        for piece in 1..=body.len() {
            let expected = [Delta::Text("é🦀".into()), Delta::Finish(Finish::Stop)];
            assert_eq!(read(body, piece).await.unwrap(), expected);
        }
    }

    #[tokio::test]
    async fn an_endless_event_is_refused() {
        let body = format!("data: {}", "x".repeat(MAX_EVENT_BYTES + (2 << 20)));
        assert_eq!(read(&body, 1 << 20).await.unwrap_err().code, "MALFORMED_RESPONSE");
    }
}
