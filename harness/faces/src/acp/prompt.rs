//! What goes into a turn, and what its end is called.

use agent_client_protocol::v1::schema::{
    ContentBlock, EmbeddedResourceResource, ErrorCode, StopReason,
};
use agent_client_protocol::{Error, Result};
use cordis::Context;
use harness_kernel::agent::{AfterTurn, Agent};
use harness_kernel::log::EndReason;
use harness_kernel::model::{Block, Failure};
use parking_lot::Mutex;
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

/// Why an agent's newest turn ended.
#[derive(Default)]
struct LastEnd(Mutex<Option<EndReason>>);

pub(super) fn note_turn_ends(ctx: &Context) {
    ctx.wrap(|ended: AfterTurn, next| {
        *ended.agent.local::<LastEnd>().0.lock() = Some(ended.reason.clone());
        next.run(ended)
    });
}

/// How a prompt ended, given how its `own` turn did. A limit may stop a goal's round after that.
pub(super) fn last_end(agent: &Agent, own: EndReason) -> EndReason {
    let last = agent.local::<LastEnd>().0.lock().take();
    last.filter(|_| own == EndReason::Completed).unwrap_or(own)
}

/// An editor that `can_log_in` offers to do so when it is told that authentication is required.
pub(super) fn stop_reason(reason: EndReason, can_log_in: bool) -> Result<StopReason> {
    let error = match reason {
        EndReason::Completed => return Ok(StopReason::EndTurn),
        EndReason::MaxTokens => return Ok(StopReason::MaxTokens),
        EndReason::Aborted { .. } | EndReason::Interrupted => return Ok(StopReason::Cancelled),
        EndReason::Blocked => return Ok(StopReason::Refusal),
        EndReason::Error { error } => error,
    };
    let code = match error.code.as_str() {
        Failure::MAX_STEPS => return Ok(StopReason::MaxTurnRequests),
        Failure::MAX_TOTAL_TOKENS => return Ok(StopReason::MaxTokens),
        Failure::CONTENT_FILTER => return Ok(StopReason::Refusal),
        "MISSING_CREDENTIAL" if can_log_in => ErrorCode::AuthRequired,
        _ => ErrorCode::InternalError,
    };
    Err(Error::new(i32::from(code), error.to_string()).data(json!(error)))
}
