//! Finds and reads the instruction files.

use std::collections::BTreeSet;
use std::fs::File;
use std::hash::{DefaultHasher, Hash, Hasher};
use std::io::Read;
use std::path::{Path, PathBuf};

const NAMES: [&str; 4] = ["AGENTS.md", "CLAUDE.md", "AGENTS.local.md", "CLAUDE.local.md"];
const MAX_FILE_BYTES: u64 = 1 << 20;

pub(super) struct Instructions {
    pub(super) path: PathBuf,
    pub(super) text: String,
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
) -> Vec<Instructions> {
    let cwd = cwd.canonicalize().unwrap_or_else(|_| cwd.to_owned());
    let root = cwd.ancestors().find(|folder| folder.join(".git").exists()).unwrap_or(&cwd);
    let ends: Vec<_> = visited
        .iter()
        .filter_map(|folder| folder.canonicalize().ok())
        .chain([cwd.clone()])
        .collect();
    let folders =
        ends.iter().flat_map(|end| end.ancestors().take_while(|folder| folder.starts_with(root)));

    let mut found: Vec<_> = home.and_then(|home| read(home.join(NAMES[0]))).into_iter().collect();
    for folder in folders.collect::<BTreeSet<_>>() {
        let first = found.len();
        for file in NAMES.iter().filter_map(|name| read(folder.join(name))) {
            let repeated = found[first..].iter().any(|other| other.text == file.text);
            if !repeated && found.first().is_none_or(|own| own.path != file.path) {
                found.push(file);
            }
        }
    }
    found
}

fn read(path: PathBuf) -> Option<Instructions> {
    path.to_str()?;
    let size =
        path.metadata().ok().filter(|file| file.is_file() && file.len() <= MAX_FILE_BYTES)?.len();
    let mut bytes = Vec::new();
    // No more than its stated size: a link to /proc/self/environ, which holds the API key, has none.
    let read = File::open(&path).and_then(|file| file.take(size).read_to_end(&mut bytes));
    read.inspect_err(|error| tracing::warn!("cannot read {}: {error}", path.display())).ok()?;
    let text = decode(&bytes).replace("\r\n", "\n").trim().to_owned();
    (!text.is_empty()).then_some(Instructions { path, text })
}

fn decode(bytes: &[u8]) -> String {
    let utf16 = |bytes: &[u8], unit: fn([u8; 2]) -> u16| {
        String::from_utf16_lossy(&bytes.as_chunks().0.iter().copied().map(unit).collect::<Vec<_>>())
    };
    match bytes {
        [0xFF, 0xFE, rest @ ..] => utf16(rest, u16::from_le_bytes),
        [0xFE, 0xFF, rest @ ..] => utf16(rest, u16::from_be_bytes),
        [0xEF, 0xBB, 0xBF, rest @ ..] | rest => String::from_utf8_lossy(rest).into_owned(),
    }
}
