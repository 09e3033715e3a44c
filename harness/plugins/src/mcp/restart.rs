//! Keeps a server running: one that ends is started again, a bounded number of times.

use anyhow::Context as _;
use cordis::Context;
use tokio::time::{Instant, sleep, timeout};

use super::Server;
use super::connection::Connection;
use super::offer::Offer;

/// A server that has started. Dropping it ends the server and withdraws its tools.
pub(super) struct Running {
    ctx: Context,
    server: Server,
    connection: Connection,
    offer: Offer,
}

impl Running {
    /// Makes one attempt: a server that has never run most likely has a wrong config.
    pub(super) async fn start(ctx: Context, server: Server) -> anyhow::Result<Self> {
        let (connection, tools) = Connection::open(&ctx, &server).await?;
        let mut offer = Offer::new(ctx.clone(), connection.link());
        offer.connect(&server, &connection, tools);
        Ok(Self { ctx, server, connection, offer })
    }

    /// Returns when the attempts have run out.
    pub(super) async fn keep_alive(self) {
        let Self { ctx, server, mut connection, mut offer } = self;
        let (name, policy) = (&server.server_name, server.reconnect);
        let start_limit = server.startup_limit().max(server.call_limit());
        let mut delays = policy.delays();
        loop {
            let started = Instant::now();
            let mut cause = connection.serve(|tools| offer.set_tools(&server, tools)).await;
            if policy.has_recovered(started.elapsed()) {
                delays = policy.delays();
            }
            connection = loop {
                let Some(delay) = delays.next() else {
                    tracing::warn!("the tools of the MCP server {name} are gone: {cause:#}");
                    return;
                };
                tracing::warn!("starting the MCP server {name} again in {delay:?}: {cause:#}");
                sleep(delay).await;
                let opened = timeout(start_limit, Connection::open(&ctx, &server)).await;
                match opened.context("it did not answer in time").flatten() {
                    Ok((connection, tools)) => {
                        offer.connect(&server, &connection, tools);
                        break connection;
                    }
                    Err(error) => cause = error,
                }
            };
        }
    }
}
