//! The `api-health` plugin: what a load balancer needs of a host.

use std::sync::Arc;
use std::time::Duration;

use axum::http::{StatusCode, header};
use axum::response::{IntoResponse, Response};
use cordis::{Context, Need, Plugin};
use harness_kernel::hosting::Agents;
use schemars::JsonSchema;
use serde::{Deserialize, Serialize};

use crate::Drain;
use crate::webserver::{Route, WebServer};

/// With the shutdown that follows, it fits the 30 s that supervisors often allow.
const SHARED_DRAIN_MS: u64 = 24_000;

pub(crate) struct Health;

#[derive(Clone, Default, Deserialize, Serialize, JsonSchema)]
#[serde(default, rename_all = "camelCase")]
pub(crate) struct Config {
    /// How long turns may go on after SIGTERM; by default 24 s on PostgreSQL, and else not at all.
    drain_ms: Option<u64>,
    /// The least time to stay up after SIGTERM, for a balancer to see /healthz fail.
    linger_ms: u64,
}

impl Plugin for Health {
    const NAME: &'static str = "api-health";
    const ABOUT: &'static str = "Serves /healthz, and lets turns finish after SIGTERM.";
    type Config = Config;

    fn inject() -> Vec<Need> {
        vec![Need::of::<WebServer>(), Need::of::<Agents>()]
    }

    async fn mount(ctx: Context, config: Config) -> anyhow::Result<()> {
        let agents = ctx.require::<Agents>()?;
        let (server, probed) = (ctx.require::<WebServer>()?, agents.clone());
        // Balancers probe by address and with no token, so this route checks neither.
        server.route(&ctx, Route::Exact("/healthz".into()), move |_| {
            std::future::ready(health(&probed))
        })?;
        ctx.wrap(move |request: Drain, next| {
            let draining = drain(server.clone(), agents.clone(), config.clone());
            async move {
                tokio::join!(draining, next.run(request));
            }
        });
        Ok(())
    }
}

fn health(agents: &Agents) -> Response {
    let answer = if agents.store().is_reachable() && !agents.is_draining() {
        (StatusCode::OK, "ok\n")
    } else {
        (StatusCode::SERVICE_UNAVAILABLE, "unavailable\n")
    };
    ([(header::CACHE_CONTROL, "no-store")], answer).into_response()
}

async fn drain(
    server: Arc<WebServer>,
    agents: Arc<Agents>,
    Config { drain_ms, linger_ms }: Config,
) {
    let is_shared = agents.store().mailbox().is_some();
    let grace = drain_ms.unwrap_or(if is_shared { SHARED_DRAIN_MS } else { 0 });
    let grace = Duration::from_millis(grace);
    let (deadline, linger) =
        (tokio::time::sleep(grace), tokio::time::sleep(Duration::from_millis(linger_ms)));
    tokio::join!(agents.drain(grace), linger);
    // Callers may be waiting for turns on other hosts.
    tokio::select! {
        () = server.finish() => {}
        () = deadline => {}
    }
}
