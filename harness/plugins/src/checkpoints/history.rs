//! Reads from a log what its turns changed.

use std::collections::{BTreeMap, BTreeSet};
use std::path::{Path, PathBuf};
use std::sync::Arc;

use futures_util::TryStreamExt;
use harness_kernel::Error;
use harness_kernel::hosting::Agents;
use harness_kernel::log::data::{FileState, LeftOut, ToolCalled};
use harness_kernel::log::{Body, Event, SessionId, SessionView, Store, StoreError};
use harness_kernel::model::Source;
use harness_kernel::tool::ToolKind;

use super::files::decode;
use super::report::Omission;

/// A log, without its chunks.
pub(super) struct History(Vec<Arc<Event>>);

/// What some turns did to a path, with nobody else's change in between. `None` is no file.
#[derive(Clone, PartialEq)]
pub(super) struct Stretch {
    pub(super) before: Option<FileState>,
    pub(super) after: Option<FileState>,
}

impl History {
    pub(super) async fn read(store: &dyn Store, id: &SessionId) -> Result<Self, StoreError> {
        let pages: Vec<_> = store.read_back(id, u64::MAX >> 1).await?.try_collect().await?;
        Ok(Self(pages.into_iter().rev().flatten().collect()))
    }

    pub(super) fn events(&self) -> &[Arc<Event>] {
        &self.0
    }

    /// The part of each turn, with its number, oldest first.
    pub(super) fn split(&self) -> impl Iterator<Item = (u64, Self)> {
        let parts = self.0.chunk_by(|_, next| !matches!(next.body(), Body::TurnStart(_)));
        parts.filter_map(|events| match events[0].body() {
            Body::TurnStart(start) => Some((start.turn, Self(events.to_vec()))),
            _ => None,
        })
    }

    /// The events before the last one that `is_end`.
    pub(super) fn before(&self, is_end: impl Fn(&Body) -> bool) -> Option<&[Arc<Event>]> {
        Some(&self.0[..self.0.iter().rposition(|event| is_end(event.body()))?])
    }

    /// Each event of the turns that count, with its turn. A turn lasts until the next begins.
    fn of_turns(&self, counts: impl Fn(u64) -> bool) -> impl Iterator<Item = (u64, &Body)> {
        let numbered = self.0.iter().scan(0, |turn, event| {
            if let Body::TurnStart(start) = event.body() {
                *turn = start.turn;
            }
            Some((*turn, event.body()))
        });
        numbered.filter(move |(turn, _)| counts(*turn))
    }

    pub(super) fn has(&self, turn: u64, is_wanted: impl Fn(&Body) -> bool) -> bool {
        self.of_turns(|it| it == turn).any(|(_, body)| is_wanted(body))
    }

    /// What a person wrote in a turn.
    pub(super) fn prompt(&self, turn: u64) -> Option<String> {
        let texts = self.of_turns(|it| it == turn).filter_map(|(_, body)| match body {
            Body::UserMessage(message) if message.source == Source::User => Some(message.text()),
            _ => None,
        });
        texts.reduce(|all, text| format!("{all}\n\n{text}"))
    }

    /// By path, oldest first. Each folder comes before what is in it, and no list is empty.
    pub(super) fn changes(&self, counts: impl Fn(u64) -> bool) -> BTreeMap<PathBuf, Vec<Stretch>> {
        let mut paths = BTreeMap::<_, Vec<Stretch>>::new();
        for (_, body) in self.of_turns(counts) {
            let Body::Checkpoint(checkpoint) = body else { continue };
            for change in &checkpoint.changes {
                let stretches = paths.entry(decode(&change.path)).or_default();
                let continued = stretches.pop_if(|last| last.after == change.before);
                let before = continued.map_or_else(|| change.before.clone(), |last| last.before);
                let stretch = Stretch { before, after: change.after.clone() };
                stretches.extend((stretch.before != stretch.after).then_some(stretch));
            }
            // What the agent then left in such a file is unknown, and would seem the user's work.
            for LeftOut { what, .. } in &checkpoint.left_out {
                paths.remove(Path::new(what));
            }
        }
        paths.retain(|_, stretches| !stretches.is_empty());
        paths
    }

    pub(super) fn left_out(&self, counts: impl Fn(u64) -> bool) -> Vec<Omission> {
        let (mut found, mut watched, mut wrote) =
            (BTreeSet::new(), BTreeSet::new(), BTreeSet::new());
        let mut writing = BTreeSet::new();
        let of_turn = |turn, why: &str| LeftOut {
            what: format!("any other change in turn {turn}"),
            why: why.to_owned(),
        };
        for (turn, body) in self.of_turns(counts) {
            match body {
                Body::Checkpoint(checkpoint) => {
                    watched.insert(turn);
                    found.extend(checkpoint.left_out.iter().cloned());
                }
                Body::ToolCall(call) if may_write(call) => drop(writing.insert(&*call.call_id)),
                Body::ToolResult(result) => match result.error.as_ref().map(|error| &*error.code) {
                    Some("TOOL_OUTCOME_UNKNOWN") => {
                        found.insert(of_turn(turn, "the harness stopped while a call ran"));
                    }
                    None if writing.contains(result.call_id()) => drop(wrote.insert(turn)),
                    _ => {}
                },
                _ => {}
            }
        }
        found.extend(wrote.difference(&watched).map(|turn| of_turn(*turn, "it has no checkpoint")));
        found.into_iter().map(|LeftOut { what, why }| Omission { what, why }).collect()
    }
}

/// The session's view, once the store has all that its agent in this process has logged.
pub(super) async fn flushed_view(agents: &Agents, id: &SessionId) -> Result<SessionView, Error> {
    if let Some(agent) = agents.get(id) {
        agent.flush().await?;
    }
    agents.view(id).await
}

/// A log from DSH does not say what kind a call is.
fn may_write(call: &ToolCalled) -> bool {
    match &call.presentation {
        Some(shown) => matches!(shown.kind, ToolKind::Edit | ToolKind::Execute),
        None => ["bash", "edit", "write", "str_replace_editor"].contains(&&*call.name),
    }
}
