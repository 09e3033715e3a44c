//! Where session logs are kept.

use std::path::PathBuf;
use std::sync::Arc;

use async_trait::async_trait;
use futures_util::stream::BoxStream;
use serde::{Deserialize, Serialize};
use tokio_util::sync::CancellationToken;

use crate::{Event, Header, Mailbox, Reply, SessionId};

/// Consecutive events, in pages of bounded size that are never empty.
pub type Pages = BoxStream<'static, Result<Vec<Arc<Event>>, StoreError>>;

/// Keeps session logs, and lets one writer at a time append to each.
///
/// Reading never locks or changes a session.
#[async_trait]
pub trait Store: Send + Sync + 'static {
    /// Makes an empty session and becomes its writer. It is durable with its first append.
    async fn create(&self, header: &Header) -> Result<Box<dyn Writer>, StoreError>;

    /// Becomes the writer of a stored session, and cuts off a write that a crash left torn.
    async fn acquire(&self, id: &SessionId) -> Result<Acquired, StoreError>;

    /// The header of a stored session.
    async fn header(&self, id: &SessionId) -> Result<Header, StoreError>;

    /// The stored events from `seq` `from` on.
    async fn read(&self, id: &SessionId, from: u64) -> Result<Pages, StoreError>;

    /// Like [`read`](Self::read), but at the end it waits for more, from any process.
    async fn follow(&self, id: &SessionId, from: u64) -> Result<Pages, StoreError>;

    /// A `seq` below which no event has the type `name`: where a reader who wants those can start.
    async fn start_for(&self, _id: &SessionId, _name: &str) -> Result<u64, StoreError> {
        Ok(0)
    }

    /// Every session, in any order.
    async fn list(&self) -> Result<Vec<SessionSummary>, StoreError>;

    /// Whether some process is known to hold a lock on the session. Asking takes no lock.
    async fn is_locked(&self, _id: &SessionId) -> Result<bool, StoreError> {
        Ok(false)
    }

    /// How to reach a session's writer on another host, if this store can.
    fn mailbox(&self) -> Option<Arc<dyn Mailbox>> {
        None
    }

    /// Whether its server, if it has one, was there when last heard of. This asks nobody.
    fn is_reachable(&self) -> bool {
        true
    }
}

/// The right to append to one session. Dropping it gives the right up, at once or in time.
#[async_trait]
pub trait Writer: Send + Sync + 'static {
    /// Tells this writer from all others that the session has had. It is below 2^53.
    fn epoch(&self) -> u64;

    /// The file that it writes, if there is one.
    fn path(&self) -> Option<PathBuf> {
        None
    }

    /// Makes `events` durable. They must continue the log with no gap.
    ///
    /// After an error other than [`StoreError::Lost`], the caller may try the same events again,
    /// with more after them, and none may then be stored twice.
    async fn append(&mut self, events: &[Arc<Event>]) -> Result<(), StoreError>;

    /// Like [`append`](Self::append), with `replies` to letters of the [`Mailbox`] in the same commit.
    async fn append_with(
        &mut self,
        events: &[Arc<Event>],
        _replies: &[Reply],
    ) -> Result<(), StoreError> {
        self.append(events).await
    }

    /// Fires if the store learns, between appends, that the right is gone.
    fn lost(&self) -> CancellationToken {
        CancellationToken::new()
    }

    /// Gives the right up, and returns when another writer can take it.
    async fn release(self: Box<Self>) {}
}

/// A stored session, and the right to append to it.
pub struct Acquired {
    /// Its header.
    pub header: Header,
    /// Its events, without the chunks.
    pub events: Vec<Arc<Event>>,
    /// The `seq` of the next event.
    pub next_seq: u64,
    /// The `time` of the last event, chunk or not; 0 if there is none.
    pub last_time: u64,
    /// Its writer.
    pub writer: Box<dyn Writer>,
}

/// A line in a list of sessions.
#[derive(Debug, Clone, PartialEq)]
pub struct SessionSummary {
    /// Its header.
    pub header: Header,
    /// Its newest title.
    pub title: Option<String>,
    /// When it was last written, in Unix milliseconds.
    pub updated_at: u64,
    /// Whether it ends in a turn whose writer [holds a lock](Store::is_locked) on it.
    pub is_locked_in_turn: bool,
}

/// Why a store refused or failed.
#[derive(Debug, Clone, PartialEq, Serialize, Deserialize, thiserror::Error)]
#[non_exhaustive]
pub enum StoreError {
    /// No session has the id.
    #[error("there is no session `{0}`")]
    NotFound(SessionId),
    /// A session has the id already.
    #[error("session `{0}` already exists")]
    Exists(SessionId),
    /// Another writer has the session.
    #[error("session `{0}` is open in another process; close it there, or fork it")]
    Busy(SessionId),
    /// This writer no longer has the session, and never will again.
    #[error("session `{0}` was taken over, moved or changed by another process")]
    Lost(SessionId),
    /// The log cannot be trusted, and was left as it is.
    #[error("{place}: {cause}; the log was left untouched")]
    Damaged {
        /// Where, such as `file:line`.
        place: String,
        /// What is wrong there.
        cause: String,
    },
    /// The disk or the database failed.
    #[error("{0}")]
    Failed(String),
}

impl StoreError {
    /// Refuses `events` unless they continue a log whose next event is `next_seq`.
    pub fn unless_contiguous(next_seq: u64, events: &[Arc<Event>]) -> Result<(), Self> {
        match events.iter().zip(next_seq..).find(|(event, seq)| event.seq != *seq) {
            Some((event, seq)) => {
                Err(Self::Failed(format!("cannot store event {} where {seq} is due", event.seq)))
            }
            None => Ok(()),
        }
    }
}
