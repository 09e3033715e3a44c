//! What goes into a turn, and what its end is called.

use agent_client_protocol::v1::schema::{
    ContentBlock, EmbeddedResourceResource, ErrorCode, StopReason,
};
use agent_client_protocol::{Error, Result};
use harness_kernel::log::EndReason;
use harness_kernel::model::{Block, Failure};
use serde_json::json;

use super::server::invalid;

pub(super) fn blocks(prompt: Vec<ContentBlock>) -> Result<Vec<Block>> {
    prompt.into_iter().map(|block| text(block).map(Block::text)).collect()
}

fn text(block: ContentBlock) -> Result<String> {
    match block {
        ContentBlock::Text(block) => Ok(block.text),
        ContentBlock::ResourceLink(link) => {
            Ok(format!("\n[resource_link name={} uri={}]\n", json!(link.name), json!(link.uri)))
        }
        ContentBlock::Resource(embedded) => match embedded.resource {
            EmbeddedResourceResource::TextResourceContents(file) => {
                let text = file.text.replace("</resource", "<\\/resource");
                Ok(format!("\n<resource uri={}>\n{text}\n</resource>\n", json!(file.uri)))
            }
            EmbeddedResourceResource::BlobResourceContents(file) => {
                Ok(format!("\n[resource uri={} is binary, and is not shown]\n", json!(file.uri)))
            }
            _ => Err(invalid("this kind of resource is not supported")),
        },
        _ => Err(invalid("a prompt can hold text and resources, but no image or audio")),
    }
}

pub(super) fn stop_reason(reason: EndReason) -> Result<StopReason> {
    match reason {
        EndReason::Completed => Ok(StopReason::EndTurn),
        EndReason::MaxTokens => Ok(StopReason::MaxTokens),
        EndReason::Aborted { .. } | EndReason::Interrupted => Ok(StopReason::Cancelled),
        EndReason::Blocked => Ok(StopReason::Refusal),
        EndReason::Error { error } => match error.code.as_str() {
            Failure::MAX_STEPS => Ok(StopReason::MaxTurnRequests),
            Failure::CONTENT_FILTER => Ok(StopReason::Refusal),
            _ => Err(Error::new(i32::from(ErrorCode::InternalError), error.to_string())
                .data(json!(error))),
        },
    }
}
