//! Where a log lies: `<root>/--<project>--/<id>/session.jsonl[.zstd]`.

use std::io::ErrorKind;
use std::path::{Path, PathBuf};

use harness_kernel::log::{Header, SessionId, StoreError, escape_name};

use super::{Compression, failed};

const MAX_PROJECT_NAME: usize = 251;

impl Compression {
    fn file_name(self) -> &'static str {
        match self {
            Self::Zstd => "session.jsonl.zstd",
            Self::None => "session.jsonl",
        }
    }

    pub(super) fn of(log: &Path) -> Self {
        if log.ends_with(Self::Zstd.file_name()) { Self::Zstd } else { Self::None }
    }
}

pub(super) fn path_for(root: &Path, header: &Header, compression: Compression) -> PathBuf {
    root.join(project_name(header.cwd.as_deref()))
        .join(header.id.escaped())
        .join(compression.file_name())
}

fn project_name(cwd: Option<&Path>) -> String {
    let Some(cwd) = cwd else { return "_no-cwd".into() };
    let mut dashed = String::new();
    let mut after_separator = false;
    for letter in cwd.to_string_lossy().chars() {
        let separator = matches!(letter, '/' | '\\' | ':');
        if !(separator && after_separator) {
            dashed.push(if separator { '-' } else { letter });
        }
        after_separator = separator;
    }
    let mut name = escape_name(dashed.trim_start_matches('-'));
    name.truncate(MAX_PROJECT_NAME);
    format!("--{}--", if name.is_empty() { "root" } else { &name })
}

/// The one log of a session.
pub(super) fn locate(root: &Path, id: &SessionId) -> Result<PathBuf, StoreError> {
    match &logs_of(root, id)?[..] {
        [] => Err(StoreError::NotFound(id.clone())),
        [only] => Ok(only.clone()),
        [first, second, ..] => Err(StoreError::Damaged {
            place: first.display().to_string(),
            cause: format!("{} has the same session id", second.display()),
        }),
    }
}

pub(super) fn logs_of(root: &Path, id: &SessionId) -> Result<Vec<PathBuf>, StoreError> {
    let name = id.escaped();
    Ok(folders_in(root)?.iter().flat_map(|project| logs_in(&project.join(&name))).collect())
}

pub(super) fn all_logs(root: &Path) -> Result<Vec<PathBuf>, StoreError> {
    let mut logs = Vec::new();
    for project in folders_in(root)? {
        logs.extend(folders_in(&project)?.iter().flat_map(|session| logs_in(session)));
    }
    Ok(logs)
}

/// An empty file is no log: a crash came before its header.
pub(super) fn logs_in(session: &Path) -> Vec<PathBuf> {
    let paths = [Compression::Zstd, Compression::None].map(|form| session.join(form.file_name()));
    paths
        .into_iter()
        .filter(|path| path.metadata().is_ok_and(|file| file.is_file() && file.len() > 0))
        .collect()
}

pub(super) fn folders_in(folder: &Path) -> Result<Vec<PathBuf>, StoreError> {
    let entries =
        folder.read_dir().and_then(|entries| entries.map(|entry| Ok(entry?.path())).collect());
    match entries {
        Err(error) if matches!(error.kind(), ErrorKind::NotFound | ErrorKind::NotADirectory) => {
            Ok(Vec::new())
        }
        entries => entries.map_err(failed("list", folder)),
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn names_are_escaped_as_dsh_does() {
        let path = |id: &str, cwd: Option<&str>| {
            let header = Header::new(id.parse().unwrap(), cwd.map(PathBuf::from));
            path_for("r".as_ref(), &header, Compression::None)
                .parent()
                .unwrap()
                .to_str()
                .unwrap()
                .to_owned()
        };
        assert_eq!(path("../a b/~", Some("/tmp/demo")), "r/--tmp-demo--/..~002Fa~0020b~002F~007E");
        assert_eq!(path("..", Some("/")), "r/--root--/~002E~002E");
        assert_eq!(path("🦀", Some("C:\\a-/é")), "r/--C-a--~00E9--/~D83E~DD80");
        assert_eq!(path("s", None), "r/_no-cwd/s");
        assert_eq!(path("s", Some(&"x".repeat(300))).len(), "r/".len() + 255 + "/s".len());
    }
}
