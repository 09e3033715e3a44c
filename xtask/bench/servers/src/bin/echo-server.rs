//! `echo-server typert|intercepted|axum|jsonrpsee` echoes an order, on one thread.
//!
//! `intercepted` is Typert with three empty interceptors.

use std::error::Error;
use std::sync::Arc;

use axum::routing::post;
use axum::{Json, Router};

#[typert::wire]
#[derive(Clone)]
#[serde(rename_all = "camelCase")]
struct Order {
    order_id: u32,
    customer: String,
    status: Status,
    note: Option<String>,
    items: Vec<Item>,
}

#[typert::wire]
#[derive(Clone)]
#[serde(rename_all = "lowercase")]
enum Status {
    Open,
    Paid,
}

#[typert::wire]
#[derive(Clone)]
struct Item {
    sku: String,
    quantity: u16,
    price: f64,
    gift: bool,
}

struct Orders;

#[typert::service("orders")]
impl Orders {
    #[remote]
    fn echo(&self, order: Order) -> Order {
        order
    }
}

#[tokio::main(flavor = "current_thread")]
async fn main() -> Result<(), Box<dyn Error>> {
    let app = match std::env::args().nth(1).as_deref() {
        Some("typert") => typert_router(0)?,
        Some("intercepted") => typert_router(3)?,
        Some("axum") => Router::new().route("/api/orders/echo", post(async |it: Json<Order>| it)),
        Some("jsonrpsee") => return serve_jsonrpsee().await,
        _ => return Err("name a server: typert, intercepted, axum or jsonrpsee".into()),
    };
    let listener = tokio::net::TcpListener::bind("127.0.0.1:0").await?;
    println!("http://{}", listener.local_addr()?);
    Ok(axum::serve(listener, app).await?)
}

fn typert_router(interceptors: usize) -> Result<Router, Box<dyn Error>> {
    let gateway = typert::Gateway::new();
    for _ in 0..interceptors {
        gateway.intercept(|call, next| async move { next.run(call).await });
    }
    gateway.mount(Arc::new(Orders))?.keep();
    Ok(typert::http::router(gateway))
}

async fn serve_jsonrpsee() -> Result<(), Box<dyn Error>> {
    let mut module = jsonrpsee::RpcModule::new(());
    module.register_method("echo", |params, _, _| params.one::<Order>())?;
    let server = jsonrpsee::server::Server::builder().build("127.0.0.1:0").await?;
    println!("http://{}", server.local_addr()?);
    server.start(module).stopped().await;
    Ok(())
}
