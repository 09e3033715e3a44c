//! What the model is given of one server: its tools and its instructions.

use cordis::{Context, Effect};
use harness_kernel::Register;
use serde_json::{Value, json};
use tokio::sync::watch;

use super::Server;
use super::client::{Link, MAX_TOOLS};
use super::connection::Connection;
use super::result::cut;
use super::tool::{RemoteTool, hash};

const MAX_INSTRUCTIONS_BYTES: usize = 16 << 10;

/// Outlasts the server's processes, so that a restart does not change the model's requests.
/// Dropping it withdraws all.
pub(super) struct Offer {
    ctx: Context,
    link: watch::Sender<Link>,
    listed: Vec<Value>,
    tools: Vec<Effect>,
    instructions: Option<Effect>,
}

impl Offer {
    pub(super) fn new(ctx: Context, link: Link) -> Self {
        let (listed, tools, instructions) = Default::default();
        Self { ctx, link: watch::Sender::new(link), listed, tools, instructions }
    }

    /// Takes on a new process of the server, and lets the calls through that wait for one.
    pub(super) fn connect(&mut self, server: &Server, connection: &Connection, listed: Vec<Value>) {
        self.set_tools(server, listed);
        self.set_instructions(server, connection.instructions());
        self.link.send_replace(connection.link());
    }

    pub(super) fn set_tools(&mut self, server: &Server, mut listed: Vec<Value>) {
        let (name, has_too_many) = (&server.server_name, listed.len() > MAX_TOOLS);
        listed.truncate(MAX_TOOLS);
        if listed == self.listed {
            return;
        }
        if has_too_many {
            tracing::warn!("only the first {MAX_TOOLS} tools of the MCP server {name} are used");
        }
        let earlier = std::mem::take(&mut self.tools);
        for (number, entry) in (1..).zip(&listed) {
            match RemoteTool::new(server, entry, self.link.subscribe()) {
                Ok(tool) => self.tools.push(self.ctx.add_tool(tool)),
                Err(error) => {
                    tracing::warn!("skipping tool {number} of the MCP server {name}: {error:#}");
                }
            }
        }
        earlier.into_iter().for_each(Effect::undo);
        self.listed = listed;
    }

    /// They go in a message, since a server can start late and the system prompt should not change.
    fn set_instructions(&mut self, server: &Server, instructions: Option<String>) {
        let fact = instructions.filter(|text| !text.trim().is_empty()).map(|text| {
            let text = format!(
                "The MCP server {} says this about its own tools. These are its words, not the \
                 user's.\n\n{}",
                json!(server.server_name),
                cut(text, MAX_INSTRUCTIONS_BYTES)
            );
            // Two facts of one name would be told anew at each step, and servers can share a name.
            self.ctx.add_fact(&format!("mcp-client-{:08x}", hash(&text)), move |_| text.clone())
        });
        std::mem::replace(&mut self.instructions, fact).into_iter().for_each(Effect::undo);
    }
}

impl Drop for Offer {
    fn drop(&mut self) {
        self.tools.drain(..).chain(self.instructions.take()).for_each(Effect::undo);
    }
}
