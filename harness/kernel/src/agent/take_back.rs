//! Giving prompts back to their sender, over a connection that may lose or reorder what it carries.

use std::collections::VecDeque;

use super::Agent;
use crate::hosting::commands::{TakeBack, TakenBack};

/// The newest ids of some kind. They guard against requests that are still on their way, so they
/// need not outlast the agent.
#[derive(Default)]
pub(super) struct RecentIds(VecDeque<String>);

impl RecentIds {
    const LIMIT: usize = 1000;

    pub(super) fn contains(&self, id: &str) -> bool {
        self.0.iter().any(|known| known == id)
    }

    /// Says whether it is new.
    fn insert(&mut self, id: &str) -> bool {
        if self.contains(id) {
            return false;
        }
        if self.0.len() == Self::LIMIT {
            self.0.pop_front();
        }
        self.0.push_back(id.to_owned());
        true
    }
}

impl Agent {
    pub(crate) fn take_back(&self, request: TakeBack) -> TakenBack {
        let TakeBack { request_id, message_ids, stops } = request;
        let dropped = || self.0.log.history(|history| history.prompts.dropped_by(&request_id));
        let mut control = self.0.control.lock();
        let is_first = control.take_backs.insert(&request_id) && dropped().is_empty();
        if is_first {
            for prompt in self.queued_prompts() {
                if stops || message_ids.contains(&prompt.id) {
                    self.withdraw_by(&mut control, &prompt.id, Some(&request_id));
                }
            }
        }
        let mut unsent = message_ids;
        unsent.retain(|id| self.0.log.history(|history| history.prompts.seq_of(id)).is_none());
        for id in &unsent {
            control.overtaken.insert(id);
        }
        drop(control);
        if is_first && stops {
            self.cancel();
        }
        TakenBack { seqs: dropped(), unsent }
    }
}
