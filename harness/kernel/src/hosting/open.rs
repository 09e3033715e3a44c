//! Opening a session: finding its agent, or resuming it, or creating it.

use std::sync::{Arc, Weak};
use std::time::Duration;

use tokio::time::Instant;

use super::Agents;
use crate::agent::{Agent, Opened, Options};
use crate::log::data::EndSeed;
use crate::log::{
    Acquired, Body, EndReason, Event, Header, Log, SessionId, Snapshot, StoreError, Writer,
};
use crate::{Error, metrics};

/// How long another process gets to release a session, and how often it is asked to.
const RELEASE_LIMIT: Duration = Duration::from_secs(2);
const RELEASE_RETRY: Duration = Duration::from_millis(50);
/// Likewise where its host may have died: longer than a lease, unless the config has raised that.
const LEASE_LIMIT: Duration = Duration::from_secs(8);

#[derive(Clone, Copy, PartialEq)]
pub(super) enum Want {
    New,
    Stored,
    Either,
}

impl Agents {
    /// The agent of a session: live, or else resumed, or else new. Call it for each request,
    /// since idle agents are released.
    pub async fn open(&self, id: &SessionId, options: Options) -> Result<Agent, Error> {
        self.when_released(|| self.open_as(Want::Either, id, options.clone())).await
    }

    /// Starts a session that does not exist yet.
    pub async fn create(&self, id: &SessionId, options: Options) -> Result<Agent, Error> {
        self.open_as(Want::New, id, options).await
    }

    /// The agent of a session that exists: live, or else resumed.
    pub async fn resume(&self, id: &SessionId, options: Options) -> Result<Agent, Error> {
        self.when_released(|| self.open_as(Want::Stored, id, options.clone())).await
    }

    /// Becomes the writer of a stored session, without an agent.
    pub async fn acquire(&self, id: &SessionId) -> Result<Box<dyn Writer>, Error> {
        self.when_released(|| async { Ok(self.store().acquire(id).await?.writer) }).await
    }

    /// Repeats `attempt` while another process has a session, and asks that one to release it.
    pub(super) async fn when_released<T, F>(
        &self,
        mut attempt: impl FnMut() -> F,
    ) -> Result<T, Error>
    where
        F: Future<Output = Result<T, Error>>,
    {
        let store = self.store();
        let limit = if store.mailbox().is_some() { LEASE_LIMIT } else { RELEASE_LIMIT };
        let deadline = Instant::now() + limit;
        loop {
            match attempt().await {
                Err(Error::Store(StoreError::Busy(id))) if Instant::now() < deadline => {
                    store.request_release(&id).await;
                    tokio::time::sleep(RELEASE_RETRY).await;
                }
                result => return result,
            }
        }
    }

    pub(super) async fn open_as(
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
        mut options: Options,
    ) -> Result<Agent, Error> {
        options.inherit()?;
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
            match metrics::store("acquire", store.acquire(id)).await {
                Err(StoreError::NotFound(_)) if want == Want::Either => {}
                acquired => return self.start(acquired?, options).await,
            }
        }
        let header = new_header(id, &options)?;
        let writer = metrics::store("create", store.create(&header)).await?;
        self.start(
            Acquired { header, events: Vec::new(), next_seq: 0, last_time: 0, writer },
            options,
        )
        .await
    }

    pub(super) fn gate(&self, id: &SessionId) -> Arc<tokio::sync::Mutex<()>> {
        let mut gates = self.0.opening.lock();
        gates.retain(|_, gate| gate.strong_count() > 0);
        let gate = gates.get(id).and_then(Weak::upgrade).unwrap_or_default();
        gates.insert(id.clone(), Arc::downgrade(&gate));
        gate
    }

    async fn start(&self, acquired: Acquired, options: Options) -> Result<Agent, Error> {
        let Acquired { header, events, next_seq, last_time, mut writer } = acquired;
        let (id, path) = (header.id.clone(), writer.path());
        let state = replay(&id, writer.take_snapshot().unwrap_or_default(), &events);
        let state = state.and_then(|state| {
            let place = format!("session `{id}`, at its end");
            state
                .check_repair()
                .map(|()| state)
                .map_err(|cause| StoreError::Damaged { place, cause })
        });
        let state = match state {
            Ok(state) => state,
            Err(error) => {
                writer.release().await;
                return Err(error.into());
            }
        };
        let log = Log::open(id.clone(), self.0.hub.clone(), writer, state, next_seq);
        log.edit(|log| {
            log.end_turn(EndReason::Interrupted, Some(last_time));
            if next_seq > 0 && !log.view().ends_with_seed {
                log.append(Body::EndSeed(EndSeed {}));
            }
        });
        let agent = Agent::new(self.clone(), header, log, path, options);
        agent.warn_if_unconfined();
        agent.context().emit(&Opened { agent: agent.clone() });
        {
            let mut live = self.0.live.lock();
            live.insert(id, agent.clone());
            metrics::open_sessions(live.len());
        }
        self.0.opened.notify_waiters();
        self.read_mailbox();
        self.0.lives.spawn(agent.clone().run_until_closed());
        Ok(agent)
    }
}

pub(crate) fn replay(
    id: &SessionId,
    mut snapshot: Snapshot,
    events: &[Arc<Event>],
) -> Result<Snapshot, StoreError> {
    for event in events {
        snapshot.apply(event).map_err(|cause| StoreError::Damaged {
            place: format!("session `{id}`, event {}", event.seq),
            cause,
        })?;
    }
    Ok(snapshot)
}

pub(super) fn new_header(id: &SessionId, options: &Options) -> Result<Header, Error> {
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
