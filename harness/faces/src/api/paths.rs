//! The Typert service `paths`, which completes what follows an `@` in a prompt.

use std::collections::VecDeque;
use std::path::{Path, PathBuf};
use std::sync::Arc;
use std::time::Duration;

use cordis::Context;
use harness_plugins::remote::{SessionError, SessionId};
use parking_lot::Mutex;
use tokio::sync::Mutex as AsyncMutex;
use tokio_util::task::AbortOnDropHandle;
use typert::Signal;

use super::remotes::Remotes;
use crate::session::paths::{PathIndex, replacement};

/// The paths of so many folders are kept between calls, each for so long after its last use.
const KEPT_FOLDERS: usize = 4;
const KEPT_FOR: Duration = Duration::from_secs(30);

/// `api-sessions` mounts it.
pub(crate) struct PathService {
    remotes: Arc<Remotes>,
    /// The most recently used first.
    kept: Mutex<VecDeque<Kept>>,
}

struct Kept {
    folder: PathBuf,
    index: SharedIndex,
    /// Empties `index` in time.
    _expiry: AbortOnDropHandle<()>,
}

/// The calls for one folder take turns, so that fast typing keeps only one thread busy.
type SharedIndex = Arc<AsyncMutex<Option<PathIndex>>>;

#[typert::wire]
struct PathRequest {
    /// What follows the `@`, without an opening quote.
    #[schemars(length(max = 512))]
    query: String,
    /// Walks the folder anew, to see the files that were made since. Set it for a word's first call.
    refresh: Option<bool>,
}

#[typert::wire(output)]
#[derive(Default)]
#[serde(rename_all = "camelCase")]
struct PathMatches {
    /// At most 50, the best first.
    items: Vec<PathMatch>,
    /// If not, only a part of the folder has been walked, and the same call walks on.
    is_final: bool,
}

#[typert::wire(output)]
struct PathMatch {
    /// A folder ends with `/`.
    path: String,
    /// What takes the place of the word, from its `@` on, when this is picked.
    replacement: String,
}

/// The files and folders that a prompt can name.
#[typert::service("paths")]
impl PathService {
    /// The paths that have a query's characters in their order, less those in ignore files. They are
    /// below a session's working folder, or else below the one that a new session would get for `cwd`.
    #[remote]
    async fn complete(
        &self,
        request: PathRequest,
        agent_id: Option<SessionId>,
        cwd: Option<PathBuf>,
        signal: Signal,
    ) -> Result<PathMatches, SessionError> {
        let folder = self.remotes.folder(agent_id, cwd).await?;
        let shared = self.index_of(&folder);
        let mut index = tokio::select! {
            index = shared.lock_owned() => index,
            // Nobody reads this answer.
            () = signal.cancelled() => return Ok(PathMatches::default()),
        };
        let found = tokio::task::spawn_blocking(move || {
            if request.refresh == Some(true) {
                *index = None;
            }
            PathMatches::find(index.get_or_insert_with(|| PathIndex::new(folder)), &request.query)
        });
        found.await.map_err(|error| SessionError::StoreFailed { reason: error.to_string() })
    }
}

impl PathService {
    pub(super) fn new(ctx: &Context) -> anyhow::Result<Self> {
        Ok(Self { remotes: ctx.require()?, kept: Mutex::default() })
    }

    fn index_of(&self, folder: &Path) -> SharedIndex {
        let mut kept = self.kept.lock();
        let known = kept.iter().position(|it| it.folder == folder).and_then(|at| kept.remove(at));
        let index = known.map(|it| it.index).unwrap_or_default();
        let expiring = index.clone();
        let expiry = AbortOnDropHandle::new(tokio::spawn(async move {
            tokio::time::sleep(KEPT_FOR).await;
            *expiring.lock().await = None;
        }));
        kept.push_front(Kept { folder: folder.to_owned(), index: index.clone(), _expiry: expiry });
        kept.truncate(KEPT_FOLDERS);
        index
    }
}

impl PathMatches {
    fn find(index: &mut PathIndex, query: &str) -> Self {
        let is_final = index.walk_on();
        let paths = index.best(query).into_iter();
        let items = paths.map(|path| PathMatch { replacement: replacement(&path, query), path });
        Self { items: items.collect(), is_final }
    }
}
