//! The [`Command`]s that every agent obeys.

use cordis::Context;
use serde::{Deserialize, Serialize};
use serde_json::json;

use crate::agent::from_user;
use crate::log::state::ModelChoice;
use crate::{
    Agent, Block, Body, Command, Delivery, Error, Options, PermissionMode, Register, Route,
    StoreError,
};

/// Queues a person's words. [`Agents::outcome`](crate::Agents::outcome) waits for the answer.
#[derive(Debug, Clone, Serialize, Deserialize)]
pub struct Prompt {
    /// Text blocks.
    pub content: Vec<Block>,
    /// When they reach the model.
    pub delivery: Delivery,
}

/// Where a [`Prompt`] was queued.
#[derive(Debug, Clone, PartialEq, Serialize, Deserialize)]
#[serde(rename_all = "camelCase")]
pub struct Queued {
    /// The id that the message was queued under.
    pub message_id: String,
    /// The `seq` of the event that queued it.
    pub seq: u64,
    /// The writer that logged that event.
    pub(crate) epoch: u64,
}

impl Command for Prompt {
    const NAME: &'static str = "agent/prompt";
    type Reply = Queued;

    fn abandon(queued: &Queued, agent: &Agent, error: &StoreError) {
        agent.abandon(&queued.message_id, error);
    }
}

/// Aborts the turn, and drops the prompts that wait.
#[derive(Debug, Clone, Copy, Serialize, Deserialize)]
pub struct Cancel;

impl Command for Cancel {
    const NAME: &'static str = "agent/cancel";
    type Reply = ();
}

/// Drops one queued message. The reply says whether it was still waiting.
#[derive(Debug, Clone, Serialize, Deserialize)]
#[serde(rename_all = "camelCase")]
pub struct Withdraw {
    /// The id that it was queued under.
    pub message_id: String,
}

impl Command for Withdraw {
    const NAME: &'static str = "agent/withdraw";
    type Reply = bool;
}

/// Gives the session a title.
#[derive(Debug, Clone, Serialize, Deserialize)]
pub struct Rename {
    /// The title.
    pub title: String,
}

impl Command for Rename {
    const NAME: &'static str = "agent/rename";
    type Reply = ();
}

/// Chooses where the agent may write.
#[derive(Debug, Clone, Copy, Serialize, Deserialize)]
pub struct SetMode {
    /// The mode.
    pub mode: PermissionMode,
}

impl Command for SetMode {
    const NAME: &'static str = "agent/set-mode";
    type Reply = ();
}

/// Chooses the model from the next step on.
#[derive(Debug, Clone, Serialize, Deserialize)]
pub struct SetModel {
    /// The route to the model, if it changes.
    pub provider: Option<String>,
    /// The model's id, if it changes.
    pub model: Option<String>,
}

impl Command for SetModel {
    const NAME: &'static str = "agent/set-model";
    type Reply = ();
}

/// Starts on the input that an earlier owner left queued.
#[derive(Debug, Clone, Copy, Serialize, Deserialize)]
pub(crate) struct Wake;

impl Command for Wake {
    const NAME: &'static str = "agent/wake";
    /// The epoch of the writer that woke.
    type Reply = u64;
}

pub(crate) fn register(ctx: &Context) {
    ctx.add_command(|agent, Prompt { content, delivery }| {
        let receipt = agent.enqueue(from_user(content)?, delivery)?;
        Ok(Queued { message_id: receipt.message_id, seq: receipt.seq, epoch: agent.log().epoch })
    });
    ctx.add_command(|agent, Cancel| {
        agent.cancel();
        Ok(())
    });
    ctx.add_command(|agent, Withdraw { message_id }| Ok(agent.withdraw(&message_id)));
    ctx.add_command(|agent, Rename { title }| agent.log_title(&title));
    ctx.add_command(|agent, SetMode { mode }| {
        agent.log_mode(mode);
        Ok(())
    });
    ctx.add_command(set_model);
    ctx.add_command(|agent, Wake| {
        agent.wake();
        Ok(agent.log().epoch)
    });
}

fn set_model(agent: &Agent, SetModel { provider, model }: SetModel) -> Result<(), Error> {
    agent.agents().model(provider.as_deref())?;
    agent.configure(Options { provider, model, ..Options::default() });
    let Route { adapter, model, .. } = agent.route()?;
    let choice = ModelChoice { provider: adapter.provider().to_owned(), model };
    agent.append(Body::Unknown { name: ModelChoice::EVENT.into(), data: json!(choice) });
    Ok(())
}
