//! Asks the person at the terminal whether a call may run, or reach a host.

use std::fs::File;
use std::io::{self, IsTerminal, PipeReader, Read};

use async_trait::async_trait;
use harness_kernel::tool::{ApprovalOutcome, ApprovalRequest, Approver};
use rustix::event::{PollFd, PollFlags, poll};
use rustix::io::retry_on_intr;
use rustix::termios::{QueueSelector, tcflush};
use tokio::sync::{mpsc, oneshot};

use super::progress::{Progress, Style};

/// Where answers are typed.
pub(super) struct Keyboard(File);

impl Keyboard {
    /// There is none unless the question can be seen. When stdin is a pipe, the terminal may
    /// still be there.
    pub(super) fn find(stdin: &File) -> Option<Self> {
        if !io::stderr().is_terminal() {
            return None;
        }
        let terminal = if stdin.is_terminal() { stdin.try_clone() } else { File::open("/dev/tty") };
        terminal.ok().map(Self)
    }

    /// If this future is dropped, it takes nothing that is typed later.
    async fn read_line(&self) -> io::Result<String> {
        let (dropped, _until_dropped) = io::pipe()?;
        let terminal = self.0.try_clone()?;
        tokio::task::spawn_blocking(move || read_line_unless(&dropped, terminal)).await?
    }

    fn discard_input(&self) {
        tcflush(&self.0, QueueSelector::IFlush).ok();
    }
}

/// Reads only when there is input, and gives up once the other end of `dropped` is closed.
fn read_line_unless(dropped: &PipeReader, mut terminal: File) -> io::Result<String> {
    let (mut line, mut byte) = (Vec::new(), [0]);
    loop {
        let mut ready =
            [PollFd::new(dropped, PollFlags::IN), PollFd::new(&terminal, PollFlags::IN)];
        retry_on_intr(|| poll(&mut ready, None))?;
        if !ready[0].revents().is_empty() {
            return Err(io::ErrorKind::Interrupted.into());
        }
        if terminal.read(&mut byte)? == 0 || byte == *b"\n" {
            return Ok(String::from_utf8_lossy(&line).into_owned());
        }
        line.extend(byte);
    }
}

/// Questions go to the loop that writes progress, so that each follows what led to it.
pub(super) fn channel() -> (impl Approver, mpsc::UnboundedReceiver<Question>) {
    let (sender, questions) = mpsc::unbounded_channel();
    (Asker(sender), questions)
}

struct Asker(mpsc::UnboundedSender<Question>);

#[async_trait]
impl Approver for Asker {
    async fn show(&self, request: ApprovalRequest) -> ApprovalOutcome {
        let (reply, outcome) = oneshot::channel();
        self.0.send(Question { request, reply }).ok();
        outcome.await.unwrap_or(ApprovalOutcome::Unavailable)
    }
}

pub(super) struct Question {
    request: ApprovalRequest,
    reply: oneshot::Sender<ApprovalOutcome>,
}

impl Question {
    /// Returns when it is answered or withdrawn.
    pub(super) async fn ask(mut self, keyboard: Option<&Keyboard>, progress: &mut Progress) {
        let Some(keyboard) = keyboard.filter(|_| !self.reply.is_closed()) else { return };
        // What was typed before the question is no answer to it.
        keyboard.discard_input();
        let ApprovalRequest { tool_name, reason, presentation, host, .. } = &self.request;
        progress.line(Style::Warning, &format!("{tool_name} asks for approval: {reason}"));
        progress.line(Style::Plain, &presentation.title);
        progress.prompt(&match host {
            Some(host) => {
                format!("Allow {host} once (y), this session (s) or always (a)? [y/s/a/N] ")
            }
            None => "Allow this once? [y/N] ".to_owned(),
        });
        let answer = tokio::select! {
            answer = keyboard.read_line() => answer,
            () = self.reply.closed() => {
                keyboard.discard_input();
                return progress.line(Style::Dim, "(no longer asked)");
            }
        };
        let outcome = match answer.map(|answer| answer.trim().to_lowercase()).as_deref() {
            Ok("y" | "yes") => ApprovalOutcome::AllowedOnce,
            Ok("s" | "session") if host.is_some() => ApprovalOutcome::AllowedForSession,
            Ok("a" | "always") if host.is_some() => ApprovalOutcome::AllowedAlways,
            Ok(_) => ApprovalOutcome::Rejected,
            Err(_) => ApprovalOutcome::Unavailable,
        };
        self.reply.send(outcome).ok();
    }
}
