//! Keeps a server running: one that ends is started again, a bounded number of times.

use std::sync::Arc;
use std::time::Duration;

use anyhow::{Context as _, anyhow, ensure};
use cordis::Context;
use serde_json::{Value, json};
use tokio::time::{Instant, sleep, timeout};
use tokio_util::task::TaskTracker;

use super::cache;
use super::config::GRACE;
use super::connection::Connection;
use super::offer::Offer;
use super::phase::Phase;
use super::result::for_warning;
use crate::trust::Review;

/// How long an unmount waits while servers on HTTP are told that their sessions are over.
const CLOSE_LIMIT: Duration = Duration::from_secs(1);

/// Runs servers for a plugin.
#[derive(Clone)]
pub(super) struct Runner {
    pub(super) ctx: Context,
    /// The connections over HTTP that have not closed.
    open: TaskTracker,
}

impl Runner {
    pub(super) fn new(ctx: &Context) -> Self {
        let open = TaskTracker::new();
        let closing = open.clone();
        closing.close();
        ctx.effect_async(async move { drop(timeout(CLOSE_LIMIT, closing.wait()).await) });
        Self { ctx: ctx.clone(), open }
    }

    /// Offers the remembered tools at once. The future ends when the server is given up, and
    /// dropping it ends the server.
    pub(super) fn run(self, offer: Arc<Offer>) -> impl Future<Output = ()> {
        let remembered = cache::load(&offer.server);
        offer.set_tools(remembered.clone());
        self.serve(offer, remembered)
    }

    async fn serve(self, offer: Arc<Offer>, remembered: Vec<Value>) {
        // There is one attempt: a server that has never run most likely has a wrong config.
        match self.start(&offer, &remembered).await {
            Ok(connection) => self.keep_alive(offer, connection).await,
            Err(error) => {
                let cause = explain(&offer, &error);
                tracing::warn!(
                    "the MCP server {} did not start: {cause}",
                    offer.server.server_name
                );
                offer.give_up(cause);
            }
        }
    }

    async fn start(&self, offer: &Offer, remembered: &[Value]) -> anyhow::Result<Connection> {
        let (connection, tools) = Connection::open(&self.ctx, &offer.server, &self.open).await?;
        let is_slow = offer.started.elapsed() > GRACE || !remembered.is_empty();
        // Its entries are kept as they came, and so must hold no secret.
        let has_secret = offer.secrets.finds_secret(json!(tools).to_string().as_bytes());
        if is_slow && tools != remembered && !has_secret {
            cache::save(&offer.server, &tools).await;
        }
        connect(offer, &connection, tools);
        Ok(connection)
    }

    /// One attempt within `limit`. The error holds no secret.
    pub(super) async fn open(&self, offer: &Offer, limit: Duration) -> anyhow::Result<Connection> {
        let opened = timeout(limit, Connection::open(&self.ctx, &offer.server, &self.open)).await;
        let opened = opened.context("it did not answer in time").flatten();
        let (connection, tools) = opened.map_err(|error| anyhow!(explain(offer, &error)))?;
        connect(offer, &connection, tools);
        Ok(connection)
    }

    pub(super) async fn keep_alive(self, offer: Arc<Offer>, mut connection: Connection) {
        let server = &offer.server;
        let (name, policy) = (&server.server_name, server.reconnect);
        let start_limit = server.startup_limit().max(server.call_limit());
        let mut delays = policy.delays();
        let cause = 'serving: loop {
            let started = Instant::now();
            let mut cause = connection.serve(|tools| offer.set_tools(tools)).await.to_string();
            if policy.has_recovered(started.elapsed()) {
                delays = policy.delays();
            }
            connection = loop {
                let Some(delay) = delays.next() else { break 'serving cause };
                tracing::warn!("starting the MCP server {name} again in {delay:?}: {cause}");
                offer.phase.send_replace(Phase::Restarting(cause));
                sleep(delay).await;
                if let Err(error) = self.check_trust(&offer).await {
                    break 'serving error.to_string();
                }
                match self.open(&offer, start_limit).await {
                    Ok(connection) => break connection,
                    Err(error) => cause = error.to_string(),
                }
            };
        };
        tracing::warn!("the tools of the MCP server {name} are gone: {cause}");
        offer.give_up(cause);
    }

    /// A new process reads its script anew, and the agent may have edited that.
    async fn check_trust(&self, offer: &Offer) -> anyhow::Result<()> {
        let Some(gate) = &offer.server.gate else { return Ok(()) };
        ensure!(
            offer.server.is_allowed_by(&Review::of(&self.ctx, &gate.cwd).await),
            "the project has changed since it was trusted; see `harness trust`"
        );
        Ok(())
    }
}

/// Takes on a new connection, and lets the calls through that wait for one.
fn connect(offer: &Offer, connection: &Connection, tools: Vec<Value>) {
    offer.set_tools(tools);
    offer.set_instructions(connection.instructions());
    offer.phase.send_replace(Phase::Connected(connection.link()));
}

fn explain(offer: &Offer, error: &anyhow::Error) -> String {
    for_warning(format!("{error:#}"), &offer.secrets)
}
