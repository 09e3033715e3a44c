//! Input: how it is queued, taken and dropped.

use std::collections::HashMap;
use std::sync::Arc;

use serde::{Deserialize, Serialize};
use tokio::sync::{OwnedSemaphorePermit, oneshot};
use tokio_util::sync::CancellationToken;

use super::take_back::RecentIds;
use super::{Agent, Stopping};
use crate::Error;
use crate::log::data::{InboxSpliced, Queue};
use crate::log::{Body, Edit, EndReason, Status, StoreError, TurnResult};
use crate::model::{Failure, Message, Source};

/// The most messages that may wait in one queue.
const MAX_QUEUED: usize = 1000;

tokio::task_local! {
    /// Set while an [`Attended`](crate::hosting::Attended) command runs, since the handler of a
    /// slash command can queue any message.
    pub(crate) static IN_ATTENDED_COMMAND: ();
}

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

/// Proof that a message was queued. [`Agents::result`](crate::hosting::Agents::result) waits for
/// the turn that takes it.
#[derive(Debug, Serialize, Deserialize)]
#[serde(rename_all = "camelCase")]
pub struct Receipt {
    /// The id that the message was queued under.
    pub message_id: String,
    /// The `seq` of the event that queued it.
    pub seq: u64,
    /// Whether a message with this id had been queued before, so that this one was not.
    #[serde(default)]
    pub is_repeat: bool,
    /// The writer that logged that event.
    pub(crate) epoch: u64,
    /// In the process that queued it, this saves reading the log.
    #[serde(skip)]
    pub(crate) result: Option<oneshot::Receiver<TurnResult>>,
}

/// The other end of a [`Receipt`].
pub(super) struct Waiter {
    result: oneshot::Sender<TurnResult>,
    /// A prompt counts against `maxQueuedBytes` until its turn has ended.
    _bytes: Option<OwnedSemaphorePermit>,
    pub(super) is_attended: bool,
}

impl Waiter {
    fn new(bytes: Option<OwnedSemaphorePermit>) -> (Self, oneshot::Receiver<TurnResult>) {
        let (result, receiver) = oneshot::channel();
        let is_attended = IN_ATTENDED_COMMAND.try_get().is_ok();
        (Self { result, _bytes: bytes, is_attended }, receiver)
    }

    pub(super) fn tell(self, result: TurnResult) {
        drop(self.result.send(result));
    }
}

/// What steers the loop, beside the log.
#[derive(Default)]
pub(super) struct Control {
    /// Input came that should start a turn.
    pub(super) awake: bool,
    /// Stops the turn that is running.
    pub(super) turn: Option<CancellationToken>,
    /// Stops the work that a [`Pause`](super::Pause) is held for.
    pub(super) pause: Option<CancellationToken>,
    /// Why the turn was stopped.
    pub(super) stopped: Option<EndReason>,
    /// The ids of the messages that that turn has taken.
    pub(super) taken: Vec<String>,
    /// See [`Agent::is_attended`].
    pub(super) is_attended: bool,
    /// Who waits for each queued message.
    pub(super) waiters: HashMap<String, Waiter>,
    /// The requests to take prompts back that have been carried out.
    pub(super) take_backs: RecentIds,
    /// The prompts that were taken back before they arrived.
    pub(super) overtaken: RecentIds,
}

impl Agent {
    /// Sees to it that no turn runs on a message that the store refused.
    pub(crate) fn abandon(&self, receipt: &Receipt, error: &StoreError) {
        if receipt.is_repeat {
            return;
        }
        let (id, cause) = (&receipt.message_id, Some(InboxSpliced::STORE_FAILED));
        let was_queued = self.withdraw_by(&mut self.0.control.lock(), id, cause);
        if !was_queued {
            self.fail_turn(error.clone().into());
        }
    }

    /// Queues a message, and does not wait for the store. This is for hooks and for the handlers
    /// of commands; a face sends [`Prompt`](crate::hosting::commands::Prompt).
    pub fn enqueue(&self, message: Message, delivery: Delivery) -> Result<Receipt, Error> {
        let mut control = self.0.control.lock();
        if self.is_closing() {
            return Err(Error::Closed(self.id().clone()));
        }
        let message_id = message.id.clone();
        if control.overtaken.contains(&message_id) {
            return Err(Error::Invalid(format!("the message `{message_id}` was taken back")));
        }
        if !message.can_be_queued() {
            return Err(Error::Invalid("a tool's call or result cannot be queued".into()));
        }
        // A subagent's task is part of a turn that was admitted already.
        let is_prompt = message.source == Source::User && !self.is_subagent();
        let bytes = is_prompt.then(|| self.agents().reserve_for(&message)).transpose()?;
        let target = if delivery == Delivery::FollowUp { Queue::NextTurn } else { Queue::NextStep };
        let seq = self.0.log.edit(|log| {
            let start = log.view().queue(target).len();
            if start >= MAX_QUEUED {
                return Err(Error::Invalid(format!("{MAX_QUEUED} messages are waiting already")));
            }
            let splice = InboxSpliced::insertion(target, start, Arc::new(message));
            Ok(log.append(Body::InboxSpliced(splice)))
        })?;
        let (waiter, result) = Waiter::new(bytes);
        control.waiters.insert(message_id.clone(), waiter);
        self.0.enqueued.notify_waiters();
        if delivery != Delivery::Inject {
            self.start(&mut control);
        }
        let epoch = self.0.log.epoch;
        Ok(Receipt { message_id, seq, is_repeat: false, epoch, result: Some(result) })
    }

    /// The receipt for a prompt that was queued before, if one had this id.
    pub(crate) fn repeat_receipt(&self, message_id: &str) -> Option<Receipt> {
        let seq = self.0.log.history(|history| history.prompts.seq_of(message_id))?;
        let (mut control, message_id) = (self.0.control.lock(), message_id.to_owned());
        // An earlier owner of the session may have stored it and then died.
        let is_waiting = self.queued_prompts().iter().any(|it| it.id == message_id);
        if is_waiting && !control.waiters.contains_key(&message_id) {
            control.waiters.insert(message_id.clone(), Waiter::new(None).0);
            self.start(&mut control);
        }
        Some(Receipt { message_id, seq, is_repeat: true, epoch: self.0.log.epoch, result: None })
    }

    /// Whether all the prompts of its newest run came as [`Attended`](crate::hosting::Attended).
    pub fn is_attended(&self) -> bool {
        self.0.control.lock().is_attended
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

    pub(super) fn start(&self, control: &mut Control) {
        control.awake = true;
        if self.status() == Status::Idle && control.pause.is_none() {
            self.set_status(Status::Running);
            tokio::spawn(self.clone().run_turns(self.work()));
        }
    }

    /// The messages that wait in a queue, apart from those that are [held](Self::hold_queued).
    pub fn queued(&self, queue: Queue) -> Vec<Arc<Message>> {
        self.view(|view| view.queue(queue).iter().filter(|it| !self.is_held(it)).cloned().collect())
    }

    /// What people have queued, in the order in which the model would get it.
    pub(super) fn queued_prompts(&self) -> Vec<Arc<Message>> {
        let mut queued = [Queue::NextStep, Queue::NextTurn].map(|it| self.queued(it)).concat();
        queued.retain(|message| message.source == Source::User);
        queued
    }

    /// Resolves once input waits for the next step.
    pub async fn input_queued(&self) {
        loop {
            let enqueued = self.0.enqueued.notified();
            if !self.queued(Queue::NextStep).is_empty() {
                return;
            }
            enqueued.await;
        }
    }

    /// Whether a prompt or a person's steering waits.
    pub(crate) fn has_prompts(&self) -> bool {
        !self.queued(Queue::NextTurn).is_empty()
            || self.queued(Queue::NextStep).iter().any(|it| it.source == Source::User)
    }

    /// Gives what people have queued so far, and leaves it for whoever opens the session next:
    /// this agent neither runs nor drops it. Only the first call counts.
    pub fn hold_queued(&self) -> Vec<Arc<Message>> {
        let held = self.queued_prompts();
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
                && let waiting = log.view().queue(queue)
                && let Some(start) = waiting.iter().position(|it| !self.is_held(it))
            {
                let run = waiting[start..].iter().take_while(|it| !self.is_held(it)).count();
                let count = run.min(count - taken.len());
                taken.extend(remove(log, InboxSpliced::removal(queue, start, count, outcome)));
            }
            taken
        })
    }

    /// Drops one queued message, and says whether it was still waiting.
    pub fn withdraw(&self, message_id: &str) -> bool {
        self.withdraw_by(&mut self.0.control.lock(), message_id, None)
    }

    /// Logs `by` as the [cause](InboxSpliced::dropped_by).
    pub(super) fn withdraw_by(&self, control: &mut Control, id: &str, by: Option<&str>) -> bool {
        let was_queued = self.drop_queued(control, id, &EndReason::aborted("user"), by);
        // Otherwise the end of the pause would start a turn on text that was only injected.
        if was_queued && control.pause.is_some() && !self.has_prompts() {
            control.awake = false;
        }
        was_queued
    }

    fn drop_queued(
        &self,
        control: &mut Control,
        message_id: &str,
        reason: &EndReason,
        by: Option<&str>,
    ) -> bool {
        let removed = self.0.log.edit(|log| {
            [Queue::NextTurn, Queue::NextStep].into_iter().find_map(|queue| {
                let start =
                    log.view().queue(queue).iter().position(|message| message.id == message_id)?;
                let splice = InboxSpliced::removal(queue, start, 1, Some("canceled"));
                Some(remove(log, InboxSpliced { dropped_by: by.map(String::from), ..splice }))
            })
        });
        removed.inspect(|removed| control.refuse(removed, reason)).is_some()
    }

    /// Withdraws a message if it is queued, or aborts the turn that took it if that is running.
    /// Other turns and other queued input stay.
    pub fn stop(&self, message_id: &str) {
        // A message only ever moves from a queue to a turn, so it cannot slip between the checks.
        if self.withdraw(message_id) {
            return;
        }
        self.context().emit(&Stopping { agent: self.clone(), message_id: message_id.to_owned() });
        let mut control = self.0.control.lock();
        if control.taken.iter().any(|taken| taken == message_id) {
            control.abort_turn(EndReason::aborted("user"));
        }
    }

    /// Aborts the turn or a slash command, and drops queued input, without waiting for any.
    /// With no turn to abort, text from plugins stays, such as the output of the user's commands.
    pub fn cancel(&self) {
        self.abort(EndReason::aborted("user"), true);
    }

    /// Ends the running turn with an error. Queued input stays.
    pub fn fail_turn(&self, error: Failure) {
        self.abort(EndReason::Error { error }, false);
    }

    pub(super) fn abort(&self, reason: EndReason, drop_input: bool) {
        let mut control = self.0.control.lock();
        if drop_input {
            control.pause.iter().for_each(CancellationToken::cancel);
            if self.status() == Status::Running || self.is_closing() {
                let dropped = self.dequeue(Queue::NextStep, usize::MAX, Some("canceled"));
                control.refuse(&dropped, &reason);
            }
            for it in self.queued(Queue::NextStep).iter().filter(|it| it.source == Source::User) {
                self.drop_queued(&mut control, &it.id, &reason, None);
            }
            control.refuse(&self.dequeue(Queue::NextTurn, usize::MAX, Some("canceled")), &reason);
        }
        control.abort_turn(reason);
    }

    /// After the close, on a server, whoever still waits goes on with the session's next owner.
    pub(super) fn release_waiters(&self) {
        let waiters = std::mem::take(&mut self.0.control.lock().waiters);
        if !self.is_hosted() {
            let result = TurnResult::empty(EndReason::aborted("disposed"));
            waiters.into_values().for_each(|waiter| waiter.tell(result.clone()));
        }
    }
}

impl Control {
    /// Steering that was meant for the turn does not start another.
    fn abort_turn(&mut self, reason: EndReason) {
        self.awake = false;
        if let Some(turn) = &self.turn {
            self.stopped.get_or_insert(reason);
            turn.cancel();
        }
    }

    fn refuse(&mut self, messages: &[Arc<Message>], reason: &EndReason) {
        for waiter in messages.iter().filter_map(|message| self.waiters.remove(&message.id)) {
            waiter.tell(TurnResult::empty(reason.clone()));
        }
    }
}

/// Logs a removal, and gives the messages that it takes out of their queue.
fn remove(log: &mut Edit, splice: InboxSpliced) -> Vec<Arc<Message>> {
    let removed = log.view().queue(splice.target)[splice.start..splice.end()].to_vec();
    log.append(Body::InboxSpliced(splice));
    removed
}
