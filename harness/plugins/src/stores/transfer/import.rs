//! Stores the sessions of exports, after checking all of them.

use std::fs::File;
use std::io::{self, BufReader, Read, Seek};
use std::path::{Path, PathBuf};
use std::sync::Arc;

use anyhow::{Context, ensure};
use futures_util::TryStreamExt;
use harness_kernel::log::{Event, NewBlobs, NewLog, SessionId, Store, StoreError};

use super::read::{Log, Logs};

/// An export, or a log file of the JSONL store. It is read twice.
pub struct Input {
    name: String,
    source: Source,
}

enum Source {
    /// Not kept open, since there may be thousands.
    Path(PathBuf),
    Copy(File),
}

impl Input {
    /// A file, or a named pipe.
    pub fn file(path: &Path) -> anyhow::Result<Self> {
        let name = path.display().to_string();
        let file = File::open(path).with_context(|| format!("cannot read {name}"))?;
        if path.is_file() {
            return Ok(Self { name, source: Source::Path(path.to_owned()) });
        }
        Self::pipe(name, file)
    }

    /// What can be read only once, and is therefore copied. Messages call it `name`.
    pub fn pipe(name: String, mut pipe: impl Read) -> anyhow::Result<Self> {
        let mut copy = tempfile::tempfile().context("cannot use the temp folder")?;
        io::copy(&mut pipe, &mut copy).with_context(|| format!("cannot read {name}"))?;
        Ok(Self { name, source: Source::Copy(copy) })
    }

    fn logs(&self) -> anyhow::Result<Logs<'_>> {
        let file = match &self.source {
            Source::Path(path) => File::open(path),
            Source::Copy(file) => (&*file).rewind().and_then(|()| file.try_clone()),
        };
        let file = file.with_context(|| format!("cannot read {}", self.name))?;
        Logs::new(&self.name, BufReader::new(file))
    }
}

/// What became of one session.
#[derive(Debug, Clone, Copy, PartialEq, Eq)]
pub enum Imported {
    /// It is new to the store.
    Added,
    /// The store had its beginning, and gained the rest.
    Extended,
    /// The store had all of it.
    Present,
}

/// Stores each session whole. If any is damaged, or is in the store with another log, nothing is
/// stored. If the store fails, the sessions that were added are removed again.
pub async fn import(
    store: &dyn Store,
    inputs: &[Input],
) -> anyhow::Result<Vec<(SessionId, Imported)>> {
    for input in inputs {
        let mut logs = input.logs()?;
        while let Some(log) = logs.next_log()? {
            stored_part(store, &log).await?;
        }
    }
    let mut done = Vec::new();
    let result = store_all(store, inputs, &mut done).await;
    if result.is_err() {
        for (id, _) in done.iter().rev().filter(|(_, how)| *how == Imported::Added) {
            if let Err(error) = store.delete(id).await {
                tracing::warn!("session `{id}` was imported, and stays: {error}");
            }
        }
    }
    result.map(|()| done)
}

async fn store_all(
    store: &dyn Store,
    inputs: &[Input],
    done: &mut Vec<(SessionId, Imported)>,
) -> anyhow::Result<()> {
    for input in inputs {
        let mut logs = input.logs()?;
        while let Some(log) = logs.next_log()? {
            done.push((log.header.id.clone(), store_one(store, log).await?));
        }
    }
    Ok(())
}

async fn store_one(store: &dyn Store, log: Log) -> anyhow::Result<Imported> {
    let stored = stored_part(store, &log).await?;
    let (header, events, mut blobs) = (log.header, log.events, log.blobs.into_stream()?);
    let Some(stored) = stored else {
        store.insert(NewLog { header, events, blobs: NewBlobs::Given(blobs) }).await?;
        return Ok(Imported::Added);
    };
    // Before the events that name them.
    while let Some(bytes) = blobs.try_next().await? {
        store.put_blob(&header.id, bytes).await?;
    }
    if stored == events.len() {
        return Ok(Imported::Present);
    }
    let mut writer = store.acquire(&header.id).await?.writer;
    let written = writer.append(&events[stored..]).await;
    writer.release().await;
    Ok(written.map(|()| Imported::Extended)?)
}

/// How many of the events the store has, or `None` if it has no such session.
async fn stored_part(store: &dyn Store, log: &Log) -> anyhow::Result<Option<usize>> {
    let id = &log.header.id;
    let header = match store.header(id).await {
        Err(StoreError::NotFound(_)) => return Ok(None),
        header => header?,
    };
    let events: Vec<_> = store.read(id, 0).await?.try_concat().await?;
    let same = |(a, b): (&Arc<Event>, &Arc<Event>)| (a.time, a.body()) == (b.time, b.body());
    ensure!(
        header == log.header
            && events.len() <= log.events.len()
            && events.iter().zip(&log.events).all(same),
        "session `{id}` already exists, with another log"
    );
    Ok(Some(events.len()))
}
