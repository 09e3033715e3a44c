//! Finds a session's subagents with no index, from the first line of each log.

use std::collections::HashMap;
use std::path::{Path, PathBuf};

use harness_kernel::log::{SessionId, StoreError};

use super::super::layout;
use super::super::reader::Reader;
use super::super::stamp::Stamp;

/// Each log's session and its delegator, if it has one. A walk down a tree of subagents asks many
/// times, so a header is read again only if its file has changed.
#[derive(Default)]
pub(super) struct Headers(HashMap<PathBuf, (Stamp, Option<(SessionId, SessionId)>)>);

impl Headers {
    pub(super) fn subagents(
        &mut self,
        root: &Path,
        id: &SessionId,
    ) -> Result<Vec<SessionId>, StoreError> {
        let mut before = std::mem::take(&mut self.0);
        for path in layout::all_logs(root)? {
            let Ok(stamp) = Stamp::at(&path) else { continue };
            let known = before.remove(&path).filter(|(known, _)| *known == stamp);
            let entry = match known {
                Some(known) => known,
                None => {
                    let Ok(Reader { header, .. }) = Reader::open(&path) else { continue };
                    (stamp, header.delegator().map(|parent| (header.id.clone(), parent.clone())))
                }
            };
            self.0.insert(path, entry);
        }
        let delegated = self.0.values().filter_map(|(_, delegated)| delegated.as_ref());
        Ok(delegated.filter(|(_, parent)| parent == id).map(|(child, _)| child.clone()).collect())
    }
}
