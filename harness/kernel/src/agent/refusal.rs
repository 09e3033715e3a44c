//! Takes a turn that a content filter refused out of the history, or it would be refused again.

use super::{Agent, Route};
use crate::Message;

const SOURCE: &str = "content-filter";
const NOTE: &str = "A turn was removed here, because the provider's content filter refused it. \
    Any tools that ran in it have had their effect.";

impl Agent {
    /// It is done before a request, not at the refusal, so that it cures stored sessions too.
    pub(super) fn remove_refused_turns(&self, route: &Route) {
        let failed = self.0.log.state(|state| state.failed_turns.clone());
        for (turn, _) in failed.iter().filter(|(_, failure)| route.adapter.is_refusal(failure)) {
            let range = self.with_history(|history| {
                let mut messages = history.iter().filter(|entry| entry.turn == *turn);
                let first = messages.next().filter(|entry| !entry.message.is_from(SOURCE))?;
                Some((first.seq, messages.next_back().unwrap_or(first).seq))
            });
            if let Some((start, end)) = range {
                self.replace_history(start, end, Message::reminder(SOURCE, NOTE), &[]).ok();
            }
        }
    }
}
