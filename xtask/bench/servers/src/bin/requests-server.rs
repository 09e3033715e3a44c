//! Takes the kinds of argument that could cost more than their size, on one thread.

use std::collections::{BTreeMap, BTreeSet};
use std::error::Error;
use std::net::IpAddr;
use std::sync::Arc;

/// Its variants differ only after a part that holds them again.
#[typert::wire]
struct Node {
    children: Vec<Node>,
    #[serde(flatten)]
    load: Load,
}

#[typert::wire]
#[serde(untagged)]
enum Load {
    Count { value: u8 },
    Name { value: Handle },
}

#[typert::wire]
#[derive(Clone)]
#[serde(try_from = "String", into = "String")]
struct Handle(String);

impl TryFrom<String> for Handle {
    type Error = &'static str;

    fn try_from(text: String) -> Result<Self, Self::Error> {
        text.starts_with('@').then_some(Self(text)).ok_or("a handle starts with @")
    }
}

impl From<Handle> for String {
    fn from(handle: Handle) -> Self {
        handle.0
    }
}

/// serde copies all that is below each level.
#[typert::wire]
#[serde(untagged)]
enum Tree {
    Leaf(u8),
    List(Vec<Tree>),
}

struct Sink;

#[typert::service("sink")]
impl Sink {
    #[remote]
    fn numbers(&self, _value: Vec<u8>) {}

    #[remote]
    fn keys(&self, _value: BTreeMap<String, u8>) {}

    #[remote]
    fn hosts(&self, _value: BTreeSet<IpAddr>) {}

    #[remote]
    fn nodes(&self, _value: Vec<Node>) {}

    #[remote]
    fn tree(&self, _value: Tree) {}
}

#[tokio::main(flavor = "current_thread")]
async fn main() -> Result<(), Box<dyn Error>> {
    let gateway = typert::Gateway::new();
    gateway.mount(Arc::new(Sink))?.keep();
    let listener = tokio::net::TcpListener::bind("127.0.0.1:0").await?;
    println!("http://{}", listener.local_addr()?);
    Ok(axum::serve(listener, typert::http::router(gateway)).await?)
}
