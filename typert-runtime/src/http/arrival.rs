//! The memory and the time that a request may take while it arrives, as a body or on a WebSocket.

use std::pin::Pin;
use std::sync::atomic::Ordering::Relaxed;
use std::task::{Context, Poll, ready};

use axum::http::StatusCode;
use tokio::time::{Instant, Sleep};

use super::{Refusal, Server};

/// What a request may hold outside the budget, so that ordinary calls pass while it is used up.
pub(super) const FREE_BYTES: usize = 16 << 10;
/// The least that must arrive within each `body_timeout`, unless the request ends. It is also at
/// least a twentieth of what has come, so whoever holds a large share must keep sending.
pub(super) const MIN_PROGRESS_BYTES: usize = 1 << 10;

/// One request that is arriving. Dropping it gives back its share of the budget.
pub(super) struct Arrival<'a> {
    server: &'a Server,
    budget: usize,
    share: usize,
    /// When it is cut off, unless it has reached this length by then. A request that is all there
    /// needs no timer.
    deadline: Option<(Pin<Box<Sleep>>, usize)>,
}

impl<'a> Arrival<'a> {
    /// A request of `max_bytes` always fits while no other is arriving.
    pub(super) fn new(server: &'a Server, max_bytes: usize) -> Self {
        let budget = server.options.max_buffered_bytes.max(max_bytes);
        Self { server, budget, share: 0, deadline: None }
    }

    /// Lets the request hold `bytes` in all. It refuses and does not wait, since requests that each
    /// wait for the others would never end.
    pub(super) fn reserve(&mut self, bytes: usize) -> Result<(), Refusal> {
        let (more, budget) = (bytes.saturating_sub(FREE_BYTES + self.share), self.budget);
        let add = |used: usize| used.checked_add(more).filter(|used| *used <= budget);
        if more > 0 && self.server.buffered.fetch_update(Relaxed, Relaxed, add).is_err() {
            let message = format!("requests of {budget} bytes in all are arriving; try again");
            return Err((StatusCode::TOO_MANY_REQUESTS, message));
        }
        self.share += more;
        Ok(())
    }

    /// Ready once the request has stalled. `length` is how much of it has come.
    pub(super) fn poll_stall(&mut self, length: usize, context: &mut Context<'_>) -> Poll<Refusal> {
        let timeout = self.server.options.body_timeout;
        let Some(due) = Instant::now().checked_add(timeout) else { return Poll::Pending };
        let (timer, goal) =
            self.deadline.get_or_insert_with(|| (Box::pin(tokio::time::sleep_until(due)), 0));
        if length >= *goal {
            *goal = length + MIN_PROGRESS_BYTES.max(length / 20);
            timer.as_mut().reset(due);
        }
        ready!(timer.as_mut().poll(context));
        let message = format!("the request stalled for {timeout:?}, after {length} bytes");
        Poll::Ready((StatusCode::REQUEST_TIMEOUT, message))
    }
}

impl Drop for Arrival<'_> {
    fn drop(&mut self) {
        if self.share > 0 {
            self.server.buffered.fetch_sub(self.share, Relaxed);
        }
    }
}
