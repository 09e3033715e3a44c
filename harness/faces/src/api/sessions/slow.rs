//! Commands that can take minutes, such as `!cargo test`, on hosts that share a store.
//!
//! A host waits only 30 s for another's reply, and a command with no reply yet is run again by the
//! session's next owner. So a slow one is sent in two parts that are both answered soon: [`Start`]
//! once, and then [`Collect`] until it has ended.

use std::collections::HashMap;
use std::marker::PhantomData;
use std::sync::Arc;
use std::time::Duration;

use cordis::Context;
use harness_kernel::agent::Agent;
use harness_kernel::hosting::Command;
use harness_kernel::hosting::slash::RunSlash;
use harness_kernel::log::StoreError;
use harness_kernel::{Error, Register, fresh_id};
use harness_plugins::checkpoints::{Redo, Undo};
use harness_plugins::remote::{Session, SessionError};
use parking_lot::Mutex;
use serde::{Deserialize, Serialize};
use tokio::sync::watch;
use tokio::time::timeout;

/// How long a [`Collect`] waits for the result, and a result for its [`Collect`].
const WAIT: Duration = Duration::from_secs(10);

/// A command that can be slow.
pub(super) trait Slow: Command<Reply: Clone + Sync> + Clone + Sync {
    /// The name of its [`Start`].
    const START: &'static str;
    /// The name of its [`Collect`].
    const COLLECT: &'static str;
}

impl Slow for RunSlash {
    const START: &'static str = "commands/run/start";
    const COLLECT: &'static str = "commands/run/collect";
}

impl Slow for Undo {
    const START: &'static str = "checkpoints/undo/start";
    const COLLECT: &'static str = "checkpoints/undo/collect";
}

impl Slow for Redo {
    const START: &'static str = "checkpoints/redo/start";
    const COLLECT: &'static str = "checkpoints/redo/collect";
}

pub(super) fn register(ctx: &Context) {
    serve::<RunSlash>(ctx);
    serve::<Undo>(ctx);
    serve::<Redo>(ctx);
}

/// Like [`Session::ask`], with no limit on the time, and never run again after a crash.
pub(super) async fn ask<C: Slow>(session: &Session, command: C) -> Result<C::Reply, SessionError> {
    if session.agents().store().mailbox().is_none() {
        return session.ask(command).await;
    }
    let ticket = match session.ask(Start(command.clone())).await {
        // The owner is no server, such as `harness chat`, and knows only the command itself.
        Err(SessionError::InvalidRequest { .. }) => return session.ask(command).await,
        ticket => ticket?,
    };
    loop {
        let collect = Collect::<C> { ticket: ticket.clone(), command: PhantomData };
        if let Some(reply) = session.peek(collect).await?.ok_or_else(lost)? {
            return Ok(reply);
        }
    }
}

/// Starts a command. The reply is the ticket for its result.
#[derive(Serialize, Deserialize)]
struct Start<C>(C);

impl<C: Slow> Command for Start<C> {
    const NAME: &'static str = C::START;
    type Reply = String;
}

/// Fetches a result. The reply is `None` if the command is still running.
#[derive(Serialize, Deserialize)]
struct Collect<C> {
    ticket: String,
    #[serde(skip)]
    command: PhantomData<C>,
}

impl<C: Slow> Command for Collect<C> {
    const NAME: &'static str = C::COLLECT;
    type Reply = Option<C::Reply>;
}

/// The results that nobody has collected yet, by ticket.
type Results<Reply> = Arc<Mutex<HashMap<String, watch::Receiver<Option<Result<Reply, Error>>>>>>;

fn serve<C: Slow>(ctx: &Context) {
    let results = Results::<C::Reply>::default();
    let started = results.clone();
    ctx.add_command(move |agent, Start::<C>(command)| Ok(start(agent, command, started.clone())));
    ctx.add_async_command(move |_, Collect::<C> { ticket, .. }| collect(ticket, results.clone()));
}

fn start<C: Slow>(agent: &Agent, command: C, results: Results<C::Reply>) -> String {
    let (ticket, (sender, receiver)) = (fresh_id(), watch::channel(None));
    results.lock().insert(ticket.clone(), receiver);
    // The agent stays live until the result is collected, since no other owner would have it.
    let (agent, work, key) = (agent.clone(), agent.work(), ticket.clone());
    tokio::spawn(async move {
        sender.send_replace(Some(agent.ask(command).await));
        drop(timeout(WAIT, sender.closed()).await);
        results.lock().remove(&key);
        drop(work);
    });
    ticket
}

async fn collect<Reply: Clone>(
    ticket: String,
    results: Results<Reply>,
) -> Result<Option<Reply>, Error> {
    let mut receiver = results.lock().get(&ticket).cloned().ok_or_else(lost)?;
    let Ok(ended) = timeout(WAIT, receiver.wait_for(Option::is_some)).await else {
        return Ok(None);
    };
    results.lock().remove(&ticket);
    ended.map_err(|_| lost())?.clone().transpose()
}

fn lost() -> Error {
    let reason =
        "the host that ran the command stopped; check the session's log before you try again";
    StoreError::Failed(reason.into()).into()
}
