//! A service that echoes any type, a real server, and a bare HTTP client.

use std::marker::PhantomData;
use std::net::SocketAddr;
use std::sync::Arc;

use serde::de::DeserializeOwned;
use serde_json::{Value, json};
use tokio::io::{AsyncReadExt, AsyncWriteExt};
use typert::{CallError, Caller, Contract, Gateway, Service, Wire};

pub(crate) struct Echo<T>(PhantomData<fn() -> T>);

#[typert::service("t")]
impl<T: Wire + DeserializeOwned + Send> Echo<T> {
    pub(crate) fn new() -> Self {
        Self(PhantomData)
    }

    #[remote]
    fn echo(&self, value: T) -> (T,) {
        (value,)
    }
}

pub(crate) fn gateway_of<S: Service>(service: S) -> Gateway {
    let gateway = Gateway::new();
    gateway.mount(Arc::new(service)).unwrap().keep();
    gateway
}

pub(crate) async fn call(
    gateway: &Gateway,
    endpoint: &str,
    args: Value,
) -> Result<Value, CallError> {
    gateway.call(endpoint, args, Caller::default()).await
}

/// The code that a call fails with.
pub(crate) async fn code(gateway: &Gateway, endpoint: &str, args: Value) -> String {
    call(gateway, endpoint, args).await.unwrap_err().code.into()
}

/// A file of the client that is generated for `S`.
pub(crate) fn generated<S: Service>(file: &str) -> String {
    let folder = tempfile::tempdir().unwrap();
    typert::codegen::write(&Contract::new().service::<S>(), folder.path()).unwrap();
    std::fs::read_to_string(folder.path().join(file)).unwrap()
}

/// A type as the gateway, `contract.json` and TypeScript see it.
pub(crate) struct Projected {
    gateway: Gateway,
    args: jsonschema::Validator,
    result: jsonschema::Validator,
    typescript: String,
    runtime: tokio::runtime::Runtime,
}

pub(crate) fn project<T: Wire + DeserializeOwned + Send>() -> Projected {
    let contract: Value = serde_json::from_str(&generated::<Echo<T>>("contract.json")).unwrap();
    let validator = |part: &str| {
        let mut schema = contract["methods"]["t/echo"][part].clone();
        schema["$defs"] = contract["$defs"].clone();
        jsonschema::draft202012::options().should_validate_formats(true).build(&schema).unwrap()
    };
    let files = ["types.ts", "services/t/Echo.api.ts"].map(generated::<Echo<T>>);
    Projected {
        gateway: gateway_of(Echo::<T>::new()),
        args: validator("args"),
        result: validator("result"),
        typescript: files.concat().split_whitespace().collect::<Vec<_>>().join(" "),
        runtime: tokio::runtime::Builder::new_current_thread().build().unwrap(),
    }
}

impl Projected {
    pub(crate) fn echo(&self, value: &Value) -> Result<Value, CallError> {
        let reply =
            self.runtime.block_on(call(&self.gateway, "t/echo", json!({ "value": value })))?;
        assert!(self.result.is_valid(&reply), "the result schema refuses {reply}");
        Ok(reply[0].clone())
    }

    pub(crate) fn schema_accepts(&self, value: &Value) -> bool {
        self.args.is_valid(&json!({ "value": value }))
    }

    #[track_caller]
    pub(crate) fn keeps(&self, value: Value) -> &Self {
        self.turns(value.clone(), value)
    }

    #[track_caller]
    pub(crate) fn turns(&self, value: Value, into: Value) -> &Self {
        assert!(self.schema_accepts(&value), "the schema refuses {value}");
        assert_eq!(self.echo(&value), Ok(into));
        self
    }

    #[track_caller]
    pub(crate) fn refuses(&self, value: Value, message: &str) -> &Self {
        assert!(!self.schema_accepts(&value), "the schema accepts {value}");
        self.fails_on(value, message)
    }

    /// For what only serde can see.
    #[track_caller]
    pub(crate) fn fails_on(&self, value: Value, message: &str) -> &Self {
        let error = self.echo(&value).unwrap_err();
        assert_eq!(error.code, "input-invalid");
        assert!(error.message.starts_with(message), "{}", error.message);
        self
    }

    #[track_caller]
    pub(crate) fn declares(&self, typescript: &str) -> &Self {
        assert!(self.typescript.contains(typescript), "{}", self.typescript);
        self
    }
}

/// Serves on a free port until the test's runtime ends.
pub(crate) async fn serve(router: axum::Router) -> SocketAddr {
    let listener = tokio::net::TcpListener::bind("127.0.0.1:0").await.unwrap();
    let address = listener.local_addr().unwrap();
    tokio::spawn(async { axum::serve(listener, router).await });
    address
}

/// Sends `head` (a request line and headers) and `body`. Returns the reply's status and body.
pub(crate) async fn exchange(address: SocketAddr, head: &str, body: &[u8]) -> (u16, String) {
    let mut socket = tokio::net::TcpStream::connect(address).await.unwrap();
    let head = format!("{head}\r\nhost: {address}\r\nconnection: close\r\n\r\n");
    socket.write_all(&[head.as_bytes(), body].concat()).await.unwrap();
    let mut reply = String::new();
    socket.read_to_string(&mut reply).await.unwrap();
    (reply[9..12].parse().unwrap(), reply.split_once("\r\n\r\n").unwrap().1.to_owned())
}

pub(crate) fn post_head(path: &str, length: usize) -> String {
    format!("POST {path} HTTP/1.1\r\ncontent-type: application/json\r\ncontent-length: {length}")
}

pub(crate) async fn post(address: SocketAddr, path: &str, body: &str) -> (u16, String) {
    exchange(address, &post_head(path, body.len()), body.as_bytes()).await
}

pub(crate) fn envelope(endpoint: &str, args: &str) -> String {
    format!(
        r#"{{"type":"client-request","rpcId":"1","method":"{endpoint}","payload":{{"args":{args}}}}}"#
    )
}

/// Serves `t/echo` for strings, with the options as `change` leaves them.
pub(crate) async fn echo_server(change: impl FnOnce(&mut typert::http::Options)) -> SocketAddr {
    let mut options = typert::http::Options::default();
    change(&mut options);
    serve(typert::http::router_with(gateway_of(Echo::<String>::new()), options)).await
}
