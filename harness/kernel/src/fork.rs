//! New sessions that begin as copies of others.

use std::sync::Arc;

use futures_util::TryStreamExt;

use crate::agents::{new_header, replay};
use crate::data::{ApprovalScope, Body, InboxSpliced, Queue};
use crate::{Agent, Agents, Error, Event, Header, Options, SessionId};

impl Agents {
    /// Stores a new session, `to`, that begins with the finished turns of `from`, and has the
    /// rights that `from` has now.
    pub async fn fork(&self, from: &SessionId, to: &SessionId) -> Result<Header, Error> {
        let cwd = self.store().header(from).await?.cwd;
        let header = Header { parent_session: Some(from.clone()), ..Header::new(to.clone(), cwd) };
        self.store_fork(from, header).await
    }

    /// Starts a subagent of `options.parent` that has seen the parent's finished turns.
    pub async fn fork_subagent(&self, id: &SessionId, options: Options) -> Result<Agent, Error> {
        let header = new_header(id, &options)?;
        let parent = header
            .parent_session
            .clone()
            .ok_or_else(|| Error::Invalid("a subagent needs a parent".into()))?;
        self.store_fork(&parent, header).await?;
        self.resume(id, options).await
    }

    async fn store_fork(&self, from: &SessionId, mut header: Header) -> Result<Header, Error> {
        let store = self.store();
        let mut events: Vec<_> = store.read(from, 0).await?.try_concat().await?;
        let boundary = events
            .iter()
            .rposition(|event| matches!(event.body(), Body::TurnStart(_) | Body::TurnEnd(_)));
        let open = boundary.filter(|at| matches!(events[*at].body(), Body::TurnStart(_)));
        let open_turn = events.split_off(open.unwrap_or(events.len()));
        // Input that waits is the original's to answer.
        let state = replay(from, &events)?;
        let waiting =
            [Queue::NextTurn, Queue::NextStep].map(|queue| (queue, state.queue(queue).len()));
        for (target, count) in waiting.into_iter().filter(|(_, count)| *count > 0) {
            let (removed_count, outcome) = (Some(count), Some("canceled".into()));
            let splice =
                InboxSpliced { target, start: 0, removed_count, inserted: Vec::new(), outcome };
            events.push(Arc::new(Event::new(events.len() as u64, Body::InboxSpliced(splice))));
        }
        for body in rights_from(&open_turn) {
            events.push(Arc::new(Event::new(events.len() as u64, body.clone())));
        }
        // DSH starts its queues after the seed, and would refuse a removal from an empty one.
        header.seed_length = Some(events.len() as u64);
        let mut writer = store.create(&header).await?;
        let written = writer.append(&events).await;
        writer.release().await;
        Ok(written.map(|()| header)?)
    }
}

/// The events of a turn whose effect outlasts it: the mode that it ran in, changes of mode, and
/// hosts that were allowed for the session.
fn rights_from(turn: &[Arc<Event>]) -> impl Iterator<Item = &Body> {
    let bodies = turn.iter().map(|event| event.body());
    let lasting = bodies.clone().filter_map(|body| match body {
        Body::ApprovalDecided(it) if it.scope == Some(ApprovalScope::Session) => Some(&it.id),
        _ => None,
    });
    let lasting: Vec<_> = lasting.collect();
    bodies.filter(move |body| match body {
        Body::SandboxMode(_) => true,
        Body::RequestContext(context) => context.mode.is_some(),
        Body::ApprovalAsked(asked) => lasting.contains(&&asked.id),
        Body::ApprovalDecided(decided) => lasting.contains(&&decided.id),
        _ => false,
    })
}
