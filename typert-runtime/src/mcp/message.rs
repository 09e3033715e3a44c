//! One JSON-RPC message from a client, and the reply to it.

use axum::http::{HeaderMap, HeaderValue, StatusCode, header};
use axum::response::Response;
use base64::Engine;
use base64::engine::general_purpose::STANDARD;
use serde_json::{Value, json};

use crate::gateway::Arguments;
use crate::http::{Refusal, envelope, response};
use crate::json::{self, Document, Kind, Node, shorten};

/// The revisions of MCP that are spoken, newest first. Only the first has no handshake.
pub(super) const VERSIONS: [&str; 4] = ["2026-07-28", "2025-11-25", "2025-06-18", "2025-03-26"];

const VERSION_HEADER: &str = "mcp-protocol-version";

/// JSON-RPC's error codes, and MCP's.
pub(super) mod code {
    pub(crate) const PARSE_ERROR: i32 = -32700;
    pub(crate) const INVALID_REQUEST: i32 = -32600;
    pub(crate) const METHOD_NOT_FOUND: i32 = -32601;
    pub(crate) const INVALID_PARAMS: i32 = -32602;
    pub(crate) const INTERNAL_ERROR: i32 = -32603;
    pub(crate) const HEADER_MISMATCH: i32 = -32020;
    pub(crate) const UNSUPPORTED_VERSION: i32 = -32022;
}

/// A request or a notification.
pub(super) struct Message(Document<'static>);

impl Message {
    pub(super) fn parse(text: String) -> Result<Self, Fault> {
        // The message and its `params` lie around the arguments.
        let document = Document::parse(text.into(), json::MAX_DEPTH + 2).map_err(|error| {
            Fault::bad_request(code::PARSE_ERROR, format!("the body is not JSON: {error}"))
        })?;
        check(document.root()).map_err(|flaw| Fault::bad_request(code::INVALID_REQUEST, flaw))?;
        Ok(Self(document))
    }

    /// The JSON text of its id. A notification has none.
    pub(super) fn id(&self) -> Option<&str> {
        self.0.root().get("id").map(Node::text)
    }

    pub(super) fn method(&self) -> &str {
        self.0.root().get("method").and_then(Node::as_str).unwrap_or_default()
    }

    pub(super) fn parameter(&self, name: &str) -> Option<Node<'_>> {
        self.0.root().get("params")?.get(name)
    }

    /// A tool's arguments. Sending none is the same as sending `{}`.
    pub(super) fn into_arguments(self) -> Arguments {
        match self.parameter("arguments").filter(|it| it.kind() != Kind::Null).map(Node::index) {
            Some(index) => Arguments::Parsed(self.0, index),
            None => Arguments::Text("{}".into()),
        }
    }

    fn meta(&self, key: &str) -> Option<Node<'_>> {
        self.parameter("_meta")?.get(key)
    }

    fn version(&self) -> Option<&str> {
        self.meta("io.modelcontextprotocol/protocolVersion")?.as_str()
    }

    pub(super) fn replier(&self, headers: &HeaderMap, server_info: Value) -> Replier {
        let is_stateless = headers.get(VERSION_HEADER).is_some_and(|it| it == VERSIONS[0]);
        Replier { id: self.id().map(str::to_owned), is_stateless, server_info }
    }

    /// A proxy may decide by the headers that repeat the message, so they must say what it says.
    pub(super) fn check_headers(&self, headers: &HeaderMap) -> Result<(), Fault> {
        let header = |name| headers.get(name).map(|it| it.to_str().unwrap_or_default());
        let version = header(VERSION_HEADER).or(self.version());
        // In the handshake, a client names the version that it would like.
        if let Some(version) = version.filter(|it| !VERSIONS.contains(it))
            && self.method() != "initialize"
        {
            let data = json!({ "supported": VERSIONS, "requested": shorten(version) });
            let fault =
                Fault::bad_request(code::UNSUPPORTED_VERSION, "unsupported protocol version");
            return Err(Fault { data: Some(data), ..fault });
        }
        let is_stateless = version == Some(VERSIONS[0]);
        let capabilities = self.meta("io.modelcontextprotocol/clientCapabilities");
        if is_stateless && (self.version().is_none() || capabilities.is_none()) {
            let message = "`_meta` must have the client's protocol version and capabilities";
            return Err(Fault::bad_request(code::INVALID_PARAMS, message));
        }
        let tool = self.parameter("name").filter(|_| self.method() == "tools/call");
        for (name, stated) in [
            (VERSION_HEADER, self.version()),
            ("mcp-method", Some(self.method())),
            ("mcp-name", tool.and_then(Node::as_str)),
        ] {
            let Some(stated) = stated else { continue };
            if header(name).map_or(is_stateless, |given| decode(given) != stated.as_bytes()) {
                let message = format!("the header `{name}` and the message must agree");
                return Err(Fault::bad_request(code::HEADER_MISMATCH, message));
            }
        }
        Ok(())
    }
}

/// A value that is not plain ASCII travels as `=?base64?…?=`.
fn decode(header: &str) -> Vec<u8> {
    let encoded = header.strip_prefix("=?base64?").and_then(|rest| rest.strip_suffix("?="));
    encoded.and_then(|it| STANDARD.decode(it).ok()).unwrap_or_else(|| header.into())
}

fn check(message: Node<'_>) -> Result<(), String> {
    let [version, id, method, params] =
        envelope::members(message, ["jsonrpc", "id", "method", "params"])?;
    version.filter(|it| it.is("2.0")).ok_or("`jsonrpc` must be \"2.0\"")?;
    method.and_then(Node::as_str).ok_or("`method` must be a string")?;
    if id.is_some_and(|id| id.as_str().is_none() && id.as_integer().is_none()) {
        return Err("`id` must be a string or an integer".into());
    }
    let params = params.map(|params| envelope::members(params, ["name", "arguments", "_meta"]));
    params.transpose().map(drop).map_err(|flaw| format!("`params`: {flaw}"))
}

/// A failure of the protocol. A method's own failure is a result.
pub(super) struct Fault {
    status: StatusCode,
    code: i32,
    message: String,
    data: Option<Value>,
}

impl Fault {
    pub(super) fn new(status: StatusCode, code: i32, message: impl Into<String>) -> Self {
        Self { status, code, message: message.into(), data: None }
    }

    pub(super) fn of_http((status, message): Refusal) -> Self {
        Self::new(status, code::INVALID_REQUEST, message)
    }

    fn bad_request(code: i32, message: impl Into<String>) -> Self {
        Self::new(StatusCode::BAD_REQUEST, code, message)
    }
}

/// Writes the reply to one request.
#[derive(Default)]
pub(super) struct Replier {
    /// JSON text, which goes back as it came.
    id: Option<String>,
    /// Whether the request is of the revision with no handshake.
    pub(super) is_stateless: bool,
    server_info: Value,
}

impl Replier {
    pub(super) fn result(&self, mut result: Value) -> Response {
        if self.is_stateless {
            result["resultType"] = "complete".into();
            result["_meta"] = json!({ "io.modelcontextprotocol/serverInfo": self.server_info });
        }
        self.write("result", &result)
    }

    /// A result that says how it may be cached: it depends on the caller, and on what is mounted now.
    pub(super) fn cacheable(&self, mut result: Value) -> Response {
        if self.is_stateless {
            (result["ttlMs"], result["cacheScope"]) = (0.into(), "private".into());
        }
        self.result(result)
    }

    pub(super) fn fault(&self, Fault { status, code, message, data }: Fault) -> Response {
        let mut error = json!({ "code": code, "message": message });
        if let Some(data) = data {
            error["data"] = data;
        }
        let mut response = self.write("error", &error);
        *response.status_mut() = status;
        if status == StatusCode::METHOD_NOT_ALLOWED {
            response.headers_mut().insert(header::ALLOW, HeaderValue::from_static("POST"));
        }
        response
    }

    fn write(&self, key: &str, value: &Value) -> Response {
        let id = self.id.as_ref().map(|id| format!(r#""id":{id},"#)).unwrap_or_default();
        response::json(format!(r#"{{"jsonrpc":"2.0",{id}"{key}":{value}}}"#).into_bytes())
    }
}
