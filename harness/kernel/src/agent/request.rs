//! One step's request: derived from the log, streamed into it, and retried.

use std::collections::BTreeMap;
use std::sync::Arc;
use std::time::Duration;

use futures_util::StreamExt;

use super::turn::{Halt, Turn};
use super::{Agent, Answer};
use crate::data::{
    AssistantChunk, AssistantMessage, Body, Preamble, RequestConfig, RequestContext, RequestHeader,
    Retry, RetryStarted, Step,
};
use crate::hooks::{Fact, Section};
use crate::log::state::{Draft, State};
use crate::tool::AnyTool;
use crate::{
    Chunk, Error, Failure, Finish, Message, Model, ModelInfo, ModelRequest, Overflow, PreRequest,
    Remind, RetryMode, Source, fresh_id,
};

/// A request that seems to leave less room is sent all the same, since the estimate may be high.
const MIN_ANSWER_TOKENS: u64 = 256;

/// The model that an agent talks to.
#[derive(Clone)]
pub struct Route {
    /// The adapter.
    pub adapter: Arc<dyn Model>,
    /// The model's id.
    pub model: String,
    /// Its limits, with the agent's own `max_tokens` if it has one.
    pub info: ModelInfo,
}

impl ModelInfo {
    /// The most tokens to ask for, since they count against the window together with the input.
    pub fn answer_room(&self, measured_input: u64, estimated_input: u64) -> u64 {
        let margin = self.context_window / 100 + estimated_input / 8;
        let left = self
            .context_window
            .saturating_sub(measured_input)
            .saturating_sub(estimated_input + margin);
        let guess = MIN_ANSWER_TOKENS.max(self.context_window / 16);
        self.max_tokens.min(if left < MIN_ANSWER_TOKENS { guess } else { left })
    }
}

impl Agent {
    /// The model that its next request goes to.
    pub fn route(&self) -> Result<Route, Error> {
        let options = self.0.options.lock().clone();
        let last = self.0.log.state(|state| state.model.clone());
        let adapter = match (&options.provider, &last) {
            (None, Some(last)) => {
                self.agents().model(Some(&last.provider)).or_else(|_| self.agents().model(None))
            }
            (provider, _) => self.agents().model(provider.as_deref()),
        }?;
        let last_model =
            last.filter(|last| last.provider == adapter.provider()).map(|last| last.model);
        let model =
            options.model.or(last_model).unwrap_or_else(|| adapter.default_model().to_owned());
        let mut info = adapter.info(&model);
        info.max_tokens = options.max_tokens.unwrap_or(info.max_tokens);
        Ok(Route { adapter, model, info })
    }

    pub(super) fn tools(&self) -> BTreeMap<String, Arc<AnyTool>> {
        let tools = self.context().contributions::<AnyTool>();
        tools.into_iter().map(|tool| (tool.spec.name.clone(), tool)).collect()
    }

    fn system_prompt(&self) -> String {
        let sections = self.context().contributions::<Section>();
        let mut sections: Vec<_> =
            sections.iter().map(|section| (section.order, (section.text)(self))).collect();
        // By text too, so that the order in which plugins mounted does not show.
        sections.sort();
        let texts = sections.iter().map(|(_, text)| text.trim()).filter(|text| !text.is_empty());
        texts.collect::<Vec<_>>().join("\n\n")
    }

    /// Logs the model, system prompt, tools and mode, if they have changed.
    fn log_preamble(&self, route: &Route) -> Arc<Preamble> {
        let (provider, model) = (route.adapter.provider().to_owned(), route.model.clone());
        let config = RequestConfig {
            provider: provider.clone(),
            model: model.clone(),
            max_tokens: Some(route.info.max_tokens),
            reasoning_effort: route.info.reasoning_effort.clone(),
        };
        let tools = self.tools().into_values().map(|tool| tool.spec.clone()).collect();
        let header = Arc::new(Preamble { config, system: self.system_prompt(), tools });
        let (context_window, sources) = (Some(route.info.context_window), self.mode_sources());
        self.0.log.edit(|log| {
            let state = log.state();
            if state.preamble.as_ref() != Some(&header) {
                let reason = match state.preamble {
                    None => "initial",
                    Some(_) if state.preamble_seq < self.0.first_seq => "resume",
                    Some(_) => "change",
                };
                log.append(Body::RequestHeader(RequestHeader {
                    header: header.clone(),
                    reason: reason.into(),
                }));
            }
            // Worked out under the lock, or it could overwrite a mode that is being chosen.
            let State { modes, context: logged, .. } = log.state();
            let mode = sources.config.map(|_| sources.mode(modes));
            let context = RequestContext { provider, model, context_window, mode };
            let logged =
                logged.clone().map(|it| RequestContext { mode: mode.and(modes.last()), ..it });
            if logged.as_ref() != Some(&context) {
                log.append(Body::RequestContext(context));
            }
        });
        header
    }

    /// A message for each fact that the history does not hold as it is now.
    fn changed_facts(&self) -> Vec<Message> {
        let mut facts = self.context().contributions::<Fact>();
        facts.sort_by(|a, b| a.name.cmp(&b.name));
        let changed = facts.iter().filter_map(|fact| {
            let text = Some((fact.text)(self)).filter(|text| !text.is_empty())?;
            let message = Message::reminder(&fact.name, &text);
            let known = self.with_history(|history| {
                let last = history.iter().rfind(|entry| entry.message.is_from(&fact.name));
                last.is_some_and(|entry| entry.message.content == message.content)
            });
            (!known).then_some(message)
        });
        changed.collect()
    }
}

impl Turn {
    /// Gets this step's answer and logs it.
    pub(super) async fn ask_model(&mut self) -> Result<(Arc<Message>, Finish), Halt> {
        let (agent, cancellation) = (self.agent.clone(), self.cancellation.clone());
        let route = self.route()?;
        self.unless_cancelled(route.adapter.discover(&route.model)).await?;
        let mut route = self.route()?;
        let mut preamble = agent.log_preamble(&route);
        agent.remove_refused_turns(&route);
        let request = PreRequest { agent: agent.clone(), cancellation: cancellation.clone() };
        agent.context().call(request, |_| async {}).await;
        self.remind().await?;

        let retry_id = fresh_id();
        let (mut retries, mut overflows) = (0, 0);
        loop {
            let failure = match self.attempt(&route, &preamble).await? {
                Ok(answer) => return Ok(answer),
                Err(failure) => failure,
            };
            if failure.code == Failure::CONTEXT_WINDOW_EXCEEDED {
                overflows += 1;
                // The adapter may have learned the real window from the failure.
                route = self.route()?;
                preamble = agent.log_preamble(&route);
                let request = Overflow {
                    agent: agent.clone(),
                    count: overflows,
                    cancellation: cancellation.clone(),
                };
                let shortened = agent.context().call(request, |_| async { false }).await;
                if shortened || cancellation.is_cancelled() {
                    self.remind().await?;
                    continue;
                }
            }
            retries += 1;
            self.wait_to_retry(&route, &retry_id, retries, failure).await?;
        }
    }

    fn route(&self) -> Result<Route, Failure> {
        self.agent.route().map_err(|error| Failure::new("NO_ADAPTER", error.to_string()))
    }

    async fn remind(&self) -> Result<(), Halt> {
        let request = Remind { agent: self.agent.clone() };
        let reminders = self
            .agent
            .context()
            .call(request, |request| async move { request.agent.changed_facts() });
        for message in self.unless_cancelled(reminders).await? {
            self.agent.append(Body::UserMessage(Arc::new(message)));
        }
        Ok(())
    }

    /// The inner error is the model's, which a retry may cure.
    async fn attempt(
        &mut self,
        route: &Route,
        preamble: &Preamble,
    ) -> Result<Result<(Arc<Message>, Finish), Failure>, Halt> {
        let log = self.agent.0.log.clone();
        self.unless_cancelled(log.flush()).await??;
        let request = log.state(|state| {
            let (measured, estimated) = state.size();
            ModelRequest {
                session: self.agent.id().clone(),
                model: route.model.clone(),
                system: preamble.system.clone(),
                tools: preamble.tools.clone(),
                messages: state.history.iter().map(|entry| entry.message.clone()).collect(),
                max_tokens: route.info.answer_room(measured, estimated),
                measured_prefix: state.measured_prefix,
            }
        });

        let Step { turn, step } = self.at;
        let (mut answer, mut seqs) = (Answer::default(), Vec::new());
        let mut record = |chunk| {
            seqs.push(log.append(Body::AssistantChunk(AssistantChunk { turn, step, chunk })))
        };
        let streamed = self.unless_cancelled(async {
            let mut deltas = route.adapter.stream(request);
            while let Some(delta) = deltas.next().await {
                if let Err(failure) = delta.and_then(|delta| answer.push(delta, &mut record)) {
                    return Ok(Err(failure));
                }
                log.room().await?;
                tokio::task::coop::consume_budget().await;
            }
            log.state(|state| answer.clear_ids(|id| state.call_ids.contains(id)));
            Ok::<_, Halt>(answer.end(&mut record))
        });
        match streamed.await.flatten() {
            Ok(Ok(finish)) => {
                let message = self.log_answer(route, answer, seqs, false);
                Ok(Ok((message, finish)))
            }
            Ok(Err(failure)) => {
                record(Chunk::Finish { reason: Finish::Error { failure: failure.clone() } });
                Ok(Err(failure))
            }
            Err(halt) => {
                answer.drop_calls();
                self.log_answer(route, answer, seqs, true);
                Err(halt)
            }
        }
    }

    fn log_answer(
        &mut self,
        route: &Route,
        answer: Answer,
        chunks: Vec<u64>,
        interrupted: bool,
    ) -> Arc<Message> {
        let usage = answer.usage();
        let source = Source::Model {
            provider: route.adapter.provider().to_owned(),
            model: route.model.clone(),
        };
        let message = Arc::new(Message::new(source, answer.into_blocks()));
        if interrupted && message.content.is_empty() {
            return message;
        }
        self.usage += usage.unwrap_or_default();
        if let Some(text) = Some(message.text()).filter(|text| !text.is_empty()) {
            self.text = text;
        }
        let Step { turn, step } = self.at;
        let body = Body::AssistantMessage(AssistantMessage {
            turn,
            step,
            message: message.clone(),
            usage,
            interrupted,
        });
        self.agent.0.log.append(Draft { sources: Some(chunks), ..body.into() });
        message
    }

    async fn wait_to_retry(
        &self,
        route: &Route,
        id: &str,
        retry: u32,
        failure: Failure,
    ) -> Result<(), Halt> {
        let policy = route.adapter.retry_policy();
        let Some(delay_ms) = policy.delay_ms(&failure, retry) else { return Err(failure.into()) };
        let Step { turn, step } = self.at;
        self.agent.append(Body::Retry(Box::new(Retry {
            retry_id: id.to_owned(),
            turn,
            step,
            provider: route.adapter.provider().to_owned(),
            mode: policy.mode,
            policy_key: policy.key(),
            retry,
            max_retries: (policy.mode == RetryMode::Normal).then_some(policy.max_retries),
            delay_ms,
            failure,
        })));
        self.unless_cancelled(tokio::time::sleep(Duration::from_secs_f64(delay_ms / 1000.0)))
            .await?;
        self.agent.append(Body::RetryStarted(RetryStarted {
            retry_id: id.to_owned(),
            turn,
            step,
            retry,
        }));
        Ok(())
    }
}
