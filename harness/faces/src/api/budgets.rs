//! The memory that all callers share, and which calls are refused when it is used up.

use std::num::NonZeroUsize;
use std::sync::Arc;
use std::sync::atomic::{AtomicU64, Ordering::Relaxed};

use cordis::Service;
use harness_kernel::Error;
use harness_plugins::remote::SessionError;
use metrics::{counter, gauge};
use schemars::JsonSchema;
use serde::{Deserialize, Serialize};
use tokio::sync::{Semaphore, SemaphorePermit};
use tokio::task::JoinError;
use tokio_util::task::AbortOnDropHandle;
use typert::http::Budget;
use typert::{Call, CallError, Gateway, Next, Outcome};

/// What an open stream costs beside its unsent items: its task, its buffers and its place in a log.
const STREAM_BYTES: usize = 32 << 10;
/// The size of a result is known only once it is built, so only so many of a kind are built at once.
const BUILT_AT_ONCE: usize = 4;

const HISTORY: &str = "sessions/history";
/// The methods that can read much into memory. A fork holds a whole log.
const LARGE_READS: [&str; 14] = [
    HISTORY,
    "changes/diff",
    "changes/patch",
    "changes/preview",
    "images/download",
    "images/upload",
    "sessions/diff",
    "sessions/fork",
    "sessions/get",
    "sessions/list",
    "sessions/search",
    "timeline/download",
    "timeline/event",
    "timeline/search",
];
/// Its reply can be large too. It takes no permit, since a few slow ones would hold up all others.
const COMMAND: &str = "sessions/command";

#[derive(Clone, Deserialize, Serialize, JsonSchema)]
#[serde(default, rename_all = "camelCase")]
pub(crate) struct Config {
    /// The memory for all requests of over 16 KiB, from their first byte until their calls end.
    request_budget_bytes: NonZeroUsize,
    /// The memory for all open streams, and for replies that their clients have not read yet.
    reply_budget_bytes: NonZeroUsize,
}

impl Default for Config {
    fn default() -> Self {
        Self {
            request_budget_bytes: const { NonZeroUsize::new(128 << 20).unwrap() },
            reply_budget_bytes: const { NonZeroUsize::new(256 << 20).unwrap() },
        }
    }
}

pub(crate) struct Budgets {
    pub(super) requests: Budget,
    pub(super) replies: Budget,
    /// One for each of [`LARGE_READS`].
    builders: [Semaphore; LARGE_READS.len()],
    /// The refusals of `requests` and `replies` that the metrics have counted.
    recorded: [AtomicU64; 2],
}

impl Service for Budgets {
    const NAME: &'static str = "apiBudgets";
}

impl Budgets {
    /// Holds the calls of `gateway` to new budgets. Call it after the access check is in place, so
    /// that a stranger takes nothing.
    pub(super) fn enforce(gateway: &Gateway, config: &Config) -> Arc<Self> {
        let budgets = Arc::new(Self {
            requests: Budget::new(config.request_budget_bytes.get()),
            replies: Budget::new(config.reply_budget_bytes.get()),
            builders: LARGE_READS.map(|_| Semaphore::new(BUILT_AT_ONCE)),
            recorded: Default::default(),
        });
        let shared = budgets.clone();
        gateway.intercept(move |call, next| shared.clone().admit(call, next));
        budgets
    }

    async fn admit(self: Arc<Self>, call: Call, next: Next) -> Outcome {
        let permit = self.permit(call.endpoint()).await;
        let _share = match (call.is_stream(), permit.is_some() || call.endpoint() == COMMAND) {
            (true, _) => Some(self.replies.take(STREAM_BYTES)?),
            (false, true) => Some(self.replies.take(0)?),
            (false, false) => None,
        };
        next.run(call).await
    }

    /// Reads a page of a log for a stream, under the limits of `sessions/history`. `read` gives the
    /// page and its size, which counts until the stream takes it.
    pub(super) async fn read_page<T: Send + 'static>(
        self: &Arc<Self>,
        read: impl Future<Output = Result<(T, usize), SessionError>> + Send + 'static,
    ) -> Result<T, SessionError> {
        let budgets = self.clone();
        // In a task, since the stream of a slow reader is not polled and would keep the permit.
        let task = AbortOnDropHandle::new(tokio::spawn(async move {
            let _permit = budgets.permit(HISTORY).await;
            drop(budgets.replies.take(0).map_err(refused)?);
            let (page, bytes) = read.await?;
            Ok::<_, SessionError>((page, budgets.replies.take(bytes).map_err(refused)?))
        }));
        let failed = |error: JoinError| SessionError::StoreFailed { reason: error.to_string() };
        Ok(task.await.map_err(failed)??.0)
    }

    /// Refuses a stream's next `bytes` as its carrier would, but before the work of writing them out.
    pub(super) fn check_room(&self, bytes: usize) -> Result<(), SessionError> {
        if bytes > STREAM_BYTES {
            drop(self.replies.take(0).map_err(refused)?);
        }
        Ok(())
    }

    async fn permit(&self, endpoint: &str) -> Option<SemaphorePermit<'_>> {
        let kind = LARGE_READS.iter().position(|read| *read == endpoint)?;
        self.builders[kind].acquire().await.ok()
    }

    /// Brings the metrics of the budgets up to date.
    pub(super) fn record(&self) {
        let named = [("requests", &self.requests), ("replies", &self.replies)];
        for ((name, budget), recorded) in named.into_iter().zip(&self.recorded) {
            gauge!("harness_budget_limit_bytes", "budget" => name).set(budget.limit() as f64);
            gauge!("harness_budget_used_bytes", "budget" => name).set(budget.used() as f64);
            // By the difference, since the counter outlives a budget whose row restarts.
            let refusals = budget.refusals();
            let new = refusals.saturating_sub(recorded.fetch_max(refusals, Relaxed));
            counter!("harness_budget_refusals_total", "budget" => name).increment(new);
        }
    }
}

fn refused(full: CallError) -> SessionError {
    Error::Overloaded(full.message).into()
}
