//! Serves the page and its API on loopback, at the port in `PORT`, or 3000.

use tower_http::services::ServeDir;

#[tokio::main]
async fn main() -> Result<(), Box<dyn std::error::Error>> {
    // The causes of `internal` errors go to this log, and never to a client.
    tracing_subscriber::fmt().with_writer(std::io::stderr).init();

    let page = ServeDir::new(concat!(env!("CARGO_MANIFEST_DIR"), "/web/public"));
    let app = typert::http::router(board::gateway()?).fallback_service(page);

    let port = std::env::var("PORT").map_or(Ok(3000), |port| port.parse())?;
    let listener = tokio::net::TcpListener::bind(("127.0.0.1", port))
        .await
        .map_err(|error| format!("cannot listen on port {port} ({error}); set PORT to another"))?;
    println!("The board is at http://{}", listener.local_addr()?);
    Ok(axum::serve(listener, app).await?)
}
