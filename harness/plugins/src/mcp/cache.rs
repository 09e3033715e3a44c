//! The last list of each server's tools, so that they are offered while it starts.

use std::hash::{DefaultHasher, Hash, Hasher};
use std::os::unix::fs::DirBuilderExt;
use std::path::{Path, PathBuf};
use std::{fs, io};

use serde::{Deserialize, Serialize};
use serde_json::{Value, json};

use super::Server;
use crate::disk::on_disk;
use crate::user_file;

/// An editor may give each session a server with a new port or token, and so a new file.
const MAX_FILES: usize = 256;

/// What a server's last start showed.
#[derive(Default, Serialize, Deserialize)]
pub(super) struct LastStart {
    pub(super) tools: Vec<Value>,
    /// It took longer than a request waits, so waiting for it again would gain nothing.
    pub(super) was_slow: bool,
}

/// Empty if none is kept, or it is damaged.
pub(super) fn load(server: &Server) -> LastStart {
    let read = |path: PathBuf| serde_json::from_slice(&user_file::read(&path).ok()?.0).ok();
    path_for(server).and_then(read).unwrap_or_default()
}

pub(super) async fn save(server: &Server, start: &LastStart) {
    let Some(path) = path_for(server) else { return };
    let text = json!(start).to_string();
    if let Err(error) = on_disk(move || write(&path, &text)).await {
        tracing::debug!("the tools of {} are not remembered: {error}", server.server_name);
    }
}

/// It does not sync, since the first request waits for it and a damaged file does no harm.
fn write(path: &Path, text: &str) -> io::Result<()> {
    let Some(folder) = path.parent() else { return Ok(()) };
    fs::DirBuilder::new().recursive(true).mode(0o700).create(folder)?;
    let new = tempfile::NamedTempFile::new_in(folder)?;
    fs::write(&new, text)?;
    new.persist(path)?;
    let mut files = Vec::from_iter(fs::read_dir(folder)?.flatten());
    if files.len() > MAX_FILES {
        files.sort_by_cached_key(|file| file.metadata().and_then(|it| it.modified()).ok());
        files[..files.len() - MAX_FILES].iter().try_for_each(|it| fs::remove_file(it.path()))?;
    }
    Ok(())
}

/// Any change to the settings may change the tools, so all of them go into the name.
fn path_for(server: &Server) -> Option<PathBuf> {
    let mut hasher = DefaultHasher::new();
    (server.settings(), std::path::absolute(server.folder()).ok()).hash(&mut hasher);
    Some(cordis::home()?.join(format!("cache/mcp/{:016x}.json", hasher.finish())))
}
