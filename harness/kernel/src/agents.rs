//! The kernel's service: it opens, finds and closes agents.

use std::collections::HashMap;
use std::num::NonZeroUsize;
use std::sync::{Arc, Weak};
use std::time::Duration;

use cordis::{Context, Plugin};
use parking_lot::Mutex;
use schemars::JsonSchema;
use serde::{Deserialize, Serialize};
use tokio::sync::Notify;
use tokio_util::sync::CancellationToken;
use tokio_util::task::TaskTracker;

use crate::data::{Body, EndReason, EndSeed};
use crate::hosts::Hosting;
use crate::log::Log;
use crate::log::state::State;
use crate::notice::Hub;
use crate::{
    Acquired, Agent, Error, Event, Header, MemoryStore, Model, Notice, Opened, Options, Register,
    SessionId, SessionSummary, Store, StoreError, Subscription,
};

/// The plugin that provides [`Agents`].
pub struct AgentLoop;

/// The config of [`AgentLoop`].
#[derive(Debug, Clone, Serialize, Deserialize, JsonSchema)]
#[serde(default, rename_all = "camelCase")]
pub struct Settings {
    /// How many reads and subagents of one answer may run at once.
    pub max_parallel_tool_calls: NonZeroUsize,
    /// How long an agent with no work stays in memory, and keeps its session locked.
    pub idle_release_ms: u64,
}

impl Default for Settings {
    fn default() -> Self {
        Self {
            max_parallel_tool_calls: const { NonZeroUsize::new(10).unwrap() },
            idle_release_ms: 600_000,
        }
    }
}

impl Plugin for AgentLoop {
    const NAME: &'static str = "agent-loop";
    const ABOUT: &'static str =
        "Runs agents: sessions, turns, tool calls, retries and crash repair.";
    type Config = Settings;

    async fn mount(ctx: Context, settings: Settings) -> anyhow::Result<()> {
        let agents = Agents(Arc::new(Inner {
            ctx: ctx.clone(),
            settings,
            hub: Arc::default(),
            memory: Arc::default(),
            live: Mutex::default(),
            opening: Mutex::default(),
            opened: Notify::new(),
            stop: CancellationToken::new(),
            lives: TaskTracker::new(),
            hosting: Hosting::default(),
        }));
        crate::commands::register(&ctx);
        ctx.add_fact("moved", Agent::news_of_move);
        ctx.effect_async(agents.clone().shut_down());
        ctx.on_shutdown(agents.clone().shut_down());
        ctx.provide(Arc::new(agents))?;
        Ok(())
    }
}

/// All the agents of a process. Clones are handles to the same set.
#[derive(Clone)]
pub struct Agents(Arc<Inner>);

struct Inner {
    ctx: Context,
    settings: Settings,
    hub: Arc<Hub>,
    /// Stands in when no row provides a store.
    memory: Arc<MemoryStore>,
    live: Mutex<HashMap<SessionId, Agent>>,
    /// Makes those who open one session take turns, so that it is opened once.
    opening: Mutex<HashMap<SessionId, Weak<tokio::sync::Mutex<()>>>>,
    opened: Notify,
    stop: CancellationToken,
    lives: TaskTracker,
    hosting: Hosting,
}

#[derive(Clone, Copy, PartialEq)]
pub(crate) enum Want {
    New,
    Stored,
    Either,
}

impl Agents {
    /// The agent of a session: live, or else resumed, or else new. Call it for each request,
    /// since idle agents are released.
    pub async fn open(&self, id: &SessionId, options: Options) -> Result<Agent, Error> {
        self.open_when_free(Want::Either, id, options).await
    }

    /// Starts a session that does not exist yet.
    pub async fn create(&self, id: &SessionId, options: Options) -> Result<Agent, Error> {
        self.open_as(Want::New, id, options).await
    }

    /// The agent of a session that exists: live, or else resumed.
    pub async fn resume(&self, id: &SessionId, options: Options) -> Result<Agent, Error> {
        self.open_when_free(Want::Stored, id, options).await
    }

    /// The agent of a session, if it is live in this process.
    pub fn get(&self, id: &SessionId) -> Option<Agent> {
        self.find(id).filter(|agent| !agent.is_closing())
    }

    /// The agents that are live in this process.
    pub fn live(&self) -> Vec<Agent> {
        self.0.live.lock().values().cloned().collect()
    }

    /// Closes the agent of a session, if it is live.
    pub async fn close(&self, id: &SessionId) {
        if let Some(agent) = self.find(id) {
            agent.close().await;
        }
    }

    /// Every stored session, the most recently written first.
    pub async fn list(&self) -> Result<Vec<SessionSummary>, Error> {
        let mut sessions = self.store().list().await?;
        sessions.sort_by(|a, b| (b.updated_at, &a.header.id).cmp(&(a.updated_at, &b.header.id)));
        Ok(sessions)
    }

    /// The store, for reading sessions without opening them.
    pub fn store(&self) -> Arc<dyn Store> {
        self.0.ctx.get::<dyn Store>().unwrap_or_else(|| self.0.memory.clone())
    }

    /// The adapter that serves `provider`, or the first one.
    pub fn model(&self, provider: Option<&str>) -> Result<Arc<dyn Model>, Error> {
        let adapters = self.0.ctx.contributions::<dyn Model>();
        if let Some(adapter) =
            adapters.iter().find(|adapter| provider.is_none_or(|name| adapter.provider() == name))
        {
            return Ok(adapter.clone());
        }
        let known: Vec<_> = adapters.iter().map(|adapter| adapter.provider()).collect();
        Err(Error::NoProvider(match provider {
            Some(name) if !known.is_empty() => {
                format!("unknown provider `{name}`; use {}", known.join(" or "))
            }
            _ => "no model is configured; add an `llm-deepseek` row".into(),
        }))
    }

    /// Receives all that happens from now on.
    pub fn subscribe(&self) -> Subscription {
        self.0.hub.subscribe()
    }

    /// Tells subscribers of something that is in no log, such as a subagent's start.
    pub fn announce(&self, notice: &Notice) {
        self.0.hub.publish(notice);
    }

    pub(crate) async fn open_as(
        &self,
        want: Want,
        id: &SessionId,
        options: Options,
    ) -> Result<Agent, Error> {
        // In a task of its own, so that a caller who leaves does not strand a writer.
        let (agents, session) = (self.clone(), id.clone());
        let opening =
            self.0.lives.spawn(async move { agents.open_alone(want, &session, options).await });
        opening.await.unwrap_or_else(|_| Err(Error::Closed(id.clone())))
    }

    async fn open_alone(
        &self,
        want: Want,
        id: &SessionId,
        options: Options,
    ) -> Result<Agent, Error> {
        let gate = self.gate(id);
        let _alone = gate.lock().await;
        if let Some(agent) = self.find(id) {
            // Restarts its idle period.
            let _work = agent.work();
            match want {
                _ if agent.is_closing() => agent.closed().await,
                Want::New => return Err(StoreError::Exists(id.clone()).into()),
                Want::Stored | Want::Either => {
                    agent.configure(options);
                    return Ok(agent);
                }
            }
        }
        if self.0.stop.is_cancelled() {
            return Err(Error::Closed(id.clone()));
        }
        let store = self.store();
        if want != Want::New {
            match store.acquire(id).await {
                Err(StoreError::NotFound(_)) if want == Want::Either => {}
                acquired => return self.start(acquired?, options).await,
            }
        }
        let header = new_header(id, &options)?;
        let writer = store.create(&header).await?;
        self.start(
            Acquired { header, events: Vec::new(), next_seq: 0, last_time: 0, writer },
            options,
        )
        .await
    }

    fn gate(&self, id: &SessionId) -> Arc<tokio::sync::Mutex<()>> {
        let mut gates = self.0.opening.lock();
        gates.retain(|_, gate| gate.strong_count() > 0);
        let gate = gates.get(id).and_then(Weak::upgrade).unwrap_or_default();
        gates.insert(id.clone(), Arc::downgrade(&gate));
        gate
    }

    async fn start(&self, acquired: Acquired, mut options: Options) -> Result<Agent, Error> {
        let Acquired { header, events, next_seq, last_time, writer } = acquired;
        let (id, path) = (header.id.clone(), writer.path());
        let state = match replay(&id, &events) {
            Ok(state) => state,
            Err(error) => {
                writer.release().await;
                return Err(error.into());
            }
        };
        let log = Log::open(id.clone(), self.0.hub.clone(), writer, state, next_seq);
        if let Some(last) = events.last() {
            log.edit(|log| {
                log.end_turn(EndReason::Interrupted, Some(last_time));
                if !matches!(last.body(), Body::EndSeed(_)) {
                    log.append(Body::EndSeed(EndSeed {}));
                }
            });
        }
        options.inherit();
        let agent = Agent::new(self.clone(), header, log, path, options);
        agent.warn_if_unconfined();
        agent.context().emit(&Opened { agent: agent.clone(), events });
        self.0.live.lock().insert(id, agent.clone());
        self.0.opened.notify_waiters();
        self.read_mailbox();
        let idle_limit = Duration::from_millis(self.0.settings.idle_release_ms);
        self.0.lives.spawn(agent.clone().live(self.0.stop.clone(), idle_limit));
        Ok(agent)
    }

    async fn shut_down(self) {
        self.0.stop.cancel();
        self.0.lives.close();
        self.0.lives.wait().await;
        self.0.hub.close();
    }

    pub(crate) fn find(&self, id: &SessionId) -> Option<Agent> {
        self.0.live.lock().get(id).cloned()
    }

    pub(crate) fn hosting(&self) -> &Hosting {
        &self.0.hosting
    }

    /// Waits until a session is live in this process.
    pub(crate) async fn until_live(&self, id: &SessionId) {
        loop {
            let opened = self.0.opened.notified();
            if self.find(id).is_some() {
                return;
            }
            opened.await;
        }
    }

    pub(crate) fn forget(&self, id: &SessionId) {
        self.0.live.lock().remove(id);
    }

    pub(crate) fn context(&self) -> &Context {
        &self.0.ctx
    }

    pub(crate) fn settings(&self) -> &Settings {
        &self.0.settings
    }
}

pub(crate) fn replay(id: &SessionId, events: &[Arc<Event>]) -> Result<State, StoreError> {
    let mut state = State::default();
    for event in events {
        let damaged = |cause| StoreError::Damaged {
            place: format!("session `{id}`, event {}", event.seq),
            cause,
        };
        state.apply(event).map_err(damaged)?;
    }
    Ok(state)
}

pub(crate) fn new_header(id: &SessionId, options: &Options) -> Result<Header, Error> {
    let parent = options.parent.as_ref();
    let cwd = options.cwd.as_deref().or(parent.map(Agent::cwd)).unwrap_or(".".as_ref());
    let unusable = |cause: &dyn std::fmt::Display| {
        Error::Invalid(format!("cannot work in `{}`: {cause}", cwd.display()))
    };
    let cwd = std::path::absolute(cwd).map_err(|error| unusable(&error))?;
    if cwd.to_str().is_none() {
        return Err(unusable(&"its name is not UTF-8"));
    }
    let mut header = Header::new(id.clone(), Some(cwd));
    if let Some(parent) = parent {
        header.parent_session = Some(parent.id().clone());
        header.origin = Some("subagent".into());
        header.delegation_depth = parent.header().delegation_depth.saturating_add(1);
    }
    Ok(header)
}
