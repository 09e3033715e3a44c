//! Runs a prompt, and says what its end is called.

use agent_client_protocol::v1::schema::{
    ContentBlock, EmbeddedResourceResource, ErrorCode, StopReason,
};
use agent_client_protocol::{Error, Result};
use cordis::Context;
use harness_kernel::agent::{AfterTurn, Agent};
use harness_kernel::hosting::commands::Prompt;
use harness_kernel::log::EndReason;
use harness_kernel::model::{Block, Failure};
use parking_lot::Mutex;
use serde_json::json;
use tokio_util::sync::CancellationToken;

use super::errors::{invalid, refusal};
use super::relay::{Order, Relay};
use super::slash::Invocation;

/// Returns when the agent is idle again. A slash command may start turns too, as `/goal` does.
pub(super) async fn run(
    agent: &Agent,
    prompt: Vec<ContentBlock>,
    cancelled: &CancellationToken,
    relay: &Relay,
) -> Result<EndReason> {
    let last_end = agent.local::<LastEnd>();
    last_end.0.lock().take();
    let own = match Invocation::find(agent, &prompt).await {
        Some(command) => {
            let output = command.run(agent, cancelled).await;
            // A cancel that came before the command started a turn found nothing to stop.
            if cancelled.is_cancelled() {
                agent.cancel();
            }
            let shown = output.as_ref().cloned().unwrap_or_default();
            relay.order(Order::EndCommand(agent.id().clone(), shown)).await.ok();
            output.map(|_| EndReason::Completed)
        }
        None => run_turn(agent, Prompt::new(blocks(prompt)?), cancelled).await,
    };
    let own = own.map_err(refusal)?;
    agent.idle().await;
    // A limit may stop a goal's round after the prompt's own turn.
    let last = last_end.0.lock().take();
    Ok(last.filter(|_| own == EndReason::Completed).unwrap_or(own))
}

async fn run_turn(
    agent: &Agent,
    prompt: Prompt,
    cancelled: &CancellationToken,
) -> Result<EndReason, harness_kernel::Error> {
    let receipt = agent.ask(prompt).await?;
    // A cancel that came before the prompt was queued found nothing to stop.
    if cancelled.is_cancelled() {
        agent.cancel();
    }
    Ok(agent.agents().result(agent.id(), receipt).await?.reason)
}

fn blocks(prompt: Vec<ContentBlock>) -> Result<Vec<Block>> {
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
