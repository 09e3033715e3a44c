//! Reads answers from the terminal, a line at a time.

use std::fs::File;
use std::io::{self, IsTerminal, Read};

use rustix::termios::{QueueSelector, tcflush};

use crate::stdio::Stoppable;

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
    pub(super) async fn read_line(&self) -> io::Result<String> {
        let (terminal, _stop) = Stoppable::new(self.0.try_clone()?)?;
        tokio::task::spawn_blocking(move || read_line(terminal)).await?
    }

    pub(super) fn discard_input(&self) {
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
