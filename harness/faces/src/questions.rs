//! Brings requests for approval to the loop of a face, so that each follows what led to it.

use async_trait::async_trait;
use harness_kernel::tool::{ApprovalOutcome, ApprovalRequest, Approver};
use tokio::sync::{mpsc, oneshot};

pub(crate) struct Question {
    pub(crate) request: ApprovalRequest,
    /// It is closed once the request is withdrawn.
    pub(crate) reply: oneshot::Sender<ApprovalOutcome>,
}

pub(crate) fn channel() -> (impl Approver, mpsc::UnboundedReceiver<Question>) {
    let (sender, questions) = mpsc::unbounded_channel();
    (Asker(sender), questions)
}

struct Asker(mpsc::UnboundedSender<Question>);

#[async_trait]
impl Approver for Asker {
    async fn show(&self, request: ApprovalRequest) -> ApprovalOutcome {
        let (reply, outcome) = oneshot::channel();
        self.0.send(Question { request, reply }).ok();
        outcome.await.unwrap_or(ApprovalOutcome::Unavailable)
    }
}
