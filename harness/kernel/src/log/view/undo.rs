//! Which turns have been taken back.

use std::collections::BTreeSet;

use serde::{Deserialize, Serialize};

use super::SessionView;
use crate::log::data::Restore;
use crate::log::{Body, Event};

#[derive(Debug, Clone, Default, PartialEq, Serialize, Deserialize)]
pub(super) struct Undone {
    turns: BTreeSet<u64>,
    /// Those that were undone since a turn last started, the newest undo last.
    redoable: Vec<u64>,
    restoring: Option<Restore>,
}

impl Undone {
    pub(super) fn apply(&mut self, event: &Event) {
        match event.body() {
            Body::TurnStart(_) => self.redoable.clear(),
            Body::RestoreStarted(restore) => self.restoring = Some(restore.clone()),
            Body::RestoreAbandoned(_) => self.restoring = None,
            Body::TurnUndone(rewind) => {
                self.turns.insert(rewind.turn);
                self.redoable.push(rewind.turn);
                self.restoring = None;
            }
            Body::TurnRedone(rewind) => {
                self.turns.remove(&rewind.turn);
                self.redoable.retain(|turn| *turn != rewind.turn);
                self.restoring = None;
            }
            _ => {}
        }
    }
}

impl SessionView {
    /// The turns that have been undone. Their events stay in the log, and a face leaves them out.
    pub fn undone_turns(&self) -> &BTreeSet<u64> {
        &self.undone.turns
    }

    /// The turn that an undo would take back.
    pub fn undoable_turn(&self) -> Option<u64> {
        (1..=self.turn).rev().find(|turn| !self.undone.turns.contains(turn))
    }

    /// The turn that a redo would bring back.
    pub fn redoable_turn(&self) -> Option<u64> {
        self.undone.redoable.last().copied()
    }

    /// An undo or redo that has begun on the files, and not ended.
    pub fn restoring(&self) -> Option<&Restore> {
        self.undone.restoring.as_ref()
    }
}
