//! One tool of an MCP server.

use std::path::Path;
use std::time::Duration;

use anyhow::ensure;
use async_trait::async_trait;
use harness_kernel::{Call, PermissionMode, Presentation, Tool, ToolError, ToolKind, ToolOutput};
use rmcp::model::{
    self, CallToolRequest, CallToolRequestParams, CallToolResult, ContentBlock, ResourceContents,
    ServerResult,
};
use rmcp::service::PeerRequestOptions;
use rmcp::{Peer, RoleClient, ServiceError};
use serde_json::{Map, Value, json};

use crate::sandbox::require_approval;

/// The longest name that providers accept.
const MAX_NAME_BYTES: usize = 64;
const MAX_DEFINITION_BYTES: usize = 64 << 10;
const MAX_RESULT_BYTES: usize = 100_000;

pub(super) struct RemoteTool {
    name: String,
    title: String,
    tool: model::Tool,
    peer: Peer<RoleClient>,
    limit: Duration,
}

impl RemoteTool {
    /// Refuses a tool that would make the provider refuse the whole request.
    pub(super) fn new(
        server: &str,
        tool: model::Tool,
        peer: Peer<RoleClient>,
        limit: Duration,
    ) -> anyhow::Result<Self> {
        let name = public_name(server, &tool.name);
        let size = json!([tool.description, tool.input_schema]).to_string().len();
        ensure!(
            size <= MAX_DEFINITION_BYTES,
            "{name} takes over {} KiB to describe",
            MAX_DEFINITION_BYTES >> 10
        );
        ensure!(
            tool.input_schema.get("type") == Some(&json!("object")),
            "{name} does not take an object"
        );
        let title = format!("{server}: {}", tool.name);
        Ok(Self { name, title, tool, peer, limit })
    }

    fn only_reads(&self) -> bool {
        self.tool.annotations.as_ref().is_some_and(|hints| hints.read_only_hint == Some(true))
    }

    async fn request(
        &self,
        arguments: Map<String, Value>,
        call: &Call,
    ) -> Result<CallToolResult, ToolError> {
        let params = CallToolRequestParams::new(self.tool.name.clone()).with_arguments(arguments);
        let failed = |error: ServiceError| {
            let cause = match error {
                // The library's own words advise a change to our code.
                ServiceError::ResponseTooLarge { max_line_length } => {
                    format!("its answer passes {} MiB", max_line_length >> 20)
                }
                error => error.to_string(),
            };
            ToolError::new("MCP_ERROR", format!("{}: {cause}", self.title))
        };
        let mut sent = None;
        let answer = async {
            let request = CallToolRequest::new(params).into();
            let handle = self
                .peer
                .send_cancellable_request(request, PeerRequestOptions::no_options())
                .await?;
            (&mut sent.insert(handle).rx).await.unwrap_or(Err(ServiceError::TransportClosed))
        };
        let given_up = match call
            .cancellation()
            .run_until_cancelled(tokio::time::timeout(self.limit, answer))
            .await
        {
            Some(Ok(Ok(ServerResult::CallToolResult(result)))) => return Ok(result),
            Some(Ok(other)) => {
                return Err(failed(other.err().unwrap_or(ServiceError::UnexpectedResponse)));
            }
            Some(Err(_)) => ToolError::new(
                "MCP_TIMEOUT",
                format!("{}: no answer in {}ms", self.title, self.limit.as_millis()),
            ),
            None => ToolError::aborted(),
        };
        if let Some(handle) = sent {
            // Not awaited: a server that hangs may not read either.
            tokio::spawn(handle.cancel(None));
        }
        Err(given_up)
    }
}

#[async_trait]
impl Tool for RemoteTool {
    type Args = Map<String, Value>;

    fn name(&self) -> &str {
        &self.name
    }

    fn description(&self) -> String {
        self.tool.description.as_deref().unwrap_or(&self.title).to_owned()
    }

    fn parameters(&self) -> Value {
        json!(self.tool.input_schema)
    }

    fn present(&self, _: &Self::Args, _: &Path) -> Presentation {
        Presentation::new(ToolKind::Other, &self.title)
    }

    async fn run(&self, arguments: Self::Args, call: &Call) -> Result<ToolOutput, ToolError> {
        if call.agent().mode() == PermissionMode::ReadOnly && !self.only_reads() {
            let reason = "Call a tool that runs outside the sandbox, and may write";
            require_approval(call, "NOT_APPROVED", reason.into()).await?;
        }
        let result = self.request(arguments, call).await?;
        let mut text = match &result.structured_content {
            Some(value) if result.content.is_empty() => value.to_string(),
            _ => result.content.iter().map(text_of).collect::<Vec<_>>().join("\n"),
        };
        if text.len() > MAX_RESULT_BYTES {
            text = format!(
                "{}\n[cut from {} bytes]",
                &text[..text.floor_char_boundary(MAX_RESULT_BYTES)],
                text.len()
            );
        }
        if result.is_error == Some(true) {
            Err(ToolError::new("MCP_TOOL_ERROR", text))
        } else {
            Ok(text.into())
        }
    }
}

fn text_of(block: &ContentBlock) -> &str {
    match block {
        ContentBlock::Text(text) => &text.text,
        ContentBlock::ResourceLink(link) => &link.uri,
        ContentBlock::Resource(model::EmbeddedResource {
            resource: ResourceContents::TextResourceContents { text, .. },
            ..
        }) => text,
        _ => "[content that is not text]",
    }
}

/// A name that had to be changed ends in a hash of the original, so that it stays unique.
fn public_name(server: &str, tool: &str) -> String {
    let wanted = format!("mcp__{server}__{tool}");
    let plain = wanted.replace(|it: char| !it.is_ascii_alphanumeric() && it != '-', "_");
    if plain == wanted && plain.len() <= MAX_NAME_BYTES {
        return plain;
    }
    // Spelled out, because the standard hasher may change and the name is in stored logs.
    let hash =
        wanted.bytes().fold(0u32, |hash, byte| hash.wrapping_mul(16_777_619) ^ u32::from(byte));
    format!("{plain:.kept$}_{hash:08x}", kept = MAX_NAME_BYTES - 9)
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn names_are_valid_and_distinct() {
        assert_eq!(public_name("notes", "add_one"), "mcp__notes__add_one");
        assert!(public_name("my notes", "é").starts_with("mcp__my_notes___"));
        assert_ne!(public_name("s", "a.b"), public_name("s", "a/b"));
        assert_eq!(public_name("s", &"x".repeat(100)).len(), MAX_NAME_BYTES);
    }
}
