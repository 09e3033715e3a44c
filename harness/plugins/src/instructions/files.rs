//! Finds and reads the instruction files.

use std::cell::LazyCell;
use std::collections::BTreeSet;
use std::fs::{File, Metadata};
use std::hash::{DefaultHasher, Hash, Hasher};
use std::io::{self, Read};
use std::path::{Path, PathBuf};

use crate::disk::open_regular;
use crate::path::{Resolved, real_or_given};
use crate::sandbox::FileGuard;
use crate::sandbox::git::repository_top;

const NAMES: [&str; 4] = ["AGENTS.md", "CLAUDE.md", "AGENTS.local.md", "CLAUDE.local.md"];
const MAX_FILE_BYTES: u64 = 1 << 20;

pub(super) struct Instructions {
    pub(super) path: PathBuf,
    pub(super) text: String,
    /// Why `text` is not what the user wrote.
    pub(super) flaw: Option<String>,
}

impl Instructions {
    /// If another build hashes differently, the file is merely told again.
    pub(super) fn fingerprint(&self) -> String {
        let mut hasher = DefaultHasher::new();
        self.text.hash(&mut hasher);
        format!("{:016x}", hasher.finish())
    }
}

/// The user's own file, then those from the project's root down to `cwd` and to each `visited` folder.
pub(super) fn find(
    home: Option<PathBuf>,
    cwd: &Path,
    visited: &BTreeSet<PathBuf>,
    guard: impl FnOnce() -> FileGuard,
) -> Vec<Instructions> {
    let cwd = real_or_given(cwd);
    let root = repository_top(&cwd).unwrap_or(&cwd);
    let ends: Vec<_> = visited
        .iter()
        .filter_map(|folder| folder.canonicalize().ok())
        .chain([cwd.clone()])
        .collect();
    let folders =
        ends.iter().flat_map(|end| end.ancestors().take_while(|folder| folder.starts_with(root)));

    // Most steps find no file, and so need no guard.
    let guard = LazyCell::new(guard);
    let open_in_project = |path: &Path| {
        let real = Resolved::new(path)?.path;
        if !real.starts_with(root) || real.starts_with(root.join(".git")) {
            return Err(io::Error::other("it links to a file outside the project"));
        }
        guard.open(&real)
    };
    let own = home.and_then(|home| read(home.join(NAMES[0]), open_regular));
    let mut found = Vec::from_iter(own);
    for folder in folders.collect::<BTreeSet<_>>() {
        let first = found.len();
        for file in NAMES.iter().filter_map(|name| read(folder.join(name), open_in_project)) {
            let repeated = found[first..].iter().any(|other| other.text == file.text);
            if !repeated && found.first().is_none_or(|own| own.path != file.path) {
                found.push(file);
            }
        }
    }
    found
}

fn read(
    path: PathBuf,
    open: impl Fn(&Path) -> io::Result<(File, Metadata)>,
) -> Option<Instructions> {
    path.to_str()?;
    let size = path.metadata().ok().filter(Metadata::is_file)?.len();
    let read = if size > MAX_FILE_BYTES {
        Err(io::Error::other(format!("it is larger than {} MiB", MAX_FILE_BYTES >> 20)))
    } else {
        open(&path).and_then(|(file, _)| read_text(file))
    };
    let (text, flaw) = read.unwrap_or_else(|error| {
        (format!("[This file was not loaded: {error}.]"), Some(format!("not loaded: {error}")))
    });
    (!text.is_empty()).then_some(Instructions { path, text, flaw })
}

fn read_text(file: File) -> io::Result<(String, Option<String>)> {
    let mut bytes = Vec::new();
    file.take(MAX_FILE_BYTES).read_to_end(&mut bytes)?;
    let (text, encoding, garbled) = encoding_rs::UTF_8.decode(&bytes);
    let flaw = garbled.then(|| format!("some bytes are not {}, and were lost", encoding.name()));
    Ok((text.replace("\r\n", "\n").replace('\r', "\n").trim().to_owned(), flaw))
}
