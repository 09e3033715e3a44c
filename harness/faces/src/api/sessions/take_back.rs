//! Taking prompts back, and stopping a turn, in a way that a lost reply cannot spoil.

use harness_kernel::hosting::commands::TakeBack;
use harness_plugins::remote::{Session, SessionError};

use super::prompts::{MAX_ID_CHARS, queued_at};
use super::state::QueuedMessage;

#[typert::wire]
#[serde(rename_all = "camelCase")]
pub(super) struct TakeBackRequest {
    /// The client's own name for this request. A repeat does nothing more, and gets the same reply.
    #[schemars(regex(pattern = "^[A-Za-z0-9_-]{1,100}$"))]
    request_id: String,
    /// They may name prompts that are still on their way, which are then refused.
    #[schemars(length(max = 1000), inner(length(max = MAX_ID_CHARS)))]
    #[serde(default)]
    message_ids: Vec<String>,
    /// Whether to take back all other queued messages too, and stop the turn as `cancel` does.
    #[serde(default)]
    stop: bool,
}

/// The messages that the model will not get.
#[typert::wire(output)]
pub(super) struct TakenBack {
    /// Those that were queued, in the order in which they came.
    messages: Vec<QueuedMessage>,
    /// The `messageIds` that never arrived.
    unsent: Vec<String>,
}

pub(super) async fn run(
    session: &Session,
    TakeBackRequest { request_id, message_ids, stop }: TakeBackRequest,
) -> Result<TakenBack, SessionError> {
    let taken = session.ask(TakeBack { request_id, message_ids, stops: stop }).await?;
    let mut messages = Vec::new();
    for seq in taken.seqs {
        let (queue, message) = queued_at(session, seq).await?;
        messages.push(QueuedMessage::new(&message, queue));
    }
    Ok(TakenBack { messages, unsent: taken.unsent })
}
