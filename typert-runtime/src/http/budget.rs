//! Memory that many requests, or many replies, share.

use std::sync::Arc;
use std::sync::atomic::{AtomicU64, AtomicUsize, Ordering::Relaxed};

use axum::body::Bytes;

use crate::contract::codes::Code;
use crate::service::CallError;

/// A request or a batch of items of this size is never refused, so that ordinary calls pass while
/// a budget is used up.
pub(super) const FREE_BYTES: usize = 16 << 10;

/// A number of bytes that its users share, for [`Options`](super::Options). Clones are handles on
/// one budget, so routers and interceptors can share it.
#[derive(Clone, Debug)]
pub struct Budget(Arc<Counts>);

#[derive(Debug)]
struct Counts {
    limit: usize,
    used: AtomicUsize,
    refusals: AtomicU64,
}

impl Budget {
    /// A budget of `limit` bytes.
    pub fn new(limit: usize) -> Self {
        Self(Arc::new(Counts { limit, used: AtomicUsize::new(0), refusals: AtomicU64::new(0) }))
    }

    /// Its size in bytes.
    pub fn limit(&self) -> usize {
        self.0.limit
    }

    /// The bytes that are held now.
    pub fn used(&self) -> usize {
        self.0.used.load(Relaxed)
    }

    /// How often it has refused.
    pub fn refusals(&self) -> u64 {
        self.0.refusals.load(Relaxed)
    }

    /// Holds `bytes` until the share is dropped. Any size fits while some of the budget is left.
    ///
    /// # Errors
    /// `too-many-calls`, if it is used up.
    pub fn take(&self, bytes: usize) -> Result<Share, CallError> {
        if self.used() < self.limit() {
            return Ok(self.charge(bytes));
        }
        self.0.refusals.fetch_add(1, Relaxed);
        let message =
            format!("the server's budget of {} bytes is used up; try again", self.limit());
        Err(CallError::new(Code::TooManyCalls, message))
    }

    /// Holds `bytes` whether or not they fit.
    pub(super) fn charge(&self, bytes: usize) -> Share {
        self.0.used.fetch_add(bytes, Relaxed);
        Share { budget: self.clone(), bytes }
    }
}

/// A part of a [`Budget`]. Dropping it gives that back.
#[derive(Debug)]
#[must_use = "dropping a share gives it back"]
pub struct Share {
    budget: Budget,
    bytes: usize,
}

impl Share {
    pub(super) fn bytes(&self) -> usize {
        self.bytes
    }

    /// Adds to the share, unless all shares together would then pass `limit`.
    pub(super) fn grow(&mut self, more: usize, limit: usize) -> bool {
        let Counts { used, refusals, .. } = &*self.budget.0;
        let add = |used: usize| used.checked_add(more).filter(|used| *used <= limit);
        let fits = used.fetch_update(Relaxed, Relaxed, add).is_ok();
        if fits {
            self.bytes += more;
        } else {
            refusals.fetch_add(1, Relaxed);
        }
        fits
    }
}

impl Drop for Share {
    fn drop(&mut self) {
        self.budget.0.used.fetch_sub(self.bytes, Relaxed);
    }
}

/// A reply, which counts against `budget` until it has been written. It is never refused, since
/// its method has run.
pub(super) fn reply(budget: Option<&Budget>, bytes: Vec<u8>) -> Bytes {
    match budget {
        Some(budget) => {
            Bytes::from_owner(Unsent { _share: budget.charge(bytes.capacity()), bytes })
        }
        None => bytes.into(),
    }
}

/// As [`reply`], for items of a stream. Its client can resume, so large ones may be refused.
pub(super) fn items(budget: Option<&Budget>, bytes: Vec<u8>) -> Result<Bytes, CallError> {
    match budget {
        Some(budget) if bytes.len() > FREE_BYTES => {
            Ok(Bytes::from_owner(Unsent { _share: budget.take(bytes.capacity())?, bytes }))
        }
        _ => Ok(reply(budget, bytes)),
    }
}

struct Unsent {
    bytes: Vec<u8>,
    _share: Share,
}

impl AsRef<[u8]> for Unsent {
    fn as_ref(&self) -> &[u8] {
        &self.bytes
    }
}
