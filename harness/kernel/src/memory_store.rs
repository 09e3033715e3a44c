//! The store of a config that mounts none.

use std::collections::HashMap;
use std::sync::Arc;

use async_trait::async_trait;
use futures_util::StreamExt;
use parking_lot::Mutex;
use tokio::sync::watch;

use crate::{
    Acquired, Body, Event, Header, Pages, SessionId, SessionSummary, Store, StoreError, Writer,
};

const PAGE: usize = 1024;

/// Keeps sessions until the process ends.
#[derive(Default)]
pub struct MemoryStore(Mutex<HashMap<SessionId, watch::Sender<Session>>>);

struct Session {
    header: Header,
    events: Vec<Arc<Event>>,
    epoch: u64,
    locked: bool,
}

struct MemoryWriter(watch::Sender<Session>);

impl MemoryStore {
    fn session(&self, id: &SessionId) -> Result<watch::Sender<Session>, StoreError> {
        self.0.lock().get(id).cloned().ok_or_else(|| StoreError::NotFound(id.clone()))
    }

    fn pages(&self, id: &SessionId, from: u64, wait: bool) -> Result<Pages, StoreError> {
        let start = (self.session(id)?.subscribe(), from as usize);
        let pages = futures_util::stream::unfold(start, move |(mut session, from)| async move {
            let page: Vec<_> = {
                let now = session.wait_for(|now| !wait || now.events.len() > from).await.ok()?;
                now.events.iter().skip(from).take(PAGE).cloned().collect()
            };
            let next = from + page.len();
            (next > from).then_some((Ok(page), (session, next)))
        });
        Ok(pages.boxed())
    }
}

#[async_trait]
impl Store for MemoryStore {
    async fn create(&self, header: &Header) -> Result<Box<dyn Writer>, StoreError> {
        let mut sessions = self.0.lock();
        if sessions.contains_key(&header.id) {
            return Err(StoreError::Exists(header.id.clone()));
        }
        let session = watch::Sender::new(Session {
            header: header.clone(),
            events: Vec::new(),
            epoch: 1,
            locked: true,
        });
        sessions.insert(header.id.clone(), session.clone());
        Ok(Box::new(MemoryWriter(session)))
    }

    async fn acquire(&self, id: &SessionId) -> Result<Acquired, StoreError> {
        let session = self.session(id)?;
        let taken = session.send_if_modified(|now| {
            now.epoch += u64::from(!now.locked);
            !std::mem::replace(&mut now.locked, true)
        });
        if !taken {
            return Err(StoreError::Busy(id.clone()));
        }
        let now = session.borrow();
        Ok(Acquired {
            header: now.header.clone(),
            events: now.events.iter().filter(|event| !event.is_chunk()).cloned().collect(),
            next_seq: now.events.len() as u64,
            last_time: now.events.last().map_or(0, |event| event.time),
            writer: Box::new(MemoryWriter(session.clone())),
        })
    }

    async fn header(&self, id: &SessionId) -> Result<Header, StoreError> {
        Ok(self.session(id)?.borrow().header.clone())
    }

    async fn read(&self, id: &SessionId, from: u64) -> Result<Pages, StoreError> {
        self.pages(id, from, false)
    }

    async fn follow(&self, id: &SessionId, from: u64) -> Result<Pages, StoreError> {
        self.pages(id, from, true)
    }

    async fn list(&self) -> Result<Vec<SessionSummary>, StoreError> {
        Ok(self.0.lock().values().map(|session| session.borrow().summary()).collect())
    }
}

impl Session {
    fn summary(&self) -> SessionSummary {
        let title = self.events.iter().rev().find_map(|event| match event.body() {
            Body::Title(data) => Some(data.title.clone()),
            _ => None,
        });
        let updated_at = self.events.last().map_or(self.header.created_at, |event| event.time);
        SessionSummary { header: self.header.clone(), title, updated_at, is_locked_in_turn: false }
    }
}

#[async_trait]
impl Writer for MemoryWriter {
    fn epoch(&self) -> u64 {
        self.0.borrow().epoch
    }

    async fn append(&mut self, events: &[Arc<Event>]) -> Result<(), StoreError> {
        StoreError::unless_contiguous(self.0.borrow().events.len() as u64, events)?;
        self.0.send_modify(|now| now.events.extend_from_slice(events));
        Ok(())
    }
}

impl Drop for MemoryWriter {
    fn drop(&mut self) {
        self.0.send_modify(|now| now.locked = false);
    }
}
