//! Finds the paths that match what follows an `@`, on a thread of its own.

use std::path::{Path, PathBuf};
use std::sync::{Arc, mpsc};
use std::time::Duration;

use ignore::WalkBuilder;
use parking_lot::{Condvar, Mutex};
use tokio::sync::Notify;

const MAX_PATHS: usize = 200_000;
const MAX_MATCHES: usize = 50;
/// The first matches are shown after this many paths, and again each time that the count doubles.
const FIRST_BATCH: usize = 2000;
/// The longest that Tab or Enter waits for matches.
const MAX_WAIT: Duration = Duration::from_millis(500);

/// The thread ends when this is dropped.
pub(super) struct PathFinder {
    queries: mpsc::Sender<String>,
    answer: Arc<Answer>,
    query: String,
    /// Whether no matches for `query` have been taken yet.
    is_behind: bool,
}

#[derive(Default)]
struct Answer {
    latest: Mutex<Option<Matches>>,
    wake_thread: Condvar,
    wake_task: Notify,
}

struct Matches {
    query: String,
    paths: Vec<String>,
    is_final: bool,
}

impl PathFinder {
    pub(super) fn start(cwd: PathBuf) -> Self {
        let (queries, received) = mpsc::channel();
        let answer = Arc::<Answer>::default();
        let shared = answer.clone();
        // With no thread there are no matches, and typing goes on.
        let _ = std::thread::Builder::new().spawn(move || serve(&cwd, &received, &shared));
        Self { queries, answer, query: String::new(), is_behind: true }
    }

    pub(super) fn ask(&mut self, query: &str) {
        (self.query, self.is_behind) = (query.to_owned(), true);
        let _ = self.queries.send(query.to_owned());
    }

    /// The next matches for the last query, best first.
    pub(super) async fn next(&mut self) -> Vec<String> {
        loop {
            self.answer.wake_task.notified().await;
            if let Some(paths) = self.take() {
                return paths;
            }
        }
    }

    /// The matches for the last query, unless some were taken already.
    pub(super) fn wait_if_behind(&mut self) -> Option<Vec<String>> {
        if !self.is_behind {
            return None;
        }
        let is_waiting = |latest: &mut Option<Matches>| {
            !latest.as_ref().is_some_and(|it| it.query == self.query && it.is_final)
        };
        self.answer.wake_thread.wait_while_for(
            &mut self.answer.latest.lock(),
            is_waiting,
            MAX_WAIT,
        );
        Some(self.take().unwrap_or_default())
    }

    fn take(&mut self) -> Option<Vec<String>> {
        let matches = self.answer.latest.lock().take_if(|it| it.query == self.query)?;
        self.is_behind = false;
        Some(matches.paths)
    }
}

/// Walks in batches, and answers the newest query after each.
fn serve(cwd: &Path, queries: &mpsc::Receiver<String>, answer: &Answer) -> Option<()> {
    let (mut walk, mut paths, mut is_final) = (walk(cwd), Vec::new(), false);
    let mut query = queries.recv().ok()?;
    loop {
        if !is_final {
            let wanted = paths.len() + paths.len().max(FIRST_BATCH);
            paths.extend(walk.by_ref().take(wanted - paths.len()));
            is_final = paths.len() < wanted;
        }
        loop {
            match queries.try_recv() {
                Ok(newer) => query = newer,
                Err(mpsc::TryRecvError::Empty) => break,
                Err(mpsc::TryRecvError::Disconnected) => return None,
            }
        }
        let best = best(list_outside(cwd, &query).as_ref().unwrap_or(&paths), &query);
        *answer.latest.lock() = Some(Matches { query: query.clone(), paths: best, is_final });
        answer.wake_thread.notify_one();
        answer.wake_task.notify_one();
        if is_final {
            query = queries.recv().ok()?;
        }
    }
}

/// What is below `cwd` and in no ignore file. A folder ends with `/`.
fn walk(cwd: &Path) -> impl Iterator<Item = String> {
    let mut builder = WalkBuilder::new(cwd);
    builder.hidden(false).require_git(false).filter_entry(|entry| entry.file_name() != ".git");
    let entries = builder.build().flatten().filter(|entry| entry.depth() > 0);
    entries.take(MAX_PATHS).filter_map(move |entry| {
        let path = entry.path().strip_prefix(cwd).ok()?.to_str()?;
        Some(if entry.file_type()?.is_dir() { format!("{path}/") } else { path.to_owned() })
    })
}

/// For a query that starts with `/`, `~/` or `../`: the one folder that it names, and its entries.
fn list_outside(cwd: &Path, query: &str) -> Option<Vec<String>> {
    let typed = &query[..=query.rfind('/')?];
    let folder = match typed.strip_prefix("~/") {
        Some(rest) => std::env::home_dir()?.join(rest),
        None if typed.starts_with('/') || typed.starts_with("../") => cwd.join(typed),
        None => return None,
    };
    let entries = folder.read_dir().into_iter().flatten().flatten().take(MAX_PATHS);
    let entries = entries.filter_map(|entry| {
        let slash = if entry.path().is_dir() { "/" } else { "" };
        Some(format!("{typed}{}{slash}", entry.file_name().to_str()?))
    });
    Some(entries.chain(folder.is_dir().then(|| typed.to_owned())).collect())
}

fn best(paths: &[String], query: &str) -> Vec<String> {
    let query = query.trim_start_matches("./");
    let lowercase = query.to_lowercase();
    let ranked = paths.iter().filter_map(|path| {
        let rank = rank(&path.to_lowercase(), &lowercase)?;
        let depth = path.trim_end_matches('/').matches('/').count();
        Some((path != query, rank, depth, path.len(), path))
    });
    let mut ranked: Vec<_> = ranked.collect();
    if ranked.len() > MAX_MATCHES {
        ranked.select_nth_unstable(MAX_MATCHES);
        ranked.truncate(MAX_MATCHES);
    }
    ranked.sort_unstable();
    ranked.into_iter().map(|(.., path)| path.clone()).collect()
}

/// Lower is better. `None` unless the path has the query's characters in their order.
fn rank(path: &str, query: &str) -> Option<usize> {
    let has_in_order = |text: &str| {
        let mut rest = text.chars();
        query.chars().all(|wanted| rest.any(|c| c == wanted))
    };
    if !has_in_order(path) {
        return None;
    }
    let name = path.trim_end_matches('/').rsplit('/').next()?;
    let tests = [
        name.starts_with(query),
        path.starts_with(query),
        name.contains(query),
        path.contains(query),
        has_in_order(name),
    ];
    Some(tests.iter().take_while(|&&passes| !passes).count())
}
