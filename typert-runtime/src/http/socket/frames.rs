//! The messages of a WebSocket. Each is one JSON object, and `docs/streams.md` lists them.

use std::borrow::Cow;
use std::io::Write as _;

use axum::extract::ws::{CloseFrame, Message, close_code};
use serde::Deserialize;
use serde_json::json;
use serde_json::value::RawValue;

use super::credentials::ClientHeaders;
use crate::CallError;
use crate::gateway::Flow;
use crate::http::Options;
use crate::http::envelope::{self, Payload, is_string, object};

/// How far a stream may run ahead of its reader.
pub(super) const WINDOW_BYTES: i64 = 256 << 10;
const MAX_ID_BYTES: usize = 128;
pub(super) const HEARTBEAT: &str = r#"{"type":"heartbeat"}"#;

/// What a client asks about one call.
pub(super) enum Order<'a> {
    Start(Start<'a>),
    Cancel,
    Credit(u32),
}

pub(super) struct Start<'a> {
    pub(super) method: Cow<'a, str>,
    pub(super) args: &'a str,
    pub(super) headers: Option<ClientHeaders>,
    pub(super) cursor: Option<String>,
}

/// Flat, since serde cannot borrow a `RawValue` through a tagged enum.
#[derive(Deserialize)]
struct Frame<'a> {
    #[serde(rename = "type")]
    kind: Kind,
    #[serde(rename = "rpcId", borrow)]
    rpc_id: &'a RawValue,
    #[serde(borrow, default)]
    method: Cow<'a, str>,
    #[serde(borrow, default, deserialize_with = "payload")]
    payload: Option<Payload<'a>>,
    headers: Option<ClientHeaders>,
    cursor: Option<String>,
    bytes: Option<u32>,
}

#[derive(Deserialize)]
#[serde(variant_identifier, rename_all = "kebab-case")]
enum Kind {
    ClientRequest,
    Cancel,
    Credit,
}

fn payload<'de, D: serde::Deserializer<'de>>(json: D) -> Result<Option<Payload<'de>>, D::Error> {
    object(json).map(Some)
}

/// A frame's `rpcId` as JSON text, and its order or its flaw. A frame that names no call cannot
/// fail one, so it closes the connection.
pub(super) fn parse(text: &str) -> Result<(&str, Result<Order<'_>, CallError>), CloseFrame> {
    let mut json = serde_json::Deserializer::from_str(text);
    let (id, order) = match object::<_, Frame>(&mut json).and_then(|it| json.end().map(|()| it)) {
        Ok(frame) => {
            (Some(frame.rpc_id).filter(|id| is_string(id)).map(RawValue::get), order(frame))
        }
        Err(flaw) => {
            serde_json::from_str::<serde::de::IgnoredAny>(text)
                .map_err(|error| closing(close_code::INVALID, &format!("not JSON: {error}")))?;
            // serde quotes the value that it refuses, which may be large.
            (envelope::rpc_id(text), Err(flaw.to_string().chars().take(200).collect()))
        }
    };
    let id = id.filter(|id| id.len() <= MAX_ID_BYTES + 2).ok_or_else(|| {
        let reason = format!("a frame needs an `rpcId`, a string of up to {MAX_ID_BYTES} bytes");
        closing(close_code::POLICY, &reason)
    })?;
    Ok((id, order.map_err(|flaw| CallError::bad_request(&flaw))))
}

fn order(frame: Frame<'_>) -> Result<Order<'_>, String> {
    let Frame { kind, method, payload, headers, cursor, bytes, .. } = frame;
    match (kind, payload) {
        (Kind::ClientRequest, Some(Payload { args })) if !method.is_empty() => {
            Ok(Order::Start(Start { method, args: args.get(), headers, cursor }))
        }
        (Kind::ClientRequest, _) => Err("a request needs `method` and `payload`".into()),
        (Kind::Cancel, _) => Ok(Order::Cancel),
        (Kind::Credit, _) => bytes.map(Order::Credit).ok_or_else(|| "credit needs `bytes`".into()),
    }
}

pub(super) fn closing(code: u16, reason: &str) -> CloseFrame {
    // A control frame holds 125 bytes, and the code takes two.
    CloseFrame { code, reason: reason[..reason.floor_char_boundary(123)].into() }
}

pub(super) fn hello(options: &Options) -> Message {
    let hello = json!({
        "type": "hello",
        "heartbeat": options.heartbeat.as_millis(),
        "maxFrameBytes": options.socket.max_frame_bytes,
        "window": WINDOW_BYTES,
    });
    Message::text(hello.to_string())
}

pub(super) fn open(id: &str, flow: &Flow) -> Message {
    let cursor = flow.start.as_ref().map(|cursor| format!(r#","cursor":{}"#, json!(cursor)));
    let (cursor, resumable) = (cursor.unwrap_or_default(), flow.is_resumable);
    Message::text(format!(
        r#"{{"type":"stream-open","rpcId":{id},"resumable":{resumable}{cursor}}}"#
    ))
}

/// A `stream-items` frame in the making.
#[derive(Default)]
pub(super) struct Batch(Vec<u8>);

impl Batch {
    pub(super) fn push(&mut self, id: &str, json: &[u8], cursor: Option<&str>) {
        let frame = &mut self.0;
        frame.reserve(json.len() + 96);
        match frame.is_empty() {
            true => write!(frame, r#"{{"type":"stream-items","rpcId":{id},"items":[["#)
                .expect("a vector takes any write"),
            false => frame.extend_from_slice(b",["),
        }
        frame.extend_from_slice(json);
        if let Some(cursor) = cursor {
            frame.push(b',');
            serde_json::to_writer(&mut *frame, cursor).expect("a vector takes any write");
        }
        frame.push(b']');
    }

    /// The frame and the credit that it takes, if it has an item.
    pub(super) fn finish(self) -> Option<(Message, i64)> {
        let mut frame = Some(self.0).filter(|frame| !frame.is_empty())?;
        let bytes = frame.len() as i64;
        write!(frame, r#"],"bytes":{bytes}}}"#).expect("a vector takes any write");
        Some((Message::Text(frame.try_into().expect("serde_json writes UTF-8")), bytes))
    }
}
