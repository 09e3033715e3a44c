//! `approval/request`: the one request that the server sends.

use std::collections::HashMap;
use std::sync::atomic::{AtomicBool, Ordering};

use async_trait::async_trait;
use harness_kernel::{ApprovalOutcome, ApprovalRequest, Approver};
use parking_lot::Mutex;
use serde::Deserialize;
use serde_json::value::RawValue;
use tokio::sync::oneshot;

use super::frame::Outgoing;
use crate::stdio::Output;

pub(super) struct Approvals {
    output: Output,
    /// A client that has not asked for these requests would never answer.
    wanted: AtomicBool,
    waiting: Mutex<HashMap<String, oneshot::Sender<ApprovalOutcome>>>,
}

impl Approvals {
    pub(super) fn new(output: Output) -> Self {
        Self { output, wanted: AtomicBool::new(false), waiting: Mutex::default() }
    }

    pub(super) fn set_wanted(&self, wanted: bool) {
        self.wanted.store(wanted, Ordering::Relaxed);
    }

    /// Takes a response. An error, or a result that names no outcome, allows nothing.
    pub(super) fn answer(&self, id: &RawValue, result: Option<&RawValue>) {
        #[derive(Deserialize)]
        struct Answer {
            outcome: ApprovalOutcome,
        }

        let Ok(id) = serde_json::from_str::<String>(id.get()) else { return };
        let Some(waiter) = self.waiting.lock().remove(&id) else { return };
        let answer = result.and_then(|result| serde_json::from_str::<Answer>(result.get()).ok());
        waiter.send(answer.map_or(ApprovalOutcome::Unavailable, |answer| answer.outcome)).ok();
    }
}

#[async_trait]
impl Approver for Approvals {
    async fn decide(&self, request: ApprovalRequest) -> ApprovalOutcome {
        if !self.wanted.load(Ordering::Relaxed) {
            return ApprovalOutcome::Unavailable;
        }
        let (waiter, outcome) = oneshot::channel();
        {
            let mut waiting = self.waiting.lock();
            // Requests that were withdrawn.
            waiting.retain(|_, waiter| !waiter.is_closed());
            waiting.insert(request.id.clone(), waiter);
        }
        let message = Outgoing::request(request.id.clone(), "approval/request", &request);
        if self.output.send_json(&message).await.is_err() {
            return ApprovalOutcome::Unavailable;
        }
        outcome.await.unwrap_or(ApprovalOutcome::Unavailable)
    }
}
