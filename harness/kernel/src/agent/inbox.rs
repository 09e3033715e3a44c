//! Input: how it is queued, taken and dropped.

use std::collections::HashMap;
use std::sync::Arc;

use serde::{Deserialize, Serialize};
use tokio::sync::oneshot;
use tokio_util::sync::CancellationToken;

use super::Agent;
use crate::data::{Body, EndReason, InboxSpliced, Queue};
use crate::log::Edit;
use crate::{Block, Error, Failure, Message, Source, Status, StoreError, Usage};

/// The most messages that may wait in one queue.
const MAX_QUEUED: usize = 1000;

/// When a message reaches the model.
#[derive(Debug, Clone, Copy, PartialEq, Eq, Serialize, Deserialize)]
#[serde(rename_all = "kebab-case")]
pub enum Delivery {
    /// In a turn of its own, after those that wait.
    FollowUp,
    /// Before the next step; an idle agent starts a turn.
    Steer,
    /// Before the next step, whenever that comes.
    Inject,
}

/// Proof that a message was queued.
#[derive(Debug)]
pub struct Receipt {
    /// The id that the message was queued under.
    pub message_id: String,
    /// The `seq` of the event that queued it.
    pub seq: u64,
    outcome: oneshot::Receiver<Outcome>,
}

impl Receipt {
    /// Waits for the end of the turn that takes the message. If it is dropped first, that is `aborted`.
    pub async fn outcome(self) -> Outcome {
        self.outcome.await.unwrap_or_else(|_| Outcome::empty(EndReason::aborted("disposed")))
    }
}

/// How a turn went.
#[derive(Debug, Clone, PartialEq)]
pub struct Outcome {
    /// The last text that the model wrote in it.
    pub text: String,
    /// Why it ended.
    pub reason: EndReason,
    /// The sum over its steps.
    pub usage: Usage,
}

impl Outcome {
    pub(crate) fn empty(reason: EndReason) -> Self {
        Self { text: String::new(), reason, usage: Usage::default() }
    }
}

/// What steers the loop, beside the log.
#[derive(Default)]
pub(super) struct Control {
    /// Input came that should start a turn.
    pub(super) awake: bool,
    /// Stops the turn that is running.
    pub(super) turn: Option<CancellationToken>,
    /// Why that turn was stopped.
    pub(super) stopped: Option<EndReason>,
    /// Who waits for each queued message.
    pub(super) receipts: HashMap<String, oneshot::Sender<Outcome>>,
}

impl Agent {
    /// Queues a person's prompt for a turn of its own. It is on disk when this returns.
    pub async fn prompt(&self, content: Vec<Block>) -> Result<Receipt, Error> {
        self.send(from_user(content)?, Delivery::FollowUp).await
    }

    /// Queues a person's words for the next step. They are on disk when this returns.
    pub async fn steer(&self, content: Vec<Block>) -> Result<Receipt, Error> {
        self.send(from_user(content)?, Delivery::Steer).await
    }

    /// Queues any message. It is on disk when this returns; after an error, no turn runs on it.
    pub async fn send(&self, message: Message, delivery: Delivery) -> Result<Receipt, Error> {
        self.check_writable().await?;
        let wakes = delivery != Delivery::Inject && self.status() == Status::Idle;
        let receipt = self.enqueue(message, delivery)?;
        // An agent that wakes flushes before it calls the model, and one write then serves both.
        let stored = if wakes { self.0.log.settle().await } else { self.0.log.flush().await };
        stored.inspect_err(|error| self.abandon(&receipt.message_id, error))?;
        Ok(receipt)
    }

    /// Sees to it that no turn runs on a message that the store refused.
    pub(crate) fn abandon(&self, message_id: &str, error: &StoreError) {
        if !self.withdraw(message_id) {
            self.fail_turn(error.clone().into());
        }
    }

    /// Queues any message, and does not wait for the store: this is for a command's handler.
    pub fn enqueue(&self, message: Message, delivery: Delivery) -> Result<Receipt, Error> {
        let mut control = self.0.control.lock();
        if self.is_closing() {
            return Err(Error::Closed(self.id().clone()));
        }
        let message_id = message.id.clone();
        let target = if delivery == Delivery::FollowUp { Queue::NextTurn } else { Queue::NextStep };
        let seq = self.0.log.edit(|log| {
            let start = log.state().queue(target).len();
            if start >= MAX_QUEUED {
                return Err(Error::Invalid(format!("{MAX_QUEUED} messages are waiting already")));
            }
            let inserted = vec![Arc::new(message)];
            Ok(log.append(Body::InboxSpliced(InboxSpliced {
                target,
                start,
                removed_count: None,
                inserted,
                outcome: None,
            })))
        })?;
        let (sender, outcome) = oneshot::channel();
        control.receipts.insert(message_id.clone(), sender);
        if delivery != Delivery::Inject {
            self.start(&mut control);
        }
        Ok(Receipt { message_id, seq, outcome })
    }

    /// Starts on input that was still queued when the session was resumed. New input does so too.
    pub fn wake(&self) {
        let mut control = self.0.control.lock();
        let waiting = [Queue::NextTurn, Queue::NextStep]
            .into_iter()
            .any(|queue| !self.queued(queue).is_empty());
        if waiting && !self.is_closing() {
            self.start(&mut control);
        }
    }

    fn start(&self, control: &mut Control) {
        control.awake = true;
        if self.status() == Status::Idle {
            self.set_status(Status::Running);
            tokio::spawn(self.clone().run_turns(self.work()));
        }
    }

    /// The messages that wait in a queue, apart from those that are [held](Self::hold_queued).
    pub fn queued(&self, queue: Queue) -> Vec<Arc<Message>> {
        self.0.log.state(|state| {
            state.queue(queue).iter().filter(|it| !self.is_held(it)).cloned().collect()
        })
    }

    /// Gives what people have queued so far, and leaves it for whoever opens the session next:
    /// this agent neither runs nor drops it. Only the first call counts.
    pub fn hold_queued(&self) -> Vec<Arc<Message>> {
        let mut held = [Queue::NextStep, Queue::NextTurn].map(|it| self.queued(it)).concat();
        held.retain(|message| message.source == Source::User);
        let ids = held.iter().map(|message| message.id.clone()).collect();
        self.0.held.set(ids).map_or_else(|_| Vec::new(), |()| held)
    }

    fn is_held(&self, message: &Message) -> bool {
        self.0.held.get().is_some_and(|held| held.contains(&message.id))
    }

    /// Takes up to `count` messages that are not held from the front of a queue.
    pub(super) fn dequeue(
        &self,
        queue: Queue,
        count: usize,
        outcome: Option<&str>,
    ) -> Vec<Arc<Message>> {
        self.0.log.edit(|log| {
            let mut taken = Vec::new();
            while taken.len() < count
                && let waiting = log.state().queue(queue)
                && let Some(start) = waiting.iter().position(|it| !self.is_held(it))
            {
                let run = waiting[start..].iter().take_while(|it| !self.is_held(it)).count();
                taken.extend(remove(log, queue, start, run.min(count - taken.len()), outcome));
            }
            taken
        })
    }

    /// Drops one queued message, and says whether it was still waiting.
    pub fn withdraw(&self, message_id: &str) -> bool {
        let mut control = self.0.control.lock();
        let removed = self.0.log.edit(|log| {
            [Queue::NextTurn, Queue::NextStep].into_iter().find_map(|queue| {
                let start =
                    log.state().queue(queue).iter().position(|message| message.id == message_id)?;
                Some(remove(log, queue, start, 1, Some("canceled")))
            })
        });
        removed.inspect(|removed| control.refuse(removed, &EndReason::aborted("user"))).is_some()
    }

    /// Aborts the turn and drops all queued input. [`idle`](Self::idle) waits for the end.
    pub fn cancel(&self) {
        self.abort(EndReason::aborted("user"), true);
    }

    /// Ends the running turn with an error. Queued input stays.
    pub fn fail_turn(&self, error: Failure) {
        self.abort(EndReason::Error { error }, false);
    }

    pub(super) fn abort(&self, reason: EndReason, drop_input: bool) {
        let mut control = self.0.control.lock();
        control.awake = false;
        if drop_input {
            for queue in [Queue::NextStep, Queue::NextTurn] {
                control.refuse(&self.dequeue(queue, usize::MAX, Some("canceled")), &reason);
            }
        }
        if let Some(turn) = control.turn.clone() {
            control.stopped.get_or_insert(reason);
            turn.cancel();
        }
    }
}

impl Control {
    fn refuse(&mut self, messages: &[Arc<Message>], reason: &EndReason) {
        for receipt in messages.iter().filter_map(|message| self.receipts.remove(&message.id)) {
            drop(receipt.send(Outcome::empty(reason.clone())));
        }
    }
}

/// Takes up to `count` messages out of a queue.
fn remove(
    log: &mut Edit,
    target: Queue,
    start: usize,
    count: usize,
    outcome: Option<&str>,
) -> Vec<Arc<Message>> {
    let removed: Vec<_> = log.state().queue(target)[start..].iter().take(count).cloned().collect();
    if !removed.is_empty() {
        let (removed_count, outcome) = (Some(removed.len()), outcome.map(String::from));
        log.append(Body::InboxSpliced(InboxSpliced {
            target,
            start,
            removed_count,
            inserted: Vec::new(),
            outcome,
        }));
    }
    removed
}

pub(crate) fn from_user(content: Vec<Block>) -> Result<Message, Error> {
    if !content.iter().all(|block| matches!(block, Block::Text { .. })) {
        return Err(Error::Invalid("a prompt holds text blocks only".into()));
    }
    if content.iter().all(|block| matches!(block, Block::Text { text } if text.trim().is_empty())) {
        return Err(Error::Invalid("the prompt is empty".into()));
    }
    Ok(Message::user(content))
}
