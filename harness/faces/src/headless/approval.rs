//! Asks the person at the terminal whether a call may run, or reach a host.

use std::fs::File;
use std::io::{self, IsTerminal, Read};

use harness_kernel::tool::{ApprovalOutcome, ApprovalRequest};
use rustix::termios::{QueueSelector, tcflush};

use super::progress::{Progress, Style};
use crate::questions::Question;
use crate::stdio::Stoppable;
use crate::text::spelled_out;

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
        let (terminal, _stop) = Stoppable::new(self.0.try_clone()?)?;
        tokio::task::spawn_blocking(move || read_line(terminal)).await?
    }

    fn discard_input(&self) {
        tcflush(&self.0, QueueSelector::IFlush).ok();
    }
}

/// Reads byte by byte, so as to take nothing past the line.
fn read_line(mut terminal: impl Read) -> io::Result<String> {
    let (mut line, mut byte) = (Vec::new(), [0]);
    loop {
        if terminal.read(&mut byte)? == 0 || byte == *b"\n" {
            return Ok(String::from_utf8_lossy(&line).into_owned());
        }
        line.extend(byte);
    }
}

impl Question {
    /// Returns when it is answered or withdrawn.
    pub(super) async fn ask(mut self, keyboard: Option<&Keyboard>, progress: &mut Progress) {
        let Some(keyboard) = keyboard.filter(|_| !self.reply.is_closed()) else { return };
        // What was typed before the question is no answer to it.
        keyboard.discard_input();
        let ApprovalRequest { tool_name, reason, presentation, host, command_kind, .. } =
            &self.request;
        let can_last = host.is_some() || command_kind.is_some();
        progress.line(Style::Warning, &format!("{tool_name} asks for approval: {reason}"));
        progress.line(Style::Plain, &spelled_out(&presentation.title));
        progress.prompt(&match (host, command_kind) {
            (Some(host), _) => {
                format!("Allow {host} once (y), this session (s) or always (a)? [y/s/a/N] ")
            }
            (None, Some(kind)) => {
                format!("Allow this once (y), or `{kind}` for this session (s)? [y/s/N] ")
            }
            (None, None) => "Allow this once? [y/N] ".to_owned(),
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
            Ok("s" | "session") if can_last => ApprovalOutcome::AllowedForSession,
            Ok("a" | "always") if host.is_some() => ApprovalOutcome::AllowedAlways,
            Ok(_) => ApprovalOutcome::Rejected,
            Err(_) => ApprovalOutcome::Unavailable,
        };
        self.reply.send(outcome).ok();
    }
}
