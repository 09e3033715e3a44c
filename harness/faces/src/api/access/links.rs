//! Login links. Each holds a token that logs one browser in.
//!
//! An unspent link is an empty file in the data folder, named for its token's hash. So
//! `harness link` can make one without asking a server, and removing the file spends it.

use std::fs::{self, DirBuilder, File};
use std::io;
use std::os::unix::fs::DirBuilderExt;
use std::path::{Path, PathBuf};
use std::time::Duration;

use anyhow::Context as _;

use super::hosts::authority;
use super::sha256_hex;
use super::token::{data_folder, fresh_secret};

/// Short, since a link that nobody opens may lie in a log.
pub(super) const LIFETIME_MINUTES: u64 = 10;

/// Where a browser finds the web app: a scheme, a host and maybe a port.
#[derive(Debug, Clone)]
pub struct AppUrl(pub(super) String);

impl std::str::FromStr for AppUrl {
    type Err = &'static str;

    /// Leaves out a path and a query, so that a spent link will do.
    fn from_str(text: &str) -> Result<Self, Self::Err> {
        let parsed = text.parse::<axum::http::Uri>().ok().and_then(|url| {
            let scheme = url.scheme_str().filter(|it| matches!(*it, "http" | "https"))?;
            Some(Self(format!("{scheme}://{}", authority(url.authority()?.as_str())?)))
        });
        parsed.ok_or("expected a URL such as http://127.0.0.1:3080")
    }
}

impl AppUrl {
    /// Makes a link that logs one browser in to a server that has this process's data folder.
    pub fn login_link(&self) -> anyhow::Result<String> {
        let (folder, token) = (folder()?, fresh_secret());
        store(&folder, &token).with_context(|| format!("cannot write to {}", folder.display()))?;
        Ok(format!("{}/?token={token}", self.0))
    }
}

/// Whether `token` was that of an unspent link. Only one caller can remove its file.
pub(super) fn spend(token: &str) -> bool {
    let Ok(folder) = folder() else { return false };
    let file = folder.join(sha256_hex(token.as_bytes()));
    !is_expired(&file) && fs::remove_file(file).is_ok()
}

fn folder() -> anyhow::Result<PathBuf> {
    Ok(data_folder()?.join("login-links"))
}

fn store(folder: &Path, token: &str) -> io::Result<()> {
    DirBuilder::new().recursive(true).mode(0o700).create(folder)?;
    for file in folder.read_dir()?.flatten().map(|entry| entry.path()) {
        if is_expired(&file) {
            fs::remove_file(file).ok();
        }
    }
    File::create(folder.join(sha256_hex(token.as_bytes()))).map(drop)
}

fn is_expired(file: &Path) -> bool {
    let Ok(made) = file.metadata().and_then(|file| file.modified()) else { return true };
    // A network drive's clock may be ahead of ours.
    let age = made.elapsed().unwrap_or_else(|ahead| ahead.duration());
    age > Duration::from_mins(LIFETIME_MINUTES)
}
