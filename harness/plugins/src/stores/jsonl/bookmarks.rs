//! Where recent reads stopped. A log has no index, and a reader who has caught up follows it next.

use std::collections::VecDeque;
use std::path::PathBuf;

use parking_lot::Mutex;

use super::Stamp;
use super::reader::{Place, Reader};

const KEPT: usize = 64;

/// Each holds only while its file is unchanged.
#[derive(Default)]
pub(super) struct Bookmarks(Mutex<VecDeque<(PathBuf, Stamp, Place)>>);

impl Bookmarks {
    pub(super) fn add(&self, reader: &Reader, place: Place) {
        let (path, stamp) = reader.file();
        let mut marks = self.0.lock();
        marks.push_front((path.to_owned(), stamp, place));
        marks.truncate(KEPT);
    }

    /// The last known place in the reader's file from which it would come to the event `seq`.
    pub(super) fn nearest(&self, reader: &Reader, seq: u64) -> Option<Place> {
        let marks = self.0.lock();
        let own = marks.iter().filter(|(path, stamp, _)| (path.as_path(), *stamp) == reader.file());
        own.map(|(.., place)| *place).filter(|it| it.seq <= seq).max_by_key(|it| it.seq)
    }
}
