//! Session logs as files, in DSH's layout and format.

mod bookmarks;
mod index;
mod layout;
mod listing;
mod reader;
mod segments;
mod writer;

use std::io;
use std::path::{Path, PathBuf};
use std::sync::Arc;
use std::time::{Duration, SystemTime};

use anyhow::Context as _;
use async_trait::async_trait;
use cordis::{Context, Plugin, Service};
use futures_util::StreamExt;
use futures_util::stream::BoxStream;
use harness_kernel::log::{
    Acquired, Header, ListQuery, Pages, SessionId, SessionSummary, Store, StoreError, Writer,
};
use parking_lot::Mutex;
use schemars::JsonSchema;
use serde::{Deserialize, Serialize};
use tokio::signal::unix::{SignalKind, signal};
use tokio::sync::Semaphore;

use self::bookmarks::Bookmarks;
use self::index::Index;
use self::listing::{Listing, Locks};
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
    const PROVIDES: &'static [&'static str] = &[<dyn Store>::NAME];
    type Config = Config;

    fn check(config: &Config) -> anyhow::Result<()> {
        std::path::absolute(&config.root).context("`root` must name a folder")?;
        Ok(())
    }

    async fn mount(ctx: Context, mut config: Config) -> anyhow::Result<()> {
        config.root = std::path::absolute(&config.root)?;
        // With a handler, a write past `ulimit -f` fails like a full disk instead of killing us.
        drop(signal(SignalKind::from_raw(libc::SIGXFSZ))?);
        ctx.contribute(Arc::new(crate::secrets::PrivateFolder(config.root.clone())));
        ctx.provide::<dyn Store>(Arc::new(JsonlStore::new(config)))?;
        Ok(())
    }
}

/// A folder of session logs.
pub struct JsonlStore {
    config: Arc<Config>,
    listing: Arc<Mutex<Listing>>,
    bookmarks: Arc<Bookmarks>,
    index: Arc<Index>,
}

type Stamp = (u64, SystemTime);

impl JsonlStore {
    /// A store under `config.root`, which is made when first needed.
    pub fn new(config: Config) -> Self {
        let index = Arc::new(Index::new(config.root.clone()));
        Self { config: Arc::new(config), listing: Arc::default(), bookmarks: Arc::default(), index }
    }

    /// A reader that stands at or before the event `from`.
    async fn reader(&self, id: &SessionId, from: u64) -> Result<Reader, StoreError> {
        let (config, bookmarks, id) = (self.config.clone(), self.bookmarks.clone(), id.clone());
        blocking(move || {
            let mut reader = Reader::open(&layout::locate(&config.root, &id)?)?;
            if let Some(place) = bookmarks.nearest(&reader, from) {
                reader.go_to(place)?;
            }
            Ok(reader)
        })
        .await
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
        Ok(self.reader(id, 0).await?.header)
    }

    async fn read(&self, id: &SessionId, from: u64) -> Result<Pages, StoreError> {
        let (reader, bookmarks) = (self.reader(id, from).await?, self.bookmarks.clone());
        let pages = futures_util::stream::try_unfold(reader, move |mut reader| {
            let bookmarks = bookmarks.clone();
            blocking(move || {
                let page = reader.page(from)?;
                if let Some(end) = reader.place().filter(|_| page.is_empty()) {
                    bookmarks.add(&reader, end);
                }
                Ok((!page.is_empty()).then_some((page, reader)))
            })
        });
        Ok(pages.boxed())
    }

    async fn follow(&self, id: &SessionId, from: u64) -> Result<Pages, StoreError> {
        let start = (self.reader(id, from).await?, from);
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
        blocking(move || Ok(Locks::now().has(&layout::locate(&config.root, &id)?))).await
    }

    async fn list(&self) -> Result<Vec<SessionSummary>, StoreError> {
        let (config, listing) = (self.config.clone(), self.listing.clone());
        blocking(move || listing.lock().refresh(&config.root)).await
    }

    async fn query(&self, query: &ListQuery) -> Result<harness_kernel::log::Listing, StoreError> {
        self.index.query(query, self).await
    }

    fn changes(&self) -> BoxStream<'static, ()> {
        self.index.changes()
    }

    async fn subagents(&self, id: &SessionId) -> Result<Vec<SessionId>, StoreError> {
        self.index.subagents(id).await
    }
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
