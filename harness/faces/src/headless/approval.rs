//! Asks the person at the terminal whether a call may run.

use std::fs::File;
use std::io::{self, BufRead, BufReader, IsTerminal};
use std::sync::Arc;

use async_trait::async_trait;
use harness_kernel::{ApprovalOutcome, ApprovalRequest, Approver};
use rustix::termios::{QueueSelector, tcflush};
use tokio::sync::{mpsc, oneshot};

use super::progress::{Progress, Style};
use crate::stdio::Patient;

/// Where answers are typed.
#[derive(Clone)]
pub(super) struct Keyboard(Arc<File>);

impl Keyboard {
    /// There is none unless the question can be seen. When stdin is a pipe, the terminal may
    /// still be there.
    pub(super) fn find(stdin: &File) -> Option<Self> {
        if !io::stderr().is_terminal() {
            return None;
        }
        let terminal = if stdin.is_terminal() { stdin.try_clone() } else { File::open("/dev/tty") };
        terminal.ok().map(|terminal| Self(Arc::new(terminal)))
    }

    async fn read_line(self) -> io::Result<String> {
        let read = move || {
            let typed = BufReader::new(Patient(self.0.try_clone()?)).lines().next();
            typed.unwrap_or(Ok(String::new()))
        };
        tokio::task::spawn_blocking(read).await?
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
    async fn decide(&self, request: ApprovalRequest) -> ApprovalOutcome {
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
    /// Returns when it is answered or its turn is cancelled.
    pub(super) async fn ask(mut self, keyboard: Option<&Keyboard>, progress: &mut Progress) {
        let Some(keyboard) = keyboard else { return };
        // What was typed before the question is no answer to it.
        tcflush(&*keyboard.0, QueueSelector::IFlush).ok();
        let ApprovalRequest { tool_name, reason, presentation, .. } = &self.request;
        progress.line(Style::Warning, &format!("{tool_name} asks for approval: {reason}"));
        progress.line(Style::Plain, &presentation.title);
        progress.prompt("Allow this once? [y/N] ");
        let answer = tokio::select! {
            answer = keyboard.clone().read_line() => answer,
            () = self.reply.closed() => return,
        };
        let outcome = match answer.map(|answer| answer.trim().to_lowercase()).as_deref() {
            Ok("y" | "yes") => ApprovalOutcome::AllowedOnce,
            Ok(_) => ApprovalOutcome::Rejected,
            Err(_) => ApprovalOutcome::Unavailable,
        };
        self.reply.send(outcome).ok();
    }
}
