//! Finds the logs that differ from their rows, and indexes them in batches.
//!
//! Paths here start at the root, which is the empty path.

use std::collections::{BTreeSet, HashSet};
use std::path::{Path, PathBuf};
use std::time::{Duration, Instant};

use tokio_util::sync::CancellationToken;

use super::super::{layout, sidecar};
use super::database::{Database, LOCK_POLL};
use super::logs::Updated;
use super::watch::Watches;
use super::{Error, logs};

/// How long one transaction goes on. Other processes wait for it, and a kill loses it.
const BATCH: Duration = Duration::from_millis(250);
/// How many folders are looked at each second although no change was reported in them.
/// A network file system reports nothing that another machine writes.
const ROTATION_FOLDERS: usize = 32;
const SECOND: Duration = Duration::from_secs(1);

/// An open index, and what is known of where it is out of date.
pub(super) struct Refresher {
    pub(super) db: Database,
    watches: Watches,
    /// Folders in which anything may have changed, at any depth.
    changed: BTreeSet<PathBuf>,
    /// Folders whose changes are not reported, so that each refresh looks at all that they hold.
    unwatched: HashSet<PathBuf>,
    /// Logs that could not be read, which each refresh tries again.
    unreadable: BTreeSet<PathBuf>,
    /// The folders that the rotation has yet to visit, and when it last moved on.
    rotation: Vec<PathBuf>,
    rotated: Option<Instant>,
}

/// Whether `folder` is as deep as those that hold a log.
pub(super) fn is_session(folder: &Path) -> bool {
    folder.iter().count() == 2
}

impl Refresher {
    pub(super) fn new(db: Database) -> Self {
        Self {
            db,
            watches: Watches::new(),
            changed: [PathBuf::new()].into(),
            unwatched: HashSet::new(),
            unreadable: BTreeSet::new(),
            rotation: Vec::new(),
            rotated: None,
        }
    }

    /// Notes the reported changes, so that the system's queue of them does not overflow.
    pub(super) fn note_changes(&mut self) {
        self.watches.drain(&mut self.changed);
    }

    /// Whether a refresh costs only what has changed.
    pub(super) fn is_all_watched(&self) -> bool {
        self.unwatched.is_empty()
    }

    /// Takes in all that was written before the call. After an error, this must not be used again.
    pub(super) fn refresh(&mut self, closed: &CancellationToken) -> Result<(), Error> {
        self.note_changes();
        self.changed.extend(self.unwatched.iter().cloned());
        if self.watches.has_room() {
            self.unwatched.clear();
        }
        let mut stale = self.unreadable.clone();
        while !self.changed.is_empty() {
            self.db.sql.execute_batch("BEGIN")?;
            let began = Instant::now();
            // A folder sorts before its entries, so each is visited once.
            while began.elapsed() < BATCH
                && let Some(folder) = self.changed.pop_first()
            {
                let entries = self.visit(&folder, &mut stale)?;
                self.changed.extend(entries);
            }
            self.db.sql.execute_batch("COMMIT")?;
        }
        if self.rotated.is_some_and(|at| at.elapsed() >= SECOND) {
            self.rotated = None;
            self.rotate(&mut stale)?;
        }
        self.index(stale, closed)?;
        self.rotated.get_or_insert_with(Instant::now);
        Ok(())
    }

    fn rotate(&mut self, stale: &mut BTreeSet<PathBuf>) -> Result<(), Error> {
        if self.rotation.is_empty() {
            self.rotation.push(PathBuf::new());
        }
        self.db.sql.execute_batch("BEGIN")?;
        for _ in 0..ROTATION_FOLDERS {
            let Some(folder) = self.rotation.pop() else { break };
            let entries = self.visit(&folder, stale)?;
            self.rotation.extend(entries);
        }
        Ok(self.db.sql.execute_batch("COMMIT")?)
    }

    /// Watches a folder, adds its stale logs to `stale`, and gives the folders in it.
    fn visit(
        &mut self,
        folder: &Path,
        stale: &mut BTreeSet<PathBuf>,
    ) -> Result<BTreeSet<PathBuf>, Error> {
        // Logs that are being stored or deleted lie in a hidden folder.
        if folder.as_os_str().as_encoded_bytes().starts_with(b".") {
            return Ok(BTreeSet::new());
        }
        let (root, full) = (&self.db.root, self.db.root.join(folder));
        // The watch comes first, so that no write falls between it and the look.
        let is_covered = folder.ancestors().any(|above| self.unwatched.contains(above))
            || self.watches.add(root, folder);
        // A write to the target of a link is not reported to the link's folder.
        let has_link =
            is_session(folder) && layout::log_paths(&full).iter().any(|log| log.is_symlink());
        if has_link || (!is_covered && full.is_dir()) {
            self.unwatched.insert(folder.to_owned());
        }
        let on_disk =
            if is_session(folder) { layout::logs_in(&full) } else { layout::folders_in(&full)? };
        let on_disk = on_disk.iter().filter_map(|entry| Some(folder.join(entry.file_name()?)));
        let entries: BTreeSet<_> = on_disk.chain(logs::entries_in(&self.db, folder)?).collect();
        if !is_session(folder) {
            return Ok(entries);
        }
        for log in entries {
            if logs::is_stale(&self.db, &log)? {
                stale.insert(log);
            }
        }
        Ok(BTreeSet::new())
    }

    fn index(
        &mut self,
        mut stale: BTreeSet<PathBuf>,
        closed: &CancellationToken,
    ) -> Result<(), Error> {
        let (total, mut reported) = (stale.len(), Instant::now());
        while !stale.is_empty() {
            if closed.is_cancelled() {
                return Err(Error::Closed);
            }
            let (transaction, began, mut long) = (self.db.write()?, Instant::now(), Vec::new());
            while began.elapsed() < BATCH
                && let Some(log) = stale.pop_first()
            {
                let was_readable = !self.unreadable.remove(&log);
                match logs::update(&self.db, &log)? {
                    Updated::Done => {}
                    Updated::Long => long.push(log),
                    Updated::Unreadable(failure) => {
                        self.unreadable.insert(log);
                        if was_readable {
                            tracing::warn!("{failure}");
                        }
                    }
                }
            }
            transaction.commit()?;
            for log in long {
                // This writes a sidecar, so that the first call to show a long session is cheap too.
                drop(sidecar::view(&self.db.root.join(log)));
            }
            if stale.is_empty() {
                break;
            }
            if reported.elapsed() >= SECOND {
                let (root, done) = (self.db.root.display(), total - stale.len());
                // Only warnings are shown by default, and someone is waiting for this.
                tracing::warn!("indexing the sessions in {root}: {done} of {total}");
                reported = Instant::now();
            }
            // Lets a process that waits for the lock take it.
            std::thread::sleep(2 * LOCK_POLL);
        }
        Ok(())
    }
}
