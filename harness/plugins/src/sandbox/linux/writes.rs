//! Checks a command's changes to files before the kernel makes them.
//!
//! The mounts are what enforces most rules, and no race gets around them. Checking here as well
//! tells the harness what was refused, whatever the program makes of the error. It also covers what
//! no mount can: a protected file that does not exist yet, and Git's history.

use std::fs;
use std::path::{Path, PathBuf};

use rustix::io::Errno;

use self::Change::{Create, Modify, Open, Remove, Replace};
use super::monitor::{Monitor, Syscall};
use super::sys::Answer;
use crate::path::Resolved;
use crate::sandbox::Denial;
use crate::sandbox::denial::printable;
use crate::sandbox::git::{Writer, holds_history};

/// An `open` with any of these can change a file.
pub(super) const WRITE_FLAGS: [i32; 4] =
    [libc::O_WRONLY, libc::O_RDWR, libc::O_CREAT, libc::O_TRUNC];

#[derive(Clone, Copy, PartialEq)]
enum Change {
    /// Writes to a file, or makes it.
    Open,
    /// Changes the mode or the owner.
    Modify,
    Create,
    Remove,
    /// Puts something else in its place, or makes it.
    Replace,
}

/// The argument that holds a folder to start from, the one that holds a path, and its change.
type Operand = (Option<usize>, usize, Change);

pub(super) struct Watched {
    pub(super) number: i64,
    /// The argument that holds the flags of an `open`.
    pub(super) flags: Option<u8>,
    operands: &'static [Operand],
}

const fn call(number: i64, operands: &'static [Operand]) -> Watched {
    Watched { number, flags: None, operands }
}

pub(super) const WATCHED: &[Watched] = &[
    Watched { flags: Some(2), ..call(libc::SYS_openat, &[(Some(0), 1, Open)]) },
    call(libc::SYS_openat2, &[(Some(0), 1, Open)]),
    call(libc::SYS_truncate, &[(None, 0, Open)]),
    call(libc::SYS_mkdirat, &[(Some(0), 1, Create)]),
    call(libc::SYS_mknodat, &[(Some(0), 1, Create)]),
    call(libc::SYS_symlinkat, &[(Some(1), 2, Create)]),
    call(libc::SYS_linkat, &[(Some(2), 3, Create)]),
    call(libc::SYS_unlinkat, &[(Some(0), 1, Remove)]),
    call(libc::SYS_renameat, &[(Some(0), 1, Remove), (Some(2), 3, Replace)]),
    call(libc::SYS_renameat2, &[(Some(0), 1, Remove), (Some(2), 3, Replace)]),
    call(libc::SYS_fchmodat, &[(Some(0), 1, Modify)]),
    call(libc::SYS_fchownat, &[(Some(0), 1, Modify)]),
    #[cfg(target_arch = "x86_64")]
    Watched { flags: Some(1), ..call(libc::SYS_open, &[(None, 0, Open)]) },
    #[cfg(target_arch = "x86_64")]
    call(libc::SYS_creat, &[(None, 0, Open)]),
    #[cfg(target_arch = "x86_64")]
    call(libc::SYS_mkdir, &[(None, 0, Create)]),
    #[cfg(target_arch = "x86_64")]
    call(libc::SYS_mknod, &[(None, 0, Create)]),
    #[cfg(target_arch = "x86_64")]
    call(libc::SYS_symlink, &[(None, 1, Create)]),
    #[cfg(target_arch = "x86_64")]
    call(libc::SYS_link, &[(None, 1, Create)]),
    #[cfg(target_arch = "x86_64")]
    call(libc::SYS_unlink, &[(None, 0, Remove)]),
    #[cfg(target_arch = "x86_64")]
    call(libc::SYS_rmdir, &[(None, 0, Remove)]),
    #[cfg(target_arch = "x86_64")]
    call(libc::SYS_rename, &[(None, 0, Remove), (None, 1, Replace)]),
    #[cfg(target_arch = "x86_64")]
    call(libc::SYS_chmod, &[(None, 0, Modify)]),
    #[cfg(target_arch = "x86_64")]
    call(libc::SYS_chown, &[(None, 0, Modify)]),
];

impl Monitor {
    pub(super) fn check_write(&self, call: &Syscall) -> Answer {
        let watched = WATCHED.iter().find(|watched| watched.number == call.number);
        let operands = watched.filter(|_| !only_reads(call)).map_or(&[][..], |it| it.operands);
        for &(folder, argument, change) in operands {
            let path = call.path(folder, argument).ok().and_then(|path| real_path(&path, change));
            if let Some(path) = path
                && let Some(denial) = self.denial(call, &path, change)
                && would_change(&path, change)
            {
                // Python tries this beside every module that it loads, and does without.
                if !path.iter().any(|part| part == "__pycache__") {
                    self.link.deny(denial);
                }
                return Answer::Return(Err(Errno::ROFS.into()));
            }
        }
        Answer::Continue
    }

    fn denial(&self, call: &Syscall, path: &Path, change: Change) -> Option<Denial> {
        let rules = &self.rules;
        if !rules.access(path).commands_can_write() {
            return Some(Denial::of_writing(rules, path));
        }
        let writer = || match fs::read_link(call.proc("exe")) {
            Ok(program) if program.file_name().is_some_and(is_git) => Writer::Git,
            _ => Writer::Other,
        };
        if matches!(change, Open | Remove | Replace)
            && holds_history(rules, path, writer)
            && path.symlink_metadata().is_ok()
        {
            return Some(Denial::History(printable(rules.in_git_folder(path)?.0)));
        }
        let holds_a_rule = || rules.fixed_paths().any(|fixed| fixed.starts_with(path));
        (matches!(change, Remove | Replace) && holds_a_rule())
            .then(|| Denial::Protected(printable(path)))
    }
}

fn is_git(program: &std::ffi::OsStr) -> bool {
    program == "git" || program.as_encoded_bytes().starts_with(b"git-")
}

/// The flags of `openat2` are in memory, where the filter cannot see them.
fn only_reads(call: &Syscall) -> bool {
    let flags = || Some(u64::from_ne_bytes(call.bytes(2, 8).ok()?.try_into().ok()?));
    call.number == libc::SYS_openat2
        && flags().is_none_or(|flags| WRITE_FLAGS.iter().all(|flag| flags & *flag as u64 == 0))
}

/// `None` for a path through `/dev` or `/proc`, which means something else to each process.
fn real_path(path: &Path, change: Change) -> Option<PathBuf> {
    let (followed, name) = match (change, path.parent(), path.file_name()) {
        (Create | Remove | Replace, Some(parent), Some(name)) => (parent, Some(name)),
        _ => (path, None),
    };
    let Resolved { mut path, links } = Resolved::new(followed).ok()?;
    path.extend(name);
    let is_special = |step: &PathBuf| step.starts_with("/dev") || step.starts_with("/proc");
    (!is_special(&path) && !links.iter().any(is_special)).then_some(path)
}

/// A call that fails in any case must fail with its own error, as `mkdir -p` relies on.
fn would_change(path: &Path, change: Change) -> bool {
    let exists = path.symlink_metadata().is_ok();
    let could_be_made = !exists && path.parent().is_some_and(Path::is_dir);
    match change {
        Create => could_be_made,
        Modify | Remove => exists,
        Open | Replace => exists || could_be_made,
    }
}
