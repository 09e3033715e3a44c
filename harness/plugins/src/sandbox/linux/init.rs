//! The first process of a session's namespaces. When it ends, the kernel ends all the others.

use std::collections::HashSet;
use std::fs::File;
use std::io;
use std::os::fd::{AsFd, OwnedFd};
use std::path::PathBuf;

use anyhow::Context;
use nix::sys::signal::{SigSet, Signal::SIGCHLD};
use nix::sys::signalfd::{SfdFlags, SignalFd};
use rustix::event::{PollFd, PollFlags, Timespec, poll};
use rustix::mount::{MountFlags, MountPropagationFlags, mount, mount_change};
use rustix::net::{AddressFamily, SocketFlags, SocketType, socket_with};
use rustix::process::{self, DumpableBehavior, Pid, Signal, WaitOptions};
use rustix::thread::UnshareFlags;
use serde::{Deserialize, Serialize};

use super::caches::Layer;
use super::{channel, command, dev, pids, restrict, sys};
use crate::sandbox::Limits;
use crate::supervisor::descendants;

pub(crate) const FLAG: &str = "--sandbox";

/// The harness's first message, once it has mapped the users.
#[derive(Serialize, Deserialize)]
pub(super) struct Setup {
    pub(super) layers: Vec<Layer>,
    /// Writable roots below `/dev`, which the sandbox's own `/dev` would cover.
    pub(super) in_dev: Vec<PathBuf>,
    pub(super) limits: Limits,
}

/// Its later messages.
#[derive(Serialize, Deserialize)]
pub(super) enum Order {
    /// Comes with the descriptors of [`command::run`].
    Run,
    /// Asks for a TCP socket of this network, and comes with a channel to send it on.
    Socket { ipv6: bool },
}

/// The answer to the start, and then to [`Setup`], where it says which layers were mounted.
pub(super) type Reply<T> = Result<T, String>;

/// Stdin is the channel to the harness.
pub(crate) fn run() {
    let outcome = enter_namespaces().and_then(|setup| match setup {
        Some(setup) => serve(&setup),
        None => Ok(()),
    });
    if let Err(error) = outcome {
        let _ = channel::send(io::stdin(), &Reply::<()>::Err(format!("{error:#}")), &[]);
    }
}

/// Gives the setup to the sandbox's first process. Those above it get `None` when that has ended.
fn enter_namespaces() -> anyhow::Result<Option<Setup>> {
    process::setsid()?;
    process::chdir("/")?;
    let namespaces = UnshareFlags::NEWUSER
        | UnshareFlags::NEWNS
        | UnshareFlags::NEWPID
        | UnshareFlags::NEWIPC
        | UnshareFlags::NEWNET;
    sys::unshare(namespaces).context("cannot make namespaces")?;
    channel::send(io::stdin(), &Reply::Ok(()), &[])?;
    let (setup, _): (Setup, _) = channel::receive(io::stdin())?;
    if !become_first_process()? {
        return Ok(None);
    }
    if pids::can_limit_root() {
        pids::limit(setup.limits);
        // In a namespace inside that one, the ids can be large again.
        sys::unshare(UnshareFlags::NEWPID)?;
        if !become_first_process()? {
            return Ok(None);
        }
    }
    Ok(Some(setup))
}

/// Only a child can enter a new process namespace. The parent waits for it, and then gets `false`.
fn become_first_process() -> io::Result<bool> {
    // The child soon mounts over `/dev`, for its parent too.
    let null = File::open("/dev/null")?;
    let Some(child) = sys::fork()? else { return Ok(true) };
    rustix::stdio::dup2_stdin(null)?;
    process::waitpid(Some(child), WaitOptions::empty())?;
    Ok(false)
}

fn serve(setup: &Setup) -> anyhow::Result<()> {
    let mounted = set_up(setup)?;
    let child_signal = SigSet::from(SIGCHLD);
    child_signal.thread_block()?;
    let signals =
        SignalFd::with_flags(&child_signal, SfdFlags::SFD_CLOEXEC | SfdFlags::SFD_NONBLOCK)?;
    let (harness, store) = (io::stdin(), dev::Store::open()?);
    channel::send(&harness, &Reply::Ok(mounted), &[])?;

    let (mut supervisors, mut has_strays) = (HashSet::new(), false);
    loop {
        let mut polled = [harness.as_fd(), signals.as_fd()]
            .map(|it| PollFd::from_borrowed_fd(it, PollFlags::IN));
        let soon = Timespec { tv_sec: 0, tv_nsec: 50_000_000 };
        rustix::io::retry_on_intr(|| poll(&mut polled, has_strays.then_some(&soon)))?;
        while signals.read_signal()?.is_some() {}
        if reap(&mut supervisors) | has_strays {
            has_strays = kill_strays(&supervisors);
        }
        if polled[0].revents().is_empty() {
            continue;
        }
        let Ok((order, descriptors)) = channel::receive(&harness) else { return Ok(()) };
        match order {
            // If the fork fails, the harness sees the command's descriptors close.
            Order::Run => match sys::fork() {
                Ok(None) => {
                    let _ = child_signal.thread_unblock();
                    command::run(descriptors, store);
                    return Ok(());
                }
                forked => supervisors.extend(forked.ok().flatten()),
            },
            Order::Socket { ipv6 } => drop(send_socket(ipv6, &descriptors)),
        }
    }
}

fn set_up(setup: &Setup) -> anyhow::Result<Vec<bool>> {
    let from_outside_only = MountPropagationFlags::DOWNSTREAM | MountPropagationFlags::REC;
    mount_change("/", from_outside_only).context("cannot mount in a user namespace")?;
    let flags = MountFlags::NOSUID | MountFlags::NODEV | MountFlags::NOEXEC;
    mount("proc", "/proc", "proc", flags, None).context("cannot mount /proc")?;
    let mounted = setup.layers.iter().map(|layer| layer.mount().is_ok()).collect();
    dev::mount_own(&setup.in_dev).context("cannot mount /dev")?;
    sys::bring_up_loopback().context("cannot set up the network")?;
    pids::start_high();
    // From here on, no command can look into this process or into a supervisor.
    process::set_dumpable_behavior(DumpableBehavior::NotDumpable)?;
    sys::close_inherited_on_exec()?;
    restrict::refuse_dangerous_calls().context("cannot use seccomp")?;
    restrict::check()?;
    Ok(mounted)
}

/// Whether a supervisor has ended before its command did.
fn reap(supervisors: &mut HashSet<Pid>) -> bool {
    let mut was_killed = false;
    while let Ok(Some((pid, status))) = process::wait(WaitOptions::NOHANG | WaitOptions::UNTRACED) {
        if status.stopped() {
            // A suspended supervisor could no longer end its command.
            let _ = process::kill_process(pid, Signal::KILL);
        } else {
            was_killed |= supervisors.remove(&pid) && status.exit_status() != Some(0);
        }
    }
    was_killed
}

/// Kills the processes that have lost their supervisor, and says whether there were any.
fn kill_strays(supervisors: &HashSet<Pid>) -> bool {
    let strays = descendants(|pid| !supervisors.contains(&pid));
    for pid in &strays {
        let _ = process::kill_process(*pid, Signal::KILL);
    }
    !strays.is_empty()
}

fn send_socket(ipv6: bool, answer_to: &[OwnedFd]) -> io::Result<()> {
    let family = if ipv6 { AddressFamily::INET6 } else { AddressFamily::INET };
    let flags = SocketFlags::CLOEXEC | SocketFlags::NONBLOCK;
    let socket = socket_with(family, SocketType::STREAM, flags, None)?;
    answer_to.iter().try_for_each(|answers| channel::send(answers, &(), &[socket.as_fd()]))
}
