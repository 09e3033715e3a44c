//! DSH's envelope around one call and its reply, and the route that takes it.

use axum::extract::Request;
use axum::http::{Method, StatusCode};
use axum::response::Response;

use super::{Refusal, Server, body, json_response, sse};
use crate::contract::codes::Code;
use crate::gateway::Arguments;
use crate::json::{self, Document, Kind, Node};
use crate::service::CallError;
use crate::service::returns::Reply;

/// The envelope and its `payload` lie around the arguments.
pub(super) const MAX_DEPTH: usize = json::MAX_DEPTH + 2;

const NO_RPC_ID: &str = r#""invalid-request""#;
const FORM: &str = r#"{"type":"client-request","rpcId":"…","method":"…","payload":{"args":{…}}}"#;

pub(super) async fn serve(server: &Server, request: Request) -> Result<Response, Refusal> {
    let (head, body) = request.into_parts();
    if head.method != Method::POST {
        return Err((StatusCode::NOT_FOUND, "a method is called with POST".into()));
    }
    let text = body::read_json(server, &head.headers, body).await?;
    let document =
        Document::parse(text.into(), MAX_DEPTH).map_err(|error| body::not_json(&error))?;
    let reply = Envelope::answering(rpc_id(document.root()).unwrap_or(NO_RPC_ID));
    let arguments = match read(document.root(), super::endpoint(&head.uri)) {
        Ok(index) => Ok(Arguments::Parsed(document, index)),
        Err(flaw) => {
            let message = format!("{flaw}; a call is {FORM}");
            Err(Box::new(CallError { message, ..CallError::bad_request(&flaw) }))
        }
    };
    let json = match server.gateway.dispatch(super::call(head, arguments)).await {
        Ok(Reply::Stream(stream)) => return Ok(sse::respond(stream, server.options.heartbeat)),
        Ok(Reply::Void) => reply.success(None),
        Ok(Reply::Value(value)) => reply.success(Some(&value)),
        Err(error) if error.is(Code::MethodUnavailable) => {
            return Err((StatusCode::NOT_FOUND, error.message));
        }
        Err(error) => reply.failure(&error),
    };
    Ok(json_response(json))
}

/// The index of a request's arguments, or what is wrong with it.
fn read(request: Node<'_>, endpoint: &str) -> Result<u32, String> {
    let [kind, id, method, payload] = members(request, ["type", "rpcId", "method", "payload"])?;
    let flaw = if !kind.is_some_and(|kind| kind.is("client-request")) {
        "`type` must be \"client-request\""
    } else if !id.is_some_and(is_string) {
        "`rpcId` must be a string"
    } else if !method.is_some_and(|method| method.is(endpoint)) {
        "`method` must be the endpoint in the URL"
    } else {
        return arguments(payload);
    };
    Err(flaw.into())
}

/// The index of the arguments in a `payload`.
pub(super) fn arguments(payload: Option<Node<'_>>) -> Result<u32, String> {
    let only = payload.filter(|payload| payload.children().nth(2).is_none());
    let args = only.and_then(|payload| payload.get("args"));
    args.map(Node::index).ok_or_else(|| "`payload` must be an object with `args` alone".into())
}

/// The values of these keys in a message. Other keys are ignored.
pub(super) fn members<'a, const N: usize>(
    message: Node<'a>,
    keys: [&str; N],
) -> Result<[Option<Node<'a>>; N], String> {
    if message.kind() != Kind::Object {
        return Err("expected an object".into());
    }
    let mut values = [None; N];
    for (key, value) in message.members() {
        if let Some(position) = keys.iter().position(|own| key.is(own))
            && values[position].replace(value).is_some()
        {
            return Err(format!("`{}` is there twice", keys[position]));
        }
    }
    Ok(values)
}

/// The JSON text of a message's id, if it has just one, and that is a string.
pub(super) fn rpc_id(message: Node<'_>) -> Option<&str> {
    let [id] = members(message, ["rpcId"]).ok()?;
    id.filter(|id| is_string(*id)).map(Node::text)
}

/// An id goes back as it came, so it may hold half a surrogate pair.
fn is_string(value: Node<'_>) -> bool {
    value.text().starts_with('"')
}

/// A reply whose result is still to be written.
pub(super) struct Envelope(Vec<u8>);

impl Envelope {
    /// `rpc_id` is JSON text.
    pub(super) fn answering(rpc_id: &str) -> Self {
        let mut json = Vec::with_capacity(320);
        for part in [r#"{"type":"server-response","rpcId":"#, rpc_id, r#","result":{"ok":"#] {
            json.extend_from_slice(part.as_bytes());
        }
        Self(json)
    }

    pub(super) fn success(self, value: Option<&[u8]>) -> Vec<u8> {
        match value {
            Some(value) => self.finish(r#"true,"value":"#, value),
            None => self.finish("true", &[]),
        }
    }

    pub(super) fn failure(self, error: &CallError) -> Vec<u8> {
        self.finish(r#"false,"error":"#, &error.to_json())
    }

    fn finish(self, key: &str, value: &[u8]) -> Vec<u8> {
        let Self(mut json) = self;
        json.reserve(key.len() + value.len() + 2);
        for part in [key.as_bytes(), value, b"}}"] {
            json.extend_from_slice(part);
        }
        json
    }
}
