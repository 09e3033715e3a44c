//! Puts the conversation back as it was at an earlier event. The log only grows.

use std::sync::Arc;

use super::Pause;
use crate::Error;
use crate::hosting::replay;
use crate::log::data::{Direction, Rewind};
use crate::log::{Body, Event, Snapshot};

impl Pause {
    /// The event that undoes or redoes `turn`, by making the history and the plan what they were after
    /// `events`, which are the start of the log. Append it while the agent is still paused.
    pub fn rewind(
        &self,
        turn: u64,
        direction: Direction,
        events: &[Arc<Event>],
    ) -> Result<Body, Error> {
        let Snapshot { view, history } = replay(self.agent().id(), Snapshot::default(), events)?;
        let mut entries = history.entries;
        let keep = self.agent().with_history(|now| {
            now.iter().zip(&entries).take_while(|(now, then)| now == then).count()
        });
        let rewind = Rewind {
            turn,
            keep,
            restored: entries.split_off(keep),
            todos: view.todos,
            failed_turns: history.failed_turns,
            context_tokens: view.context_tokens,
        };
        Ok(match direction {
            Direction::Undo => Body::TurnUndone(rewind),
            Direction::Redo => Body::TurnRedone(rewind),
        })
    }
}
