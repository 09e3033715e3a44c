//! All that an agent needs to go on with a session, and the form in which stores cache it.

use std::io;

use serde::Serialize;
use serde::de::DeserializeOwned;

use super::{History, SessionView};
use crate::log::{Body, EndReason, Event};

/// Raise it with any change to what the fold gives, so that cached results are worked out again.
const FOLD_VERSION: u32 = 5;
/// So that 1 MiB of data weighs one interval, however few events hold it.
const BYTES_PER_WEIGHT: u64 = (1 << 20) / Snapshot::INTERVAL;

/// A session's view and the model's history, after the same events.
#[derive(Debug, Clone, Default, PartialEq)]
pub struct Snapshot {
    pub(crate) view: SessionView,
    pub(crate) history: History,
}

impl Snapshot {
    /// How much of a log a reader may have to fold after the last snapshot, by [`Self::weight`].
    pub const INTERVAL: u64 = 4096;

    /// Takes in the next event, or says why it cannot follow those before it. Chunks may be
    /// skipped. After an error the session cannot be resumed, and only the view is of use.
    pub fn apply(&mut self, event: &Event) -> Result<(), String> {
        self.apply_new(event).inspect_err(|_| self.view.apply(event))
    }

    /// Like [`apply`](Self::apply), but an event that is refused stays out of the view too.
    pub(crate) fn apply_new(&mut self, event: &Event) -> Result<(), String> {
        self.check(event)?;
        self.history.apply(event, self.view.turn)?;
        self.history.prompts.apply(event, &self.view);
        self.view.apply(event);
        Ok(())
    }

    fn check(&self, event: &Event) -> Result<(), String> {
        match event.body() {
            Body::InboxSpliced(splice) if splice.end() > self.view.queue(splice.target).len() => {
                Err("it changes input that is not in the queue".into())
            }
            Body::InboxSpliced(splice) if !splice.inserted.iter().all(|it| it.can_be_queued()) => {
                Err("it queues a tool's call or result".into())
            }
            body @ Body::Unknown { name, .. } if !event.ignorable && !body.is_known_to_dsh() => {
                Err(format!("its type `{name}` is unknown, and not marked as ignorable"))
            }
            _ => Ok(()),
        }
    }

    /// Says why the turn that a crash left open cannot be closed, if it cannot.
    pub(crate) fn check_repair(&self) -> Result<(), String> {
        if !self.view.is_in_turn() {
            return Ok(());
        }
        let (mut repaired, (drafts, _)) =
            (self.clone(), self.view.end_turn(EndReason::Interrupted));
        let mut events = drafts.into_iter().zip(self.view.next_seq..);
        events.try_for_each(|(draft, seq)| repaired.apply(&Event::new(seq, draft.body)))
    }

    /// Roughly what it costs to read and fold an event.
    pub fn weight(event: &Event) -> u64 {
        if event.is_chunk() {
            return 1;
        }
        let mut bytes = ByteCount(event.stored_bytes() as u64);
        if event.is_fully_typed() {
            // It was not read from a store, so its size is not known yet.
            drop(serde_json::to_writer(&mut bytes, event.body()));
        }
        (bytes.0 / BYTES_PER_WEIGHT).max(16)
    }

    /// The part that readers need.
    pub fn view(&self) -> &SessionView {
        &self.view
    }

    /// The bytes of all but the view, which is cached apart so that readers need not load these.
    pub fn encode_history(&self) -> Vec<u8> {
        encode(&(self.view.next_seq, &self.history))
    }

    /// Joins a view and the [history](Self::encode_history) that was encoded with it.
    pub fn decode(view: SessionView, history: &[u8]) -> Option<Self> {
        let (next_seq, history): (u64, History) = decode(history)?;
        (next_seq == view.next_seq && history.is_consistent()).then_some(Self { view, history })
    }
}

struct ByteCount(u64);

impl io::Write for ByteCount {
    fn write(&mut self, bytes: &[u8]) -> io::Result<usize> {
        self.0 += bytes.len() as u64;
        Ok(bytes.len())
    }

    fn flush(&mut self) -> io::Result<()> {
        Ok(())
    }
}

pub(super) fn encode(value: &impl Serialize) -> Vec<u8> {
    // Only a path that is not UTF-8 fails, and no bytes read as no cache.
    serde_json::to_vec(&(FOLD_VERSION, value)).unwrap_or_default()
}

pub(super) fn decode<T: DeserializeOwned>(bytes: &[u8]) -> Option<T> {
    let (version, value): (u32, T) = serde_json::from_slice(bytes).ok()?;
    (version == FOLD_VERSION).then_some(value)
}
