//! What a command's supervisor tells the harness while the command runs.

use std::net::SocketAddr;
use std::os::fd::{AsFd, BorrowedFd, OwnedFd};

use parking_lot::Mutex;
use serde::{Deserialize, Serialize};

use super::channel;
use crate::sandbox::{Denial, MAX_DENIALS};

/// Each comes with a channel for the answer, so the harness has dealt with it before the command
/// goes on.
#[derive(Serialize, Deserialize)]
pub(super) enum Event {
    Denied(Denial),
    /// The command listens on this TCP port.
    Listening(u16),
    /// It would connect to this address. If the answer is yes, the connection arrives at the
    /// listening socket that comes with the event.
    Connecting(SocketAddr),
}

/// The supervisor's end.
pub(super) struct Events {
    channel: OwnedFd,
    told: Mutex<Vec<Denial>>,
}

impl Events {
    pub(super) fn new(channel: OwnedFd) -> Self {
        Self { channel, told: Mutex::default() }
    }

    pub(super) fn ask(&self, event: &Event, attached: Option<BorrowedFd>) -> bool {
        let ask = || {
            let (answers, theirs) = channel::pair()?;
            let descriptors: Vec<_> = [theirs.as_fd()].into_iter().chain(attached).collect();
            channel::send(&self.channel, event, &descriptors)?;
            drop(theirs);
            channel::receive(answers)
        };
        ask().is_ok_and(|(yes, _)| yes)
    }

    /// Tells of each denial once, and of no more than are shown.
    pub(super) fn deny(&self, denial: Denial) {
        let mut told = self.told.lock();
        if told.len() < MAX_DENIALS && !told.contains(&denial) {
            told.push(denial.clone());
            self.ask(&Event::Denied(denial), None);
        }
    }
}
