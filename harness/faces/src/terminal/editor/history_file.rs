//! The file of earlier prompts, one JSON string to a line, which all running terminals share.

use std::fs::{DirBuilder, File, Permissions};
use std::io::{self, Read, Seek, SeekFrom, Write};
use std::os::unix::fs::{DirBuilderExt, OpenOptionsExt, PermissionsExt};
use std::path::PathBuf;

use anyhow::Context as _;

/// When the file would grow past this, its older half is dropped.
pub(super) const MAX_FILE_BYTES: usize = 1 << 20;
/// A longer prompt is not stored, so that one paste cannot push out all the others.
const MAX_PROMPT_BYTES: usize = 64 << 10;

pub(super) struct HistoryFile {
    path: PathBuf,
    is_private: Box<dyn Fn(&str) -> bool + Send + Sync>,
}

impl HistoryFile {
    /// A prompt that `is_private` is never written.
    pub(super) fn new(
        path: PathBuf,
        is_private: impl Fn(&str) -> bool + Send + Sync + 'static,
    ) -> Self {
        Self { path, is_private: Box::new(is_private) }
    }

    /// The prompts, oldest first. A damaged line is skipped.
    pub(super) fn read(&self) -> io::Result<Vec<String>> {
        let bytes = read_end(&mut self.lock()?)?;
        let text = String::from_utf8_lossy(&bytes);
        let lines = text.trim_start_matches('\u{feff}').lines();
        Ok(lines.filter_map(|line| serde_json::from_str(line).ok()).collect())
    }

    pub(super) fn append(&self, text: &str) -> anyhow::Result<()> {
        if text.len() > MAX_PROMPT_BYTES || (self.is_private)(text) {
            return Ok(());
        }
        let line = serde_json::to_string(text)? + "\n";
        self.write(&line)
            .with_context(|| format!("History is not saved to {}", self.path.display()))
    }

    fn write(&self, line: &str) -> io::Result<()> {
        let mut file = self.lock()?;
        let old = read_end(&mut file)?;
        let mut new = Vec::new();
        if old.len() + line.len() >= MAX_FILE_BYTES {
            let newer_half = &old[old.len().saturating_sub(MAX_FILE_BYTES / 2)..];
            new.extend(newer_half.iter().skip_while(|&&byte| byte != b'\n').skip(1));
            file.set_len(0)?;
        }
        // A writer that was killed may have left half a line.
        if old.last().is_some_and(|&byte| byte != b'\n') {
            new.push(b'\n');
        }
        new.extend(line.as_bytes());
        file.write_all(&new)
    }

    /// Opens the file for this process alone, until it is closed.
    fn lock(&self) -> io::Result<File> {
        if let Some(folder) = self.path.parent() {
            DirBuilder::new().recursive(true).mode(0o700).create(folder)?;
        }
        let file =
            File::options().read(true).append(true).create(true).mode(0o600).open(&self.path)?;
        if !file.metadata()?.is_file() {
            return Err(io::Error::other("it is not a regular file"));
        }
        file.set_permissions(Permissions::from_mode(0o600))?;
        file.lock()?;
        Ok(file)
    }
}

fn read_end(file: &mut File) -> io::Result<Vec<u8>> {
    let start = file.metadata()?.len().saturating_sub(MAX_FILE_BYTES as u64);
    file.seek(SeekFrom::Start(start))?;
    let mut bytes = Vec::new();
    file.read_to_end(&mut bytes)?;
    Ok(bytes)
}
