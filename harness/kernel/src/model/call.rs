//! The one way to a model. Every request passes [`Agent::call_model`], which retries and counts.

use std::sync::Arc;
use std::time::Duration;

use futures_util::StreamExt;

use super::answer::PartialAnswer;
use super::{
    Block, Chunk, Failure, Finish, Model, ModelInfo, ModelRequest, RetryMode, RetryPolicy, Usage,
};
use crate::agent::Agent;
use crate::log::data::{AssistantChunk, Retry, RetryStarted, Step};
use crate::log::{Body, Log, StoreError};
use crate::{fresh_id, metrics};

/// A model, and how to ask it.
#[derive(Clone)]
#[non_exhaustive]
pub struct Route {
    /// The adapter.
    pub adapter: Arc<dyn Model>,
    /// The model's id.
    pub model: String,
    /// Its limits, with the agent's own `max_tokens` if it has one.
    pub info: ModelInfo,
    /// Which failures to try again; at first the adapter's policy.
    pub retry: RetryPolicy,
}

impl Route {
    /// The route to one of an adapter's models.
    pub fn new(adapter: Arc<dyn Model>, model: String) -> Self {
        Self { info: adapter.info(&model), retry: adapter.retry_policy(), adapter, model }
    }
}

/// A model's whole answer.
#[derive(Debug, Clone, PartialEq)]
#[non_exhaustive]
pub struct Answer {
    /// Its blocks, in the order in which they began.
    pub blocks: Vec<Block>,
    /// Why it ended.
    pub finish: Finish,
    /// What it cost, if the provider has said.
    pub usage: Option<Usage>,
}

/// The attempt that is under way. The caller holds it, to keep what had come if it is cancelled.
#[derive(Default)]
pub(crate) struct Attempt {
    /// The step whose answer this is. Only then are chunks and retries logged.
    step: Option<Step>,
    pub(crate) answer: PartialAnswer,
    /// The `seq` of each chunk that was logged.
    pub(crate) chunks: Vec<u64>,
}

impl Attempt {
    pub(crate) fn of(step: Step) -> Self {
        Self { step: Some(step), ..Self::default() }
    }
}

impl Agent {
    /// Makes a request that is no step of the conversation, such as one for a summary. The answer
    /// is the caller's to log. Dropping the future cancels the request.
    pub async fn ask_model(&self, route: &Route, request: ModelRequest) -> Result<Answer, Failure> {
        let mut attempt = Attempt::default();
        let finish = self.call_model(route, &request, &mut attempt).await??;
        Ok(Answer { finish, usage: attempt.answer.usage(), blocks: attempt.answer.into_blocks() })
    }

    /// Asks until `attempt` holds a whole answer, or the route's policy gives up. A request that
    /// does not fit the window is never sent again.
    pub(crate) async fn call_model(
        &self,
        route: &Route,
        request: &ModelRequest,
        attempt: &mut Attempt,
    ) -> Result<Result<Finish, Failure>, StoreError> {
        let (log, retry_id, mut retry) = (self.log(), fresh_id(), 0);
        loop {
            // The model is told nothing that is not stored.
            log.flush().await?;
            metrics::model_request();
            let result = attempt.stream(log, route, request.clone()).await;
            metrics::tokens(attempt.answer.usage());
            let failure = match result? {
                Ok(finish) => return Ok(Ok(finish)),
                Err(failure) => failure,
            };
            metrics::model_error(&failure);
            *attempt = Attempt { step: attempt.step, ..Attempt::default() };

            retry += 1;
            let delay_ms = route.retry.delay_ms(&failure, retry);
            let Some(delay_ms) = delay_ms.filter(|_| !failure.is_overflow()) else {
                return Ok(Err(failure));
            };
            if let Some(Step { turn, step }) = attempt.step {
                let RetryPolicy { mode, max_retries, .. } = route.retry;
                log.append(Body::Retry(Box::new(Retry {
                    retry_id: retry_id.clone(),
                    turn,
                    step,
                    provider: route.adapter.provider().to_owned(),
                    mode,
                    policy_key: route.retry.key(),
                    retry,
                    max_retries: (mode == RetryMode::Normal).then_some(max_retries),
                    delay_ms,
                    failure,
                })));
            }
            tokio::time::sleep(Duration::from_secs_f64(delay_ms / 1000.0)).await;
            if let Some(Step { turn, step }) = attempt.step {
                let retry_id = retry_id.clone();
                log.append(Body::RetryStarted(RetryStarted { retry_id, turn, step, retry }));
            }
        }
    }
}

impl Attempt {
    /// The inner error is the model's, which a retry may cure.
    async fn stream(
        &mut self,
        log: &Log,
        route: &Route,
        request: ModelRequest,
    ) -> Result<Result<Finish, Failure>, StoreError> {
        let Self { step, answer, chunks } = self;
        let mut record = |chunk| {
            if let Some(Step { turn, step }) = *step {
                chunks.push(log.append(Body::AssistantChunk(AssistantChunk { turn, step, chunk })));
            }
        };
        let mut deltas = route.adapter.stream(request);
        let result = loop {
            let Some(delta) = deltas.next().await else {
                log.history(|history| answer.clear_ids(|id| history.call_ids.contains(id)));
                break answer.end(&mut record);
            };
            if let Err(failure) = delta.and_then(|delta| answer.push(delta, &mut record)) {
                break Err(failure);
            }
            log.room().await?;
            tokio::task::coop::consume_budget().await;
        };
        if let Err(failure) = &result {
            record(Chunk::Finish { reason: Finish::Error { failure: failure.clone() } });
        }
        Ok(result)
    }
}
