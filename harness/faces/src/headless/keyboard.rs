//! Reads answers from the terminal, a line at a time.

use std::fs::File;
use std::io::{self, IsTerminal, Read};

use rustix::process::getpgrp;
use rustix::termios::{QueueSelector, tcflush, tcgetpgrp};

use crate::stdio::{Output, Stoppable};

/// Where answers are typed.
pub(super) struct Keyboard {
    terminal: File,
    /// Neither stdin nor stdout is redirected, as one is in a script or a pipeline.
    is_interactive: bool,
}

impl Keyboard {
    /// There is none unless the question can be seen. When stdin is a pipe, the terminal may
    /// still be there.
    pub(super) fn find(stdin: &File, output: &Output) -> Option<Self> {
        if !io::stderr().is_terminal() {
            return None;
        }
        let terminal = if stdin.is_terminal() { stdin.try_clone() } else { File::open("/dev/tty") };
        let is_interactive = stdin.is_terminal() && output.is_terminal();
        terminal.ok().map(|terminal| Self { terminal, is_interactive })
    }

    /// A process that reads from the background, after `&` or under `timeout`, is suspended. A
    /// terminal that does not control this process has no background.
    pub(super) fn is_in_foreground(&self) -> bool {
        tcgetpgrp(&self.terminal).ok().is_none_or(|group| group == getpgrp())
    }

    /// A model can go on without an answer, so it asks only a person who is plainly there.
    pub(super) fn takes_questions(&self) -> bool {
        self.is_interactive && self.is_in_foreground()
    }

    /// If this future is dropped, it takes nothing that is typed later.
    pub(super) async fn read_line(&self) -> io::Result<String> {
        let (terminal, _stop) = Stoppable::new(self.terminal.try_clone()?)?;
        tokio::task::spawn_blocking(move || read_line(terminal)).await?
    }

    pub(super) fn discard_input(&self) {
        if self.is_in_foreground() {
            tcflush(&self.terminal, QueueSelector::IFlush).ok();
        }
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
