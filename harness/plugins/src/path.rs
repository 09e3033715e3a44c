//! Finds what a path names: its `~`, and the links in it.

use std::path::{Component, Path, PathBuf};
use std::{fs, io};

use rustix::io::Errno;

const MAX_LINKS: usize = 40;

type ReadLink<'a> = dyn Fn(&Path) -> io::Result<PathBuf> + 'a;

/// The path that a tool's argument names from `folder`. As in a shell, `~`, `$HOME` or `~USER` at
/// its start is a home folder.
pub(crate) fn named_from(folder: &Path, path: &Path) -> io::Result<PathBuf> {
    let Some(rest) = below_home(path) else { return Ok(configured_from(folder, path)) };
    let home = std::env::home_dir().filter(|home| home.is_absolute());
    let home = home.ok_or_else(|| io::Error::other("HOME is not an absolute path"))?;
    Ok(home.components().chain(rest.components()).collect())
}

/// Like [`named_from`], for showing a call that will report any failure itself.
pub(crate) fn shown_from(folder: &Path, path: &Path) -> PathBuf {
    named_from(folder, path).unwrap_or_else(|_| path.into())
}

/// The path that a setting names from `folder`, in our config or in Git's. Neither has variables,
/// so only `~` and `~USER` are home folders.
pub(crate) fn configured_from(folder: &Path, path: &Path) -> PathBuf {
    let mut rest = path.components();
    let home = match rest.next().and_then(|first| first.as_os_str().to_str()?.strip_prefix('~')) {
        Some("") => std::env::home_dir(),
        Some(user) => nix::unistd::User::from_name(user).ok().flatten().map(|user| user.dir),
        None => None,
    };
    home.map_or_else(|| folder.join(path), |home| home.components().chain(rest).collect())
}

/// Like [`configured_from`], from the harness's own working folder.
pub(crate) fn configured(path: &Path) -> io::Result<PathBuf> {
    std::path::absolute(configured_from(Path::new(""), path))
}

/// What follows a shell's word for the user's own home folder, if `path` starts with one.
pub(crate) fn below_home(path: &Path) -> Option<&Path> {
    ["~", "$HOME", "${HOME}"].iter().find_map(|home| path.strip_prefix(home).ok())
}

/// The real path of a folder, or the given one if that folder is gone.
pub(crate) fn real_or_given(folder: &Path) -> PathBuf {
    folder.canonicalize().unwrap_or_else(|_| folder.to_owned())
}

/// Where a path leads once every link is followed.
#[derive(Default)]
pub(crate) struct Resolved {
    /// Its end need not exist: a link to a missing file leads to that file.
    pub(crate) path: PathBuf,
    /// The links on the way.
    pub(crate) links: Vec<PathBuf>,
}

impl Resolved {
    pub(crate) fn new(path: &Path) -> io::Result<Self> {
        Self::with(path, &|link| fs::read_link(link))
    }

    pub(crate) fn with(path: &Path, read_link: &ReadLink) -> io::Result<Self> {
        if path.as_os_str().len() > libc::PATH_MAX as usize {
            return Err(Errno::NAMETOOLONG.into());
        }
        let (mut resolved, path) = (Self::default(), std::path::absolute(path)?);
        let no_link = |_: &Path| Err(Errno::INVAL.into());
        resolved.follow(&path, if has_no_link(&path) { &no_link } else { read_link })?;
        Ok(resolved)
    }

    /// Each link on the way, and then the end.
    pub(crate) fn steps(&self) -> impl Iterator<Item = &Path> {
        self.links.iter().chain([&self.path]).map(PathBuf::as_path)
    }

    fn follow(&mut self, path: &Path, read_link: &ReadLink) -> io::Result<()> {
        for part in path.components() {
            match part {
                Component::CurDir => {}
                Component::ParentDir => drop(self.path.pop()),
                part => {
                    self.path.push(part);
                    if self.path.as_os_str().len() >= libc::PATH_MAX as usize {
                        return Err(Errno::NAMETOOLONG.into());
                    }
                    let Ok(target) = read_link(&self.path) else { continue };
                    if self.links.len() == MAX_LINKS {
                        return Err(Errno::LOOP.into());
                    }
                    self.links.push(self.path.clone());
                    self.path.pop();
                    self.follow(&target, read_link)?;
                }
            }
        }
        Ok(())
    }
}

/// Most paths have none, and asking that once is faster than asking at each step.
fn has_no_link(path: &Path) -> bool {
    cfg_select! {
        target_os = "linux" => {
            use rustix::fs::{CWD, Mode, OFlags, ResolveFlags, openat2};
            let flags = OFlags::PATH | OFlags::CLOEXEC;
            match openat2(CWD, path, flags, Mode::empty(), ResolveFlags::NO_SYMLINKS) {
                // The kernel stops at what is missing, and a `..` could lead on to a link.
                Err(Errno::NOENT) => !path.components().any(|part| part == Component::ParentDir),
                opened => opened.is_ok(),
            }
        }
        _ => false,
    }
}
