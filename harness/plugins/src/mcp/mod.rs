//! Offers the tools of MCP servers, which speak on stdio or over HTTP.
//!
//! A row, an editor or a file names a [`Server`]. A `Runner` keeps a `Connection` to it,
//! and fills its `Offer`, which `steps` gives to the agents of one context or of several.

mod cache;
mod client;
mod config;
mod connection;
mod files;
mod http;
mod line;
mod listed;
mod message;
mod offer;
mod phase;
mod pictures;
mod pipes;
mod restart;
mod result;
mod schema;
mod secrets;
mod sent;
mod steps;
mod tool;

use anyhow::Context as _;
use cordis::{Context, Plugin};

pub use self::config::{NO_SSE, Server};
pub use self::files::{Scope, ServerFile, list, user_commands, waits_for_trust};
use self::offer::Offer;
use self::restart::Runner;
pub use self::result::outside_text;

pub(crate) fn register(catalog: &mut cordis::Catalog) {
    catalog.add::<McpClient>().add::<files::McpFiles>();
    catalog.secret_key("url", http::shown_url).secret_key("env", |_| "(hidden)".into());
}

/// The `mcp-client` plugin.
struct McpClient;

impl Plugin for McpClient {
    const NAME: &'static str = "mcp-client";
    const ABOUT: &'static str = "Offers the tools of one MCP server, on stdio or over HTTP.";
    type Config = Server;

    fn check(server: &Server) -> anyhow::Result<()> {
        server.check()
    }

    async fn mount(ctx: Context, server: Server) -> anyhow::Result<()> {
        if !server.fail_on_startup_error {
            server.attach(&ctx);
            return Ok(());
        }
        let name = format!("the MCP server {}", server.server_name);
        let (runner, offer) = (Runner::new(&ctx), Offer::new(server));
        let connection = runner.open(&offer, offer.server.startup_limit()).await.context(name)?;
        steps::offer_in(&ctx, &offer);
        ctx.spawn(runner.keep_alive(offer, connection));
        Ok(())
    }
}

impl Server {
    /// Starts the server in the background. Its tools are offered in `ctx` while both last.
    pub fn attach(self, ctx: &Context) {
        let (runner, offer) = (Runner::new(ctx), Offer::new(self));
        steps::offer_in(ctx, &offer);
        ctx.spawn(runner.run(offer.clone()));
        ctx.effect(move || offer.warn_if_silent());
    }
}
