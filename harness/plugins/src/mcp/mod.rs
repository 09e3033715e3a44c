//! Offers the tools of an MCP server that speaks on stdio.

mod client;
mod config;
mod connection;
mod line;
mod message;
mod offer;
mod pipes;
mod restart;
mod result;
mod schema;
mod sent;
mod tool;

use std::sync::Arc;

use anyhow::{Context as _, ensure};
use cordis::{Context, Next, Plugin};
use harness_kernel::agent::PreStep;
use tokio::time::{Instant, timeout, timeout_at};
use tokio_util::sync::CancellationToken;

pub use self::config::Server;
use self::restart::Running;
pub use self::result::outside_text;

/// The `mcp-client` plugin.
pub(crate) struct McpClient;

impl Plugin for McpClient {
    const NAME: &'static str = "mcp-client";
    const ABOUT: &'static str = "Starts an MCP server on stdio, and offers its tools.";
    type Config = Server;

    fn check(server: &Server) -> anyhow::Result<()> {
        ensure!(!server.server_name.is_empty(), "serverName is empty");
        Ok(())
    }

    async fn mount(ctx: Context, server: Server) -> anyhow::Result<()> {
        if !server.fail_on_startup_error {
            server.attach(&ctx);
            return Ok(());
        }
        let name = format!("the MCP server {}", server.server_name);
        let started = timeout(server.startup_limit(), Running::start(ctx.clone(), server)).await;
        let running = started.context("it did not answer in time").flatten().context(name)?;
        ctx.spawn(running.keep_alive());
        Ok(())
    }
}

impl Server {
    /// Starts the server in the background. Its tools are offered in `ctx` while both last.
    pub fn attach(self, ctx: &Context) {
        let name = Arc::<str>::from(&*self.server_name);
        let (settled, deadline) = (CancellationToken::new(), Instant::now() + self.startup_limit());
        let starting = settled.clone().drop_guard();
        let (owner, server_name) = (ctx.clone(), Arc::clone(&name));
        ctx.wrap(move |step: PreStep, next: Next<PreStep>| {
            let (settled, name) = (settled.clone(), Arc::clone(&name));
            async move {
                if timeout_at(deadline, settled.cancelled()).await.is_err() {
                    tracing::warn!(
                        "the MCP server {name} has not answered; going on without its tools"
                    );
                    settled.cancel();
                }
                next.run(step).await
            }
        });
        ctx.spawn(async move {
            match Running::start(owner, self).await {
                Ok(running) => {
                    drop(starting);
                    running.keep_alive().await;
                }
                Err(error) => {
                    tracing::warn!("the MCP server {server_name} did not start: {error:#}");
                }
            }
        });
    }
}
