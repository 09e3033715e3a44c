//! Session logs as files, in DSH's layout and format.

mod layout;
mod reader;
pub(crate) mod rows;
mod segments;
mod writer;

use std::collections::HashMap;
use std::io;
use std::os::unix::fs::MetadataExt;
use std::path::{Path, PathBuf};
use std::sync::Arc;
use std::time::{Duration, SystemTime, UNIX_EPOCH};

use anyhow::Context as _;
use async_trait::async_trait;
use cordis::{Context, Plugin};
use futures_util::StreamExt;
use harness_kernel::{
    Acquired, Header, Pages, SessionId, SessionSummary, Store, StoreError, Writer,
};
use parking_lot::Mutex;
use schemars::JsonSchema;
use serde::{Deserialize, Serialize};
use tokio::signal::unix::{SignalKind, signal};
use tokio::sync::Semaphore;

use self::reader::Reader;
use self::writer::LogFile;

/// How often a log that another process writes is looked at.
const POLL: Duration = Duration::from_millis(100);

/// The plugin that provides a [`JsonlStore`].
pub(crate) struct SessionPersistenceJsonl;

/// Where and how a [`JsonlStore`] writes.
#[derive(Debug, Clone, Serialize, Deserialize, JsonSchema)]
#[serde(rename_all = "camelCase")]
pub struct Config {
    /// The folder that holds the logs.
    pub root: PathBuf,
    /// How new logs are stored. An existing log keeps its form.
    #[serde(default)]
    pub compression: Compression,
    /// Whether runs of streamed chunks share a line.
    #[serde(default = "yes")]
    pub pack_chunks: bool,
}

fn yes() -> bool {
    true
}

/// The form of a log file.
#[derive(Debug, Clone, Copy, Default, PartialEq, Eq, Serialize, Deserialize, JsonSchema)]
#[serde(rename_all = "lowercase")]
pub enum Compression {
    /// `session.jsonl.zstd`
    #[default]
    Zstd,
    /// `session.jsonl`
    None,
}

impl Plugin for SessionPersistenceJsonl {
    const NAME: &'static str = "session-persistence-jsonl";
    const ABOUT: &'static str = "Stores each session as a file of JSON lines.";
    const IGNORED_KEYS: &'static [&'static str] =
        &["writeBatchMaxDelayMs", "preparedSessionCacheSize"];
    type Config = Config;

    async fn mount(ctx: Context, mut config: Config) -> anyhow::Result<()> {
        config.root = std::path::absolute(&config.root).context("`root` must name a folder")?;
        // With a handler, a write past `ulimit -f` fails like a full disk instead of killing us.
        drop(signal(SignalKind::from_raw(libc::SIGXFSZ))?);
        ctx.provide::<dyn Store>(Arc::new(JsonlStore::new(config)))?;
        Ok(())
    }
}

/// A folder of session logs.
pub struct JsonlStore {
    config: Arc<Config>,
    /// A title can be anywhere in a log, so each is looked for only when its file has changed.
    listed: Arc<Mutex<HashMap<PathBuf, (Stamp, SessionSummary)>>>,
}

type Stamp = (u64, SystemTime);

impl JsonlStore {
    /// A store under `config.root`, which is made when first needed.
    pub fn new(config: Config) -> Self {
        Self { config: Arc::new(config), listed: Arc::default() }
    }

    async fn reader(&self, id: &SessionId) -> Result<Reader, StoreError> {
        let (config, id) = (self.config.clone(), id.clone());
        blocking(move || Reader::open(&layout::locate(&config.root, &id)?)).await
    }
}

#[async_trait]
impl Store for JsonlStore {
    async fn create(&self, header: &Header) -> Result<Box<dyn Writer>, StoreError> {
        let (config, header) = (self.config.clone(), header.clone());
        blocking(move || Ok(LogFile::create(&config, &header)?.into_writer())).await
    }

    async fn acquire(&self, id: &SessionId) -> Result<Acquired, StoreError> {
        let (config, id) = (self.config.clone(), id.clone());
        blocking(move || LogFile::acquire(&config, &id)).await
    }

    async fn header(&self, id: &SessionId) -> Result<Header, StoreError> {
        Ok(self.reader(id).await?.header)
    }

    async fn read(&self, id: &SessionId, from: u64) -> Result<Pages, StoreError> {
        let pages = futures_util::stream::try_unfold(self.reader(id).await?, move |mut reader| {
            blocking(move || {
                let page = reader.page(from)?;
                Ok((!page.is_empty()).then_some((page, reader)))
            })
        });
        Ok(pages.boxed())
    }

    async fn follow(&self, id: &SessionId, from: u64) -> Result<Pages, StoreError> {
        let start = (self.reader(id).await?, from);
        let pages = futures_util::stream::try_unfold(start, |(mut reader, from)| async move {
            loop {
                let page;
                (page, reader) = blocking(move || {
                    reader.go_on_if_changed()?;
                    Ok((reader.page(from)?, reader))
                })
                .await?;
                if let Some(next) = page.last().map(|last| last.seq + 1) {
                    return Ok(Some((page, (reader, next))));
                }
                tokio::time::sleep(POLL).await;
            }
        });
        Ok(pages.boxed())
    }

    async fn is_locked(&self, id: &SessionId) -> Result<bool, StoreError> {
        let (config, id) = (self.config.clone(), id.clone());
        blocking(move || {
            let path = layout::locate(&config.root, &id)?;
            let inode = format!(":{} ", path.metadata().map_err(failed("read", &path))?.ino());
            // Trying the lock could turn a writer away. Only Linux has this list.
            let locks = std::fs::read_to_string("/proc/locks").unwrap_or_default();
            Ok(locks.lines().any(|lock| lock.contains("FLOCK") && lock.contains(&inode)))
        })
        .await
    }

    async fn list(&self) -> Result<Vec<SessionSummary>, StoreError> {
        let (config, listed) = (self.config.clone(), self.listed.clone());
        blocking(move || {
            let mut listed = listed.lock();
            let mut before = std::mem::take(&mut *listed);
            for path in layout::all_logs(&config.root)? {
                match summarize(&path, before.remove(&path)) {
                    Ok(summary) => drop(listed.insert(path, summary)),
                    Err(error) => tracing::warn!("{error}"),
                }
            }
            Ok(listed.values().map(|(_, summary)| summary.clone()).collect())
        })
        .await
    }
}

fn summarize(
    path: &Path,
    known: Option<(Stamp, SessionSummary)>,
) -> Result<(Stamp, SessionSummary), StoreError> {
    let stamp = stamp(path)?;
    if let Some(known) = known.filter(|(then, _)| *then == stamp) {
        return Ok(known);
    }
    let mut reader = Reader::open(path)?;
    let updated_at = stamp.1.duration_since(UNIX_EPOCH).unwrap_or_default().as_millis() as u64;
    Ok((stamp, SessionSummary { title: reader.last_title(), header: reader.header, updated_at }))
}

fn stamp(path: &Path) -> Result<Stamp, StoreError> {
    path.metadata()
        .and_then(|file| Ok((file.len(), file.modified()?)))
        .map_err(failed("read", path))
}

fn failed(action: &str, path: &Path) -> impl Fn(io::Error) -> StoreError {
    move |error| StoreError::Failed(format!("cannot {action} {}: {error}", path.display()))
}

async fn blocking<T: Send + 'static>(
    work: impl FnOnce() -> Result<T, StoreError> + Send + 'static,
) -> Result<T, StoreError> {
    // Enough for the file system to merge syncs, without a thread for each session.
    static THREADS: Semaphore = Semaphore::const_new(8);
    let _thread = THREADS.acquire().await;
    let done = tokio::task::spawn_blocking(work).await;
    done.unwrap_or_else(|error| {
        Err(StoreError::Failed(format!("the session store stopped: {error}")))
    })
}
