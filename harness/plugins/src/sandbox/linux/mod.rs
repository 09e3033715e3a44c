//! The sandbox on Linux, made of the kernel's own calls.
//!
//! A session's first command starts [`init`], which holds the session's user, process, IPC and
//! network namespaces. For each command it forks a supervisor, which [`mounts`] that command's
//! view of the files and starts it under the limits of [`restrict`]. The supervisor's [`monitor`]
//! then sees the command's writes and connections, and tells the harness of them over its [`events`].

mod caches;
mod channel;
mod command;
mod connect;
mod dev;
mod events;
mod init;
mod monitor;
mod mounts;
mod namespaces;
mod network;
mod objects;
mod pids;
mod restrict;
mod sys;
mod writes;

pub(crate) use self::init::{FLAG as INIT_FLAG, run as run_init};
pub(super) use self::namespaces::{Namespaces, Standby};
pub(crate) use self::restrict::go_offline;

/// A file that no path leads to, and no command inherits.
pub(super) fn memory_file() -> anyhow::Result<std::fs::File> {
    Ok(rustix::fs::memfd_create("writes", rustix::fs::MemfdFlags::CLOEXEC)?.into())
}
