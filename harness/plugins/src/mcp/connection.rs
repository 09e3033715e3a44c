//! One process of a server, and the protocol with it in whichever revision it speaks.

use std::convert::Infallible;
use std::path::PathBuf;
use std::time::Duration;

use anyhow::{Context as _, anyhow, bail, ensure};
use cordis::Context;
use rmcp::model::{
    ClientCapabilities, ClientConfig, Implementation, ListToolsRequest, PaginatedRequestParams,
    ProtocolVersion, SubscriptionFilter,
};
use rmcp::service::{
    ClientInitializeError, ClientLifecycleMode, ClientServiceExt, NotificationContext,
    RunningService,
};
use rmcp::{ClientHandler, Peer, RoleClient, ServiceError, ServiceExt};
use serde_json::{Value, json};
use tokio::sync::Notify;
use tokio::time::{sleep, timeout};
use tokio_util::sync::CancellationToken;

use super::Server;
use super::pipes::Pipes;
use super::result::cut;
use super::sent::Sent;
use crate::supervisor::{Input, Launch, Supervised};

pub(super) const MAX_TOOLS: usize = 256;
const MAX_PAGES: usize = 64;
pub(super) const MAX_ERROR_BYTES: usize = 8 << 10;

/// How long a server gets to leave after its input has closed, and again after SIGTERM.
const GRACE: Duration = Duration::from_secs(1);

/// The least time between two lists. Some servers announce a change each time they are asked.
const LIST_PAUSE: Duration = Duration::from_millis(250);

/// The way to one process of a server.
#[derive(Clone)]
pub(super) struct Link {
    pub(super) peer: Peer<RoleClient>,
    /// Fires when the process has ended, or can no longer be talked to.
    pub(super) lost: CancellationToken,
}

impl Link {
    pub(super) fn is_lost(&self) -> bool {
        self.lost.is_cancelled()
    }
}

/// Dropping it ends the process.
pub(super) struct Connection {
    process: Supervised,
    client: Client,
}

struct Client {
    service: RunningService<RoleClient, Listener>,
    server_name: String,
    list_limit: Duration,
    lost: CancellationToken,
}

impl Connection {
    /// Starts the server, and gives its list of tools too.
    pub(super) async fn open(ctx: &Context, server: &Server) -> anyhow::Result<(Self, Vec<Value>)> {
        let (mut process, pipes) = spawn(ctx, server).await?;
        let lost = pipes.lost.clone();
        let greeted = async {
            let service = handshake(&pipes).await?;
            let Pipes { server_name, lost, .. } = pipes;
            let client = Client { service, server_name, list_limit: server.call_limit(), lost };
            let tools = client.list_tools().await?;
            anyhow::Ok((client, tools))
        };
        let error = tokio::select! {
            greeted = greeted => match greeted {
                Ok((client, tools)) => return Ok((Self { process, client }, tools)),
                Err(error) => error,
            },
            // Something that it started may hold its output open.
            exit = process.exit() => bail!("it ended ({exit})"),
        };
        let cannot_send = matches!(
            error.downcast_ref::<ClientInitializeError>(),
            Some(ClientInitializeError::TransportError { .. })
        );
        // How it ended says more than that its pipes have closed.
        Err(if cannot_send || lost.is_cancelled() { ending(&mut process).await } else { error })
    }

    pub(super) fn link(&self) -> Link {
        Link { peer: self.client.service.peer().clone(), lost: self.client.lost.clone() }
    }

    /// What the server says about the use of its tools.
    pub(super) fn instructions(&self) -> Option<String> {
        self.client.service.peer_info()?.instructions.clone()
    }

    /// Passes on each new list of tools until the server ends, and then says how it did.
    pub(super) async fn serve(self, on_list: impl FnMut(Vec<Value>)) -> anyhow::Error {
        let Self { mut process, client } = self;
        let lost = client.lost.clone();
        tokio::select! {
            never = client.follow_tools(on_list) => match never {},
            never = client.subscribe() => match never {},
            () = lost.cancelled() => {}
            // Its last answer may still be in the pipe.
            _ = process.exit() => drop(timeout(GRACE, lost.cancelled()).await),
        }
        lost.cancel();
        drop(client);
        let cause = ending(&mut process).await;
        // What is left of it could hold a lock or a port that the next process needs.
        process.stop().await;
        cause
    }
}

async fn spawn(ctx: &Context, server: &Server) -> anyhow::Result<(Supervised, Pipes)> {
    let cwd = PathBuf::from(".").join(&server.cwd);
    ensure!(cwd.is_dir(), "its cwd, {}, is not a folder", server.cwd.display());
    let mut environment = crate::sandbox::environment(ctx);
    server.env.iter().for_each(|(name, value)| environment.set(name, value));
    let launch = Launch {
        program: server.command.clone(),
        args: server.args.clone(),
        cwd,
        env: environment.variables.into_iter().collect(),
        input: Input::Pipe,
        offline: false,
        grace: GRACE,
    };
    let (process, input, output) = Supervised::spawn_server(&launch).await?;
    let (server_name, lost) = (server.server_name.clone(), CancellationToken::new());
    Ok((process, Pipes { server_name, input, output, sent: Sent::default(), lost }))
}

/// Tries `initialize` first, and revision 2026-07-28 if that is refused.
///
/// The specification suggests the other order. But an old server may ignore or die of a first
/// request that it does not know, while a new one must answer `initialize`, if only with an error.
async fn handshake(pipes: &Pipes) -> anyhow::Result<RunningService<RoleClient, Listener>> {
    let refusal = match Listener::default().serve(pipes.transport()?).await {
        Err(ClientInitializeError::JsonRpcError(refusal)) => refusal.message.into_owned(),
        other => return Ok(other?),
    };
    let preferred_versions = vec![ProtocolVersion::V_2026_07_28];
    let discover = ClientLifecycleMode::Discover { preferred_versions };
    Listener::default().serve_with_lifecycle(pipes.transport()?, discover).await.map_err(|error| {
        let causes = format!("it refused initialize ({refusal}) and server/discover ({error})");
        anyhow!(cut(causes, MAX_ERROR_BYTES))
    })
}

/// Why a server can no longer be talked to.
async fn ending(process: &mut Supervised) -> anyhow::Error {
    match timeout(GRACE, process.exit()).await {
        Ok(exit) => anyhow!("it ended ({exit})"),
        Err(_) => anyhow!("it closed its stdin or stdout"),
    }
}

impl Client {
    /// Stops at the page that passes [`MAX_TOOLS`]. Entries stay plain JSON, since the library
    /// refuses a whole list for one bad tool.
    async fn list_tools(&self) -> anyhow::Result<Vec<Value>> {
        let pages = async {
            let (mut tools, mut cursor) = (Vec::new(), None);
            for _ in 0..MAX_PAGES {
                let params = PaginatedRequestParams::default().with_cursor(cursor.clone());
                let page = self.service.send_request(ListToolsRequest::with_param(params).into());
                let page = json!(page.await.map_err(|error| anyhow!(explain(error)))?);
                let entries = page["tools"].as_array().context("its answer has no `tools`")?;
                tools.extend_from_slice(entries);
                let next = page["nextCursor"].as_str().filter(|next| !next.is_empty());
                if next.is_none() || next == cursor.as_deref() || tools.len() > MAX_TOOLS {
                    return Ok(tools);
                }
                cursor = next.map(String::from);
            }
            bail!("the list has over {MAX_PAGES} pages")
        };
        let listed = timeout(self.list_limit, pages).await.context("no answer in time").flatten();
        listed.context("it did not list its tools")
    }

    async fn follow_tools(&self, mut on_list: impl FnMut(Vec<Value>)) -> Infallible {
        loop {
            self.service.service().tools_changed.notified().await;
            match self.list_tools().await {
                Ok(tools) => on_list(tools),
                Err(_) if self.lost.is_cancelled() => {}
                Err(error) => tracing::warn!(
                    "the MCP server {} keeps its earlier tools: {error:#}",
                    self.server_name
                ),
            }
            sleep(LIST_PAUSE).await;
        }
    }

    /// Since 2026-07-28, a server announces changes only to a client that has asked for them.
    async fn subscribe(&self) -> Infallible {
        let must_ask = self.service.peer_info().is_some_and(|server| {
            !server.protocol_version.has_initialize()
                && server
                    .capabilities
                    .tools
                    .as_ref()
                    .is_some_and(|it| it.list_changed == Some(true))
        });
        if must_ask
            && let Err(error) = self.listen().await
            && !self.lost.is_cancelled()
        {
            let (name, cause) = (&self.server_name, explain(error));
            tracing::warn!("changes to the tools of the MCP server {name} go unnoticed: {cause}");
        }
        std::future::pending().await
    }

    async fn listen(&self) -> Result<Infallible, ServiceError> {
        let changed = &self.service.service().tools_changed;
        loop {
            let wanted = SubscriptionFilter::builder().tools_list_changed().build();
            let mut subscription = self.service.listen(wanted).await?;
            // The tools may have changed while nobody listened.
            changed.notify_one();
            while let Ok(Some(_)) = subscription.next().await {
                changed.notify_one();
            }
            sleep(GRACE).await;
        }
    }
}

/// Why a request failed, at a bounded length.
fn explain(error: ServiceError) -> String {
    cut(explain_in_full(error), MAX_ERROR_BYTES)
}

pub(super) fn explain_in_full(error: ServiceError) -> String {
    match error {
        // The library's own words advise a change to our code.
        ServiceError::ResponseTooLarge { max_line_length } => {
            format!("its answer passes {} MiB", max_line_length >> 20)
        }
        error => error.to_string(),
    }
}

#[derive(Default)]
struct Listener {
    tools_changed: Notify,
}

impl ClientHandler for Listener {
    fn get_info(&self) -> ClientConfig {
        let harness = Implementation::new("typert-harness", env!("CARGO_PKG_VERSION"));
        ClientConfig::new(ClientCapabilities::default(), harness)
            .with_protocol_version(ProtocolVersion::LATEST_WITH_INITIALIZE)
    }

    async fn on_tool_list_changed(&self, _: NotificationContext<RoleClient>) {
        self.tools_changed.notify_one();
    }
}
