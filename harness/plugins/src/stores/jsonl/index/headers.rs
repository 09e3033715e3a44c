//! Finds a session's forks and subagents with no index, from the first line of each log.

use std::collections::HashMap;
use std::path::{Path, PathBuf};

use harness_kernel::log::{Header, SessionId, StoreError};

use super::super::layout;
use super::super::reader::Reader;
use super::super::stamp::Stamp;

/// The header of each log that has a parent. A walk down a tree of subagents asks many
/// times, so a header is read again only if its file has changed.
#[derive(Default)]
pub(super) struct Headers(HashMap<PathBuf, (Stamp, Option<Box<Header>>)>);

impl Headers {
    pub(super) fn children(
        &mut self,
        root: &Path,
        id: &SessionId,
    ) -> Result<Vec<Header>, StoreError> {
        let mut before = std::mem::take(&mut self.0);
        for path in layout::all_logs(root)? {
            let Ok(stamp) = Stamp::at(&path) else { continue };
            let known = before.remove(&path).filter(|(known, _)| *known == stamp);
            let entry = match known {
                Some(known) => known,
                None => {
                    let Ok(Reader { header, .. }) = Reader::open(&path) else { continue };
                    (stamp, header.parent_session.is_some().then(|| Box::new(header)))
                }
            };
            self.0.insert(path, entry);
        }
        let headers = self.0.values().filter_map(|(_, header)| header.as_deref());
        Ok(headers.filter(|header| header.parent_session.as_ref() == Some(id)).cloned().collect())
    }
}
