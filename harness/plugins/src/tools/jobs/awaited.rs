//! Keeps a subagent's job inside its turn.
//!
//! So all that holds for a turn holds for these jobs: its budget, cancelling and undo. No face can
//! take a turn for done while one is at work.

use cordis::{Context, Next, Plugin};
use futures_util::StreamExt;
use futures_util::future::join_all;
use futures_util::stream::FuturesUnordered;
use harness_kernel::agent::{AfterTurn, Completing, Delivery};
use harness_kernel::model::Message;

use super::{ToolJobs, unread};

/// Before the user's Stop hooks, which are for when the work is done.
const COMPLETING_ORDER: i32 = 50;
/// Before checkpoints stop watching.
const AFTER_TURN_ORDER: i32 = -100;

pub(super) fn register(ctx: &Context) {
    ctx.wrap_at(COMPLETING_ORDER, wait_for_one);
    ctx.wrap_at(AFTER_TURN_ORDER, |ended: AfterTurn, next: Next<AfterTurn>| async move {
        let running = unread::jobs(&ended.agent).into_iter().filter(|job| job.is_running());
        let killed = running.map(async |job| {
            tracing::warn!("the job {} was ended with its turn: {:?}", job.id, job.label);
            job.kill().await;
        });
        join_all(killed).await;
        next.run(ended).await;
    });
}

/// Lets the turn complete only once the model has had every answer. Steering ends the wait too.
async fn wait_for_one(request: Completing, next: Next<Completing>) {
    let (agent, jobs) = (&request.agent, unread::jobs(&request.agent));
    if jobs.is_empty() {
        return next.run(request).await;
    }
    let mut ends = FuturesUnordered::from_iter(jobs.iter().map(|job| job.ended()));
    tokio::select! {
        biased;
        () = request.cancellation.cancelled() => return,
        () = agent.input_queued() => return,
        _ = ends.next() => {}
    }
    // Queued input makes the turn go on. The answers follow as reminders, which a cancel or a limit
    // cannot drop, as it can the queue.
    let note = Message::reminder(ToolJobs::NAME, "A background subagent has ended.");
    if let Err(error) = agent.enqueue(note, Delivery::Inject) {
        tracing::debug!("the end of a subagent went unannounced: {error}");
    }
}
