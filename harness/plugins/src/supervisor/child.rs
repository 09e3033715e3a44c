//! The supervisor process.

use std::collections::HashMap;
use std::fs::{self, File};
use std::io::{self, BufRead, Read, Write};
use std::os::fd::AsFd;
use std::os::unix::process::CommandExt;
use std::process::{Command, Stdio};
use std::thread;
use std::time::Duration;

use anyhow::Context;
use rustix::io::Errno;
use rustix::process::{self, Pid, Signal, WaitOptions};

use super::{Exit, Input, Launch, Report};

pub(super) fn run() {
    if let Err(error) = supervise() {
        report(&Report::Refused(format!("{error:#}")));
    }
}

fn supervise() -> anyhow::Result<()> {
    let mut line = String::new();
    io::stdin().lock().read_line(&mut line)?;
    let launch: Launch = serde_json::from_str(&line)?;

    // Without the user's terminal, a program can neither read from it nor type into it.
    process::setsid()?;
    // Orphans become our children, so those that left the group can still be found.
    #[cfg(target_os = "linux")]
    process::set_child_subreaper(Some(process::getpid()))?;
    if let Some(confinement) = &launch.confinement {
        confinement.enter().context("cannot enter the sandbox")?;
    }
    let group = start(&launch)?;
    report(&Report::Started { group: group.as_raw_pid() });

    thread::spawn(move || obey(group, &launch));
    reap(group);
    Ok(())
}

fn start(launch: &Launch) -> anyhow::Result<Pid> {
    // The program gets the only copies of the output pipes, so they close when it is done.
    let stdout = io::stdout().as_fd().try_clone_to_owned()?;
    let stderr = io::stderr().as_fd().try_clone_to_owned()?;
    let null = File::open("/dev/null")?;
    rustix::stdio::dup2_stdout(&null)?;
    rustix::stdio::dup2_stderr(&null)?;
    let stdin = match launch.input {
        Input::Nothing => Stdio::null(),
        Input::SameAsOutput => stdout.try_clone()?.into(),
    };
    let child = Command::new(&launch.program)
        .args(&launch.args)
        .process_group(0)
        .stdin(stdin)
        .stdout(stdout)
        .stderr(stderr)
        .spawn()
        .with_context(|| format!("cannot run {}", launch.program.display()))?;
    Ok(Pid::from_child(&child))
}

/// Returns when no descendant is left.
fn reap(program: Pid) {
    loop {
        match process::wait(WaitOptions::empty()) {
            Ok(Some((pid, status))) if pid == program => {
                let signal = status.terminating_signal().map(Exit::Signal);
                report(&Report::Ended(
                    signal.unwrap_or(Exit::Code(status.exit_status().unwrap_or(1))),
                ));
            }
            Ok(_) | Err(Errno::INTR) => {}
            Err(_) => return,
        }
    }
}

/// Waits for the harness to ask for a stop, or to vanish.
fn obey(group: Pid, launch: &Launch) {
    let grace = launch.grace;
    let asked_to_stop = || io::stdin().read_exact(&mut [0]).is_ok();
    if asked_to_stop() {
        signal_all(group, Signal::TERM);
        thread::spawn(move || {
            thread::sleep(grace);
            kill_all(group);
        });
        while asked_to_stop() {}
    } else if matches!(launch.input, Input::SameAsOutput) {
        // The end of its input tells a server to leave, and it may have something to save.
        thread::sleep(grace);
        signal_all(group, Signal::TERM);
        thread::sleep(grace);
    }
    kill_all(group);
}

/// Repeats until `reap` ends the process, since a descendant can fork between a search and a kill.
fn kill_all(group: Pid) -> ! {
    loop {
        signal_all(group, Signal::KILL);
        thread::sleep(Duration::from_millis(50));
    }
}

fn signal_all(group: Pid, signal: Signal) {
    let descendants = descendants();
    let _ = process::kill_process_group(group, signal);
    for pid in descendants {
        if process::getpgid(Some(pid)) != Ok(group) {
            let _ = process::kill_process(pid, signal);
        }
    }
}

/// Empty on a system without `/proc`.
fn descendants() -> Vec<Pid> {
    let mut children: HashMap<Pid, Vec<Pid>> = HashMap::new();
    for entry in fs::read_dir("/proc").into_iter().flatten().flatten() {
        if let Some((pid, parent)) = pid_and_parent(&entry) {
            children.entry(parent).or_default().push(pid);
        }
    }
    let mut found = Vec::new();
    let mut parents = vec![process::getpid()];
    while let Some(parent) = parents.pop() {
        let next = children.remove(&parent).unwrap_or_default();
        found.extend(&next);
        parents.extend(next);
    }
    found
}

fn pid_and_parent(entry: &fs::DirEntry) -> Option<(Pid, Pid)> {
    let pid = Pid::from_raw(entry.file_name().to_str()?.parse().ok()?)?;
    // The line reads `PID (NAME) STATE PARENT …`, and the name may hold any bytes.
    let stat = fs::read(entry.path().join("stat")).ok()?;
    let stat = String::from_utf8_lossy(&stat);
    let parent = stat.rsplit_once(')')?.1.split_whitespace().nth(1)?;
    Some((pid, Pid::from_raw(parent.parse().ok()?)?))
}

/// A failure means that the harness has gone, which `obey` deals with.
fn report(report: &Report) {
    let send = || -> io::Result<()> {
        let mut socket = File::from(io::stdin().as_fd().try_clone_to_owned()?);
        socket.write_all(format!("{}\n", serde_json::to_string(report)?).as_bytes())
    };
    let _ = send();
}
