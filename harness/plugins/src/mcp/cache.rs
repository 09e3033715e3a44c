//! The last list of a slow server's tools, so that they are offered while it starts.

use std::hash::{DefaultHasher, Hash, Hasher};
use std::path::PathBuf;

use serde_json::{Value, json};

use super::Server;
use crate::disk::on_disk;
use crate::user_file;

/// Empty if none is kept, or it is damaged.
pub(super) fn load(server: &Server) -> Vec<Value> {
    let read = |path: PathBuf| serde_json::from_slice(&user_file::read(&path).ok()?.0).ok();
    path_for(server).and_then(read).unwrap_or_default()
}

pub(super) async fn save(server: &Server, tools: &[Value]) {
    let Some(path) = path_for(server) else { return };
    let text = json!(tools).to_string();
    if let Err(error) = on_disk(move || user_file::update(&path, || Ok((Some(text), ())))).await {
        tracing::debug!("the tools of {} are not remembered: {error:#}", server.server_name);
    }
}

/// Any change to the settings may change the tools, so all of them go into the name.
fn path_for(server: &Server) -> Option<PathBuf> {
    let mut hasher = DefaultHasher::new();
    (server.settings(), std::path::absolute(server.folder()).ok()).hash(&mut hasher);
    Some(cordis::home()?.join(format!("cache/mcp/{:016x}.json", hasher.finish())))
}
