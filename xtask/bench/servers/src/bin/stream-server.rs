//! `stream-server typert|axum|jsonrpsee` streams ticks and echoes one, on one thread.

use std::error::Error;
use std::sync::Arc;

use axum::response::sse::{Event, KeepAlive, Sse};
use axum::routing::post;
use axum::serve::ListenerExt;
use axum::{Json, Router};
use futures_util::{Stream, StreamExt, stream};

#[typert::wire]
#[derive(Clone)]
struct Tick {
    number: u32,
    text: String,
}

/// Gives `count` ticks and then waits. With `paced`, no two of them are ready together.
fn ticks(count: u32, paced: bool) -> impl Stream<Item = Tick> {
    let tick = move |number| async move {
        if paced {
            tokio::task::yield_now().await;
        }
        Tick { number, text: "a few words of a model's answer".into() }
    };
    stream::iter(1..=count).then(tick).chain(stream::pending())
}

struct Ticks;

#[typert::service("ticks")]
impl Ticks {
    #[remote]
    fn follow(&self, count: u32, paced: bool) -> typert::Stream<Tick> {
        typert::Stream::new(ticks(count, paced))
    }

    #[remote]
    fn echo(&self, tick: Tick) -> Tick {
        tick
    }
}

#[tokio::main(flavor = "current_thread")]
async fn main() -> Result<(), Box<dyn Error>> {
    let app = match std::env::args().nth(1).as_deref() {
        Some("typert") => {
            let gateway = typert::Gateway::new();
            gateway.mount(Arc::new(Ticks))?.keep();
            typert::http::router(gateway)
        }
        Some("axum") => {
            let follow = async |Json((count, paced)): Json<(u32, bool)>| {
                let events = ticks(count, paced).map(|tick| Event::default().json_data(tick));
                Sse::new(events).keep_alive(KeepAlive::default())
            };
            Router::new().route("/api/ticks/follow", post(follow))
        }
        Some("jsonrpsee") => {
            let mut module = jsonrpsee::RpcModule::new(());
            module.register_method("echo", |params, _, _| params.one::<Tick>())?;
            let server = jsonrpsee::server::Server::builder().build("127.0.0.1:0").await?;
            println!("http://{}", server.local_addr()?);
            server.start(module).stopped().await;
            return Ok(());
        }
        _ => return Err("name a server: typert, axum or jsonrpsee".into()),
    };
    let listener = tokio::net::TcpListener::bind("127.0.0.1:0").await?;
    println!("http://{}", listener.local_addr()?);
    // As jsonrpsee does by default.
    let listener = listener.tap_io(|socket| socket.set_nodelay(true).expect("a TCP socket"));
    Ok(axum::serve(listener, app).await?)
}
