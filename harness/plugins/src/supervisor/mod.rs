//! Runs programs so that they cannot outlive the harness.
//!
//! Each program is started by a supervisor: this executable, run again or forked in the sandbox.
//! It starts the program in a new process group, and listens on a socket to the harness. When that
//! socket closes, as it does even after SIGKILL, it kills all that the program started.

mod child;
mod descendants;
pub(crate) mod descriptors;
mod exit;
mod ports;
mod protocol;
mod sweeper;

use std::collections::BTreeSet;
use std::ffi::OsString;
use std::io::{self, PipeReader, PipeWriter};
use std::os::fd::{AsFd, OwnedFd};
use std::os::unix::net::UnixStream as Socket;
use std::process::{Child, Command, Stdio};
use std::sync::Arc;
use std::time::Duration;

use parking_lot::Mutex;
use rustix::process::{Pid, Signal, kill_process_group};
use tokio::io::{AsyncBufReadExt, AsyncWriteExt, BufReader, Lines};
use tokio::net::UnixStream;
use tokio::net::unix::{OwnedReadHalf, OwnedWriteHalf};

pub(crate) use self::child::supervise;
pub(crate) use self::descendants::descendants;
pub(crate) use self::exit::Exit;
pub(crate) use self::ports::Ports;
#[cfg(target_os = "linux")]
pub(crate) use self::ports::listening_ports;
#[cfg(target_os = "linux")]
pub(crate) use self::protocol::path_as_bytes;
use self::protocol::{ASK_FOR_PORTS, Report, STOP};
pub(crate) use self::protocol::{Input, Launch};
pub(crate) use self::sweeper::Sweeper;

const FLAG: &str = "--supervise";
const SERVER_FLAG: &str = "--supervise-server";

/// How long past the grace period a supervisor may take before the harness kills in its place.
const PATIENCE: Duration = Duration::from_secs(2);

/// Does the work of a supervisor or a sweeper, if `args` ask for one, and says whether they did.
/// `spawn` starts a supervisor's program.
pub(crate) fn run_if_asked(
    args: &[OsString],
    spawn: fn(&Launch, Command) -> anyhow::Result<Child>,
) -> bool {
    match args {
        [flag] if flag == FLAG => supervise(spawn),
        [flag] if flag == SERVER_FLAG => child::supervise_server(spawn),
        [flag, folder] if flag == sweeper::FLAG => sweeper::run(folder.as_ref()),
        _ => return false,
    }
    true
}

/// A running program. Dropping it kills the program and all its descendants.
pub(crate) struct Supervised {
    /// `None` in the sandbox, whose own first process steps in for a supervisor that is killed.
    supervisor: Option<tokio::process::Child>,
    reports: Lines<BufReader<OwnedReadHalf>>,
    orders: Arc<OwnedWriteHalf>,
    ports: Arc<Mutex<BTreeSet<u16>>>,
    group: Option<Pid>,
    grace: Duration,
    exit: Option<Exit>,
    has_left_processes: bool,
}

impl Supervised {
    /// Starts the program outside the sandbox.
    pub(crate) async fn spawn(
        launch: &Launch,
        stdout: impl Into<Stdio>,
        stderr: impl Into<Stdio>,
    ) -> io::Result<Self> {
        let (ours, theirs) = Socket::pair()?;
        let supervisor = start_supervisor(FLAG, theirs, stdout.into(), stderr.into())?;
        Self::start(ours, Some(supervisor), "", launch).await
    }

    /// Likewise for a program that the harness talks to, and gives the other ends of its stdin and
    /// stdout. Its stderr is the harness's.
    pub(crate) async fn spawn_server(
        launch: &Launch,
    ) -> io::Result<(Self, PipeWriter, PipeReader)> {
        let (ours, theirs) = Socket::pair()?;
        let ((stdin, input), (output, stdout)) = (io::pipe()?, io::pipe()?);
        // The supervisor's three standard descriptors are taken, so these go ahead of the launch.
        descriptors::send(&ours, &[0], &[stdin.as_fd(), output.as_fd()])?;
        let supervisor = start_supervisor(SERVER_FLAG, theirs, stdout.into(), Stdio::inherit())?;
        Ok((Self::start(ours, Some(supervisor), "", launch).await?, input, output))
    }

    /// Starts the program by a supervisor in the sandbox, which reads `confinement` first.
    pub(crate) async fn adopt(
        socket: Socket,
        confinement: &str,
        launch: &Launch,
    ) -> io::Result<Self> {
        Self::start(socket, None, &format!("{confinement}\n"), launch).await
    }

    async fn start(
        socket: Socket,
        supervisor: Option<tokio::process::Child>,
        first_lines: &str,
        launch: &Launch,
    ) -> io::Result<Self> {
        socket.set_nonblocking(true)?;
        let (reports, mut orders) = UnixStream::from_std(socket)?.into_split();
        let lines = format!("{first_lines}{}\n", serde_json::to_string(launch)?);
        orders.write_all(lines.as_bytes()).await?;

        let reports = BufReader::new(reports).lines();
        let (orders, ports, grace) = (Arc::new(orders), Arc::default(), launch.grace);
        let (group, exit, has_left_processes) = (None, None, false);
        let mut this =
            Self { supervisor, reports, orders, ports, group, grace, exit, has_left_processes };
        match this.next_report().await {
            Some(Report::Started { group }) => this.group = Pid::from_raw(group),
            Some(Report::Refused(cause)) => return Err(io::Error::other(cause)),
            _ => {
                return Err(io::Error::other("the supervisor ended before it started the program"));
            }
        }
        Ok(this)
    }

    /// Its answers arrive only while the program is waited for.
    pub(crate) fn ports(&self) -> Ports {
        Ports { orders: Arc::downgrade(&self.orders), reported: Arc::clone(&self.ports) }
    }

    /// Waits for the program itself to end. Safe to cancel.
    pub(crate) async fn exit(&mut self) -> Exit {
        if let Some(exit) = self.exit {
            return exit;
        }
        let exit = match self.next_report().await {
            Some(Report::Ended(exit)) => exit,
            _ => self.kill(),
        };
        *self.exit.insert(exit)
    }

    /// Whether processes that the program started were still alive at its [`exit`](Self::exit).
    pub(crate) fn has_left_processes(&self) -> bool {
        self.has_left_processes
    }

    /// Waits until the program and all its descendants have ended. Safe to cancel.
    pub(crate) async fn all_ended(&mut self) -> Exit {
        let exit = self.exit().await;
        while self.next_report().await.is_some() {}
        if let Some(supervisor) = &mut self.supervisor
            && !supervisor.wait().await.is_ok_and(|status| status.success())
        {
            self.kill();
        }
        exit
    }

    /// Ends the program and its descendants: SIGTERM, then SIGKILL after the grace period.
    pub(crate) async fn stop(&mut self) -> Exit {
        // This fails only if the supervisor has left or is suspended, which the wait finds out.
        drop(self.orders.try_write(&[STOP]));
        match tokio::time::timeout(self.grace + PATIENCE, self.all_ended()).await {
            Ok(exit) => exit,
            Err(_) => self.kill(),
        }
    }

    /// Does the work of a supervisor that the program has killed or suspended.
    fn kill(&mut self) -> Exit {
        // In the sandbox, the group's id is one of that namespace, and a stranger's out here.
        if let Some(supervisor) = &mut self.supervisor {
            if let Some(group) = self.group.take() {
                let _ = kill_process_group(group, Signal::KILL);
            }
            let _ = supervisor.start_kill();
        }
        Exit::Signal(Signal::KILL.as_raw())
    }

    async fn next_report(&mut self) -> Option<Report> {
        loop {
            match serde_json::from_str(&self.reports.next_line().await.ok()??).ok()? {
                Report::Listening(ports) => *self.ports.lock() = ports,
                Report::LeftProcesses => self.has_left_processes = true,
                report => return Some(report),
            }
        }
    }
}

fn start_supervisor(
    flag: &str,
    socket: Socket,
    stdout: Stdio,
    stderr: Stdio,
) -> io::Result<tokio::process::Child> {
    own_command(flag)?.stdin(OwnedFd::from(socket)).stdout(stdout).stderr(stderr).spawn()
}

/// This executable, run again with no environment.
pub(crate) fn own_command(flag: &str) -> io::Result<tokio::process::Command> {
    // The link still names the running code after an upgrade, or a command, has replaced the file.
    let executable =
        if cfg!(target_os = "linux") { "/proc/self/exe".into() } else { std::env::current_exe()? };
    let mut command = tokio::process::Command::new(executable);
    command.arg0("supervisor").arg(flag).env_clear();
    Ok(command)
}
