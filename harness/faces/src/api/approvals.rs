//! The Typert service `approvals`: calls that wait for a person.

use std::collections::HashMap;
use std::sync::Arc;
use std::time::Duration;

use cordis::{Context, Need, NoConfig, Plugin};
use harness_kernel::{
    Agent, Agents, ApprovalOutcome, ApprovalRequest, Approver, Command, Register,
};
use harness_plugins::remote::{Api, FrontModule, Session, SessionError};
use parking_lot::Mutex;
use tokio::sync::oneshot;
use tokio::time::{Instant, sleep};
use tokio_util::sync::CancellationToken;
use typert::Live;

use super::sessions::{Fold, PendingApproval};

const EARLY_ANSWER_PATIENCE: Duration = Duration::from_secs(10);
const EARLY_ANSWER_RETRY: Duration = Duration::from_millis(10);

pub(crate) struct ApprovalService;

impl Plugin for ApprovalService {
    const NAME: &'static str = "api-approvals";
    const ABOUT: &'static str = "Serves the `approvals` methods, and the app's approval cards.";
    type Config = NoConfig;

    fn inject() -> Vec<Need> {
        vec![Need::of::<Api>(), Need::of::<Agents>()]
    }

    async fn mount(ctx: Context, _: NoConfig) -> anyhow::Result<()> {
        let agents = ctx.require()?;
        ctx.provide::<dyn Approver>(Arc::new(Clients { agents, unmounted: ctx.unmounted() }))?;
        ctx.add_command(|agent: &Agent, Answer { id, outcome }| {
            let waiter = agent.local::<Waiting>().lock().remove(&id);
            Ok(waiter.is_some_and(|waiter| waiter.send(outcome.into()).is_ok()))
        });
        FrontModule::offer(&ctx, "approvals");
        Api::mount(&ctx, Self)
    }
}

/// An agent's requests for approval, by id.
type Waiting = Mutex<HashMap<String, oneshot::Sender<ApprovalOutcome>>>;

/// Waits for any client to answer, however long that takes. Clients see the question in the log.
struct Clients {
    agents: Arc<Agents>,
    unmounted: CancellationToken,
}

#[async_trait::async_trait]
impl Approver for Clients {
    async fn decide(&self, request: ApprovalRequest) -> ApprovalOutcome {
        let (waiter, outcome) = oneshot::channel();
        if let Some(agent) = self.agents.get(&request.session_id) {
            let waiting = agent.local::<Waiting>();
            let mut waiting = waiting.lock();
            // Requests that were withdrawn.
            waiting.retain(|_, waiter| !waiter.is_closed());
            waiting.insert(request.id, waiter);
        } else {
            drop(waiter);
        }
        let outcome = self.unmounted.run_until_cancelled(outcome).await;
        outcome.and_then(Result::ok).unwrap_or(ApprovalOutcome::Unavailable)
    }
}

#[typert::wire(name = "ApprovalAnswer")]
#[derive(Clone)]
struct Answer {
    /// The `id` of a pending approval.
    id: String,
    /// For a request without a `host`, every yes counts as `allowed-once`.
    outcome: Verdict,
}

#[typert::wire(name = "ApprovalVerdict")]
#[derive(Clone, Copy)]
#[serde(rename_all = "kebab-case")]
enum Verdict {
    AllowedOnce,
    AllowedForSession,
    AllowedAlways,
    Rejected,
}

impl Command for Answer {
    const NAME: &'static str = "approvals/answer";
    /// Whether the request was still waiting.
    type Reply = bool;
}

impl From<Verdict> for ApprovalOutcome {
    fn from(verdict: Verdict) -> Self {
        match verdict {
            Verdict::AllowedOnce => Self::AllowedOnce,
            Verdict::AllowedForSession => Self::AllowedForSession,
            Verdict::AllowedAlways => Self::AllowedAlways,
            Verdict::Rejected => Self::Rejected,
        }
    }
}

#[typert::error]
#[derive(Debug, thiserror::Error)]
enum AnswerError {
    /// It was answered already, or its call has ended.
    #[error("no call waits for that approval")]
    ApprovalNotFound,
    #[error(transparent)]
    #[typert(flatten)]
    Session(#[from] SessionError),
}

/// Tool calls that want more rights than their session has.
#[typert::service("approvals")]
impl ApprovalService {
    /// The session's calls that wait for an answer.
    #[remote]
    async fn list(&self, agent: Live<Session>) -> Result<Vec<PendingApproval>, SessionError> {
        let (fold, is_abandoned) = Fold::of(&agent).await?;
        Ok(fold.approvals(is_abandoned))
    }

    /// Allows one call or a host, or rejects it. The first answer counts.
    #[remote]
    async fn answer(&self, agent: Live<Session>, request: Answer) -> Result<(), AnswerError> {
        // A client can read the question in the log before the call has begun to wait.
        let deadline = Instant::now() + EARLY_ANSWER_PATIENCE;
        while let Some(was_waiting) = agent.peek(request.clone()).await? {
            if was_waiting {
                return Ok(());
            }
            let (fold, is_abandoned) = Fold::of(&agent).await?;
            let is_open = fold.approvals(is_abandoned).iter().any(|it| it.id == request.id);
            if !is_open || Instant::now() > deadline {
                break;
            }
            sleep(EARLY_ANSWER_RETRY).await;
        }
        Err(AnswerError::ApprovalNotFound)
    }
}
