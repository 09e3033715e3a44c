//! Serves the page, its API and its MCP tools on loopback, at the port in `PORT`, or 3000. The data is
//! in the file that `DATABASE` names, or `board.db` beside `Cargo.toml`. With `REFERENCE=1`, the API's
//! reference page is at `/api/reference`.

use std::path::PathBuf;

use board::Database;
use tower_http::services::ServeDir;

#[tokio::main]
async fn main() -> Result<(), Box<dyn std::error::Error>> {
    // The causes of `internal` errors go to this log, and never to a client.
    tracing_subscriber::fmt().with_writer(std::io::stderr).init();

    let default = concat!(env!("CARGO_MANIFEST_DIR"), "/board.db");
    let path = PathBuf::from(std::env::var_os("DATABASE").unwrap_or(default.into()));
    let database = Database::open(&path)
        .map_err(|error| format!("cannot open {} ({error}); check DATABASE", path.display()))?;

    let page = ServeDir::new(concat!(env!("CARGO_MANIFEST_DIR"), "/web/public"));
    let gateway = board::gateway(database)?;
    let tools = typert::mcp::router(gateway.clone());
    let mut app = typert::http::router(gateway).merge(tools).fallback_service(page);
    if std::env::var_os("REFERENCE").is_some_and(|it| it == "1") {
        let document = include_str!("../web/src/generated/openapi.json");
        app = app.merge(typert::reference::router(document)?);
    }

    let port = std::env::var("PORT").map_or(Ok(3000), |port| port.parse())?;
    let listener = tokio::net::TcpListener::bind(("127.0.0.1", port))
        .await
        .map_err(|error| format!("cannot listen on port {port} ({error}); set PORT to another"))?;
    println!("The board is at http://{}", listener.local_addr()?);
    Ok(axum::serve(listener, app).await?)
}
