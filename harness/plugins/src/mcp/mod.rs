//! Offers the tools of an MCP server that speaks on stdio.

mod tool;

use std::collections::BTreeMap;
use std::os::fd::OwnedFd;
use std::os::unix::net::UnixStream;
use std::path::PathBuf;
use std::process::Stdio;
use std::sync::Arc;
use std::time::Duration;

use anyhow::{Context as _, bail, ensure};
use cordis::{Context, Effect, Next, Plugin};
use harness_kernel::{PreStep, Register};
use rmcp::model::{ClientCapabilities, ClientConfig, Implementation};
use rmcp::service::{NotificationContext, RunningService};
use rmcp::{ClientHandler, RoleClient, ServiceExt};
use schemars::JsonSchema;
use serde::{Deserialize, Serialize};
use tokio::sync::Notify;
use tokio::time::{Instant, timeout, timeout_at};
use tokio_util::sync::CancellationToken;

use self::tool::RemoteTool;
use crate::supervisor::{Input, Launch, Supervised};

const MAX_TOOLS: usize = 256;
const MAX_PAGES: usize = 64;

/// How long a server gets to leave after its input has closed, and again after SIGTERM.
const GRACE: Duration = Duration::from_secs(1);

/// The `mcp-client` plugin.
pub(crate) struct McpClient;

/// How to start an MCP server.
#[derive(Clone, Deserialize, Serialize, JsonSchema)]
#[serde(rename_all = "camelCase")]
#[non_exhaustive]
pub struct Server {
    /// Its tools are named `mcp__NAME__TOOL`.
    pub server_name: String,
    /// The program to run.
    pub command: PathBuf,
    /// Its arguments.
    #[serde(default)]
    pub args: Vec<String>,
    /// Variables to add. It inherits no secret unless it is named here.
    #[serde(default)]
    pub env: BTreeMap<String, String>,
    /// Its working folder, if not the harness's.
    #[serde(default)]
    pub cwd: PathBuf,
    /// Only `stdio`.
    #[serde(default)]
    transport: Transport,
    /// How long the first model request waits for its tools.
    #[serde(default = "default_startup_ms")]
    startup_timeout_ms: u32,
    /// The time limit of one call.
    #[serde(default = "default_call_ms")]
    tool_call_timeout_ms: u32,
    /// Whether the boot waits for it, and fails if it does not start.
    #[serde(default)]
    fail_on_startup_error: bool,
}

#[derive(Clone, Default, Deserialize, Serialize, JsonSchema)]
#[serde(rename_all = "lowercase")]
enum Transport {
    #[default]
    Stdio,
}

fn default_startup_ms() -> u32 {
    10_000
}

fn default_call_ms() -> u32 {
    60_000
}

impl Plugin for McpClient {
    const NAME: &'static str = "mcp-client";
    const ABOUT: &'static str = "Starts an MCP server on stdio, and offers its tools.";
    const IGNORED_KEYS: &'static [&'static str] = &["reconnect"];
    type Config = Server;

    async fn mount(ctx: Context, server: Server) -> anyhow::Result<()> {
        ensure!(!server.server_name.is_empty(), "serverName is empty");
        if !server.fail_on_startup_error {
            server.attach(&ctx);
            return Ok(());
        }
        let limit = Duration::from_millis(server.startup_timeout_ms.into());
        let started = timeout(limit, Connection::open(ctx.clone(), &server)).await;
        let connection = started.context("it did not answer in time").flatten();
        let connection = connection.context(format!("the MCP server {}", server.server_name))?;
        ctx.spawn(async move { server.report(connection.serve().await) });
        Ok(())
    }
}

impl Server {
    /// A server with no arguments and the default limits.
    pub fn new(server_name: String, command: PathBuf) -> Self {
        Self {
            server_name,
            command,
            args: Vec::new(),
            env: BTreeMap::new(),
            cwd: PathBuf::new(),
            transport: Transport::Stdio,
            startup_timeout_ms: default_startup_ms(),
            tool_call_timeout_ms: default_call_ms(),
            fail_on_startup_error: false,
        }
    }

    /// Starts the server in the background. Its tools are offered in `ctx` while both last.
    pub fn attach(self, ctx: &Context) {
        let settled = CancellationToken::new();
        let deadline = Instant::now() + Duration::from_millis(self.startup_timeout_ms.into());
        let (starting, name) = (settled.clone().drop_guard(), Arc::<str>::from(&*self.server_name));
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
        let owner = ctx.clone();
        ctx.spawn(async move {
            let served = async {
                let connection = Connection::open(owner, &self).await?;
                drop(starting);
                connection.serve().await
            };
            self.report(served.await);
        });
    }

    fn report(&self, served: anyhow::Result<()>) {
        if let Err(error) = served {
            tracing::warn!("the tools of the MCP server {} are gone: {error:#}", self.server_name);
        }
    }
}

/// A running server. Dropping it ends the server and withdraws its tools.
struct Connection {
    ctx: Context,
    name: String,
    call_limit: Duration,
    process: Supervised,
    client: RunningService<RoleClient, Listener>,
    tools: Vec<Effect>,
}

impl Connection {
    async fn open(ctx: Context, server: &Server) -> anyhow::Result<Self> {
        let cwd = PathBuf::from(".").join(&server.cwd);
        ensure!(cwd.is_dir(), "its cwd, {}, is not a folder", server.cwd.display());
        let mut environment = crate::sandbox::environment(&ctx);
        server.env.iter().for_each(|(name, value)| environment.set(name, value));
        let launch = Launch {
            program: server.command.clone(),
            args: server.args.clone(),
            cwd,
            env: environment.variables.into_iter().collect(),
            input: Input::SameAsOutput,
            offline: false,
            grace: GRACE,
        };
        let (ours, theirs) = UnixStream::pair()?;
        let process = Supervised::spawn(&launch, OwnedFd::from(theirs), Stdio::inherit()).await?;
        ours.set_nonblocking(true)?;
        let client = Listener::default().serve(tokio::net::UnixStream::from_std(ours)?).await?;
        let call_limit = Duration::from_millis(server.tool_call_timeout_ms.into());
        let name = server.server_name.clone();
        let mut connection = Self { ctx, name, call_limit, process, client, tools: Vec::new() };
        connection.list_tools().await?;
        Ok(connection)
    }

    /// Follows the server's list of tools until the server ends.
    async fn serve(mut self) -> anyhow::Result<()> {
        loop {
            tokio::select! {
                exit = self.process.exit() => bail!("it ended ({exit})"),
                () = self.client.service().tools_changed.notified() => self.list_tools().await?,
            }
        }
    }

    async fn list_tools(&mut self) -> anyhow::Result<()> {
        let listing =
            timeout(self.call_limit, self.client.list_all_tools_with_max_pages(MAX_PAGES));
        let listed = listing.await.context("it did not list its tools in time")??.items;
        ensure!(
            listed.len() <= MAX_TOOLS,
            "it has {} tools, and the limit is {MAX_TOOLS}",
            listed.len()
        );
        let earlier = std::mem::take(&mut self.tools);
        for tool in listed {
            match RemoteTool::new(&self.name, tool, self.client.peer().clone(), self.call_limit) {
                Ok(tool) => self.tools.push(self.ctx.add_tool(tool)),
                Err(error) => {
                    tracing::warn!("skipping a tool of the MCP server {}: {error}", self.name)
                }
            }
        }
        earlier.into_iter().for_each(|tool| tool.undo());
        Ok(())
    }
}

impl Drop for Connection {
    fn drop(&mut self) {
        self.tools.drain(..).for_each(|tool| tool.undo());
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
    }

    async fn on_tool_list_changed(&self, _: NotificationContext<RoleClient>) {
        self.tools_changed.notify_one();
    }
}
