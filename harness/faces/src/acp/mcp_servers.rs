//! The MCP servers that an editor names for a session.
//!
//! Editors pass on all that their user has set up, whatever the agent says that it can use. So a
//! server that cannot be used is skipped, and does not fail the session.

use agent_client_protocol::v1::schema::McpServerStdio;
use anyhow::{Context, ensure};
use harness_plugins::mcp::Server;
use serde_json::{Value, json};

const MAX_SERVERS: usize = 64;

/// Empties `mcpServers` in a request's params, and gives its entries. The protocol crate would
/// refuse the request for one entry that it cannot read.
pub(super) fn take(params: &mut Value) -> Vec<Value> {
    let entries = params.get_mut("mcpServers").and_then(Value::as_array_mut);
    entries.map(std::mem::take).unwrap_or_default()
}

/// Warns of each entry that it leaves out.
pub(super) fn usable(entries: Vec<Value>) -> Vec<Server> {
    let mut servers = Vec::new();
    for entry in entries {
        if servers.len() == MAX_SERVERS {
            tracing::warn!("skipping the MCP servers after a session's first {MAX_SERVERS}");
            break;
        }
        let name = json!(entry["name"].as_str().unwrap_or_default()).to_string();
        match read(entry, &servers) {
            Ok(server) => servers.push(server),
            Err(cause) => tracing::warn!("skipping the MCP server {name:.100}: {cause}"),
        }
    }
    servers
}

fn read(mut entry: Value, earlier: &[Server]) -> anyhow::Result<Server> {
    let is_on_stdio = entry["type"] == "stdio" || entry["type"].is_null() && entry["url"].is_null();
    ensure!(is_on_stdio, "only servers on stdio are supported");
    if let Some(fields) = entry.as_object_mut() {
        for list in ["args", "env"] {
            fields.entry(list).or_insert(json!([]));
        }
    }
    // The parser's own words could quote a secret from `env`.
    let given: McpServerStdio = serde_json::from_value(entry)
        .ok()
        .context("its `name`, `command`, `args` or `env` is missing or of the wrong type")?;
    ensure!(!given.name.is_empty(), "its name is empty");
    ensure!(earlier.iter().all(|it| it.server_name != given.name), "an earlier one has its name");
    let mut server = Server::new(given.name, given.command);
    server.args = given.args;
    server.env = given.env.into_iter().map(|variable| (variable.name, variable.value)).collect();
    Ok(server)
}
