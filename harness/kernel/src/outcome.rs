//! Waiting for the turn that takes a prompt, by reading the log.

use futures_util::TryStreamExt;

use crate::commands::{Queued, Wake};
use crate::data::{Body, EndReason, InboxSpliced, Queue};
use crate::hosts::OWNER_CHECK;
use crate::{Agents, Cursor, Error, Followed, Outcome, SessionId, Usage};

impl Agents {
    /// Waits for the end of the turn that takes a prompt, on whichever host it runs.
    /// If that host dies, the session is taken over, and an open turn ends as `interrupted`.
    /// An error ends the wait only: a prompt that is still queued runs later.
    pub async fn outcome(&self, id: &SessionId, queued: &Queued) -> Result<Outcome, Error> {
        tokio::select! {
            biased;
            outcome = self.read_outcome(id, queued) => outcome,
            error = self.keep_awake(id, queued) => Err(error),
        }
    }

    async fn read_outcome(&self, id: &SessionId, queued: &Queued) -> Result<Outcome, Error> {
        let mut log = self.follow(id, Cursor::stored(queued.seq));
        let mut progress = Progress::Unseen;
        loop {
            match log.try_next().await?.ok_or_else(|| Error::Closed(id.clone()))? {
                Followed::Events(events, _) => {
                    if let Some(outcome) =
                        events.iter().find_map(|event| progress.see(event.body()))
                    {
                        return Ok(outcome);
                    }
                }
                Followed::Reset(_) => {
                    log = self.follow(id, Cursor::stored(queued.seq));
                    progress = Progress::Unseen;
                }
            }
        }
    }

    /// Wakes each later owner of a session, since resuming alone runs nothing.
    async fn keep_awake(&self, id: &SessionId, queued: &Queued) -> Error {
        let mut epoch = queued.epoch;
        loop {
            tokio::time::sleep(OWNER_CHECK).await;
            if let Some(agent) = self.get(id)
                && let Some(outage) = agent.outage()
                && agent.queued(Queue::NextTurn).iter().any(|it| it.id == queued.message_id)
            {
                return outage.into();
            }
            match self.wake_successor(id, epoch).await {
                Ok(awake) => epoch = awake,
                Err(error) => return error,
            }
        }
    }

    async fn wake_successor(&self, id: &SessionId, epoch: u64) -> Result<u64, Error> {
        if self.owner(id).await? == Some(epoch) { Ok(epoch) } else { self.ask(id, Wake).await }
    }
}

/// How far a message has come, from the event that queued it on.
enum Progress {
    Unseen,
    Waiting { queue: Queue, position: usize },
    Taken { text: String, usage: Usage },
}

impl Progress {
    fn see(&mut self, body: &Body) -> Option<Outcome> {
        match (&mut *self, body) {
            (Self::Unseen, Body::InboxSpliced(splice)) => {
                *self = Self::Waiting { queue: splice.target, position: splice.start };
            }
            (Self::Waiting { queue, position }, Body::InboxSpliced(splice))
                if splice.target == *queue && splice.start <= *position =>
            {
                let InboxSpliced { start, removed_count, inserted, outcome, .. } = splice;
                let removed = removed_count.unwrap_or(0);
                if *position >= start + removed {
                    *position = *position - removed + inserted.len();
                } else if outcome.is_some() {
                    return Some(Outcome::empty(EndReason::aborted("user")));
                } else {
                    *self = Self::Taken { text: String::new(), usage: Usage::default() };
                }
            }
            (Self::Taken { text, usage }, Body::AssistantMessage(answer)) => {
                *usage += answer.usage.unwrap_or_default();
                if let Some(newer) = Some(answer.message.text()).filter(|text| !text.is_empty()) {
                    *text = newer;
                }
            }
            (Self::Taken { text, usage }, Body::TurnEnd(end)) => {
                let (text, reason) = (std::mem::take(text), end.reason.clone());
                return Some(Outcome { text, reason, usage: *usage });
            }
            _ => {}
        }
        None
    }
}
