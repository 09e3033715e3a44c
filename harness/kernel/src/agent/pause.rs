//! Work between turns, such as an undo, which no turn may start beside.

use tokio_util::sync::CancellationToken;

use super::{Agent, Idle, Work};
use crate::Error;
use crate::log::Status;

/// Keeps an idle agent from starting a turn. Input that comes meanwhile waits for the pause to end.
#[must_use]
pub struct Pause {
    agent: Agent,
    cancellation: CancellationToken,
    _work: Work,
}

impl Pause {
    /// Fires if a person cancels, or the agent closes.
    pub fn cancellation(&self) -> &CancellationToken {
        &self.cancellation
    }

    pub(super) fn agent(&self) -> &Agent {
        &self.agent
    }
}

impl Drop for Pause {
    fn drop(&mut self) {
        let mut control = self.agent.0.control.lock();
        control.pause = None;
        if self.agent.is_closing() {
            return;
        }
        if control.awake {
            self.agent.start(&mut control);
        } else {
            // Input may have come and been dropped meanwhile, and no turn will end to say so.
            drop(control);
            self.agent.context().emit(&Idle { agent: self.agent.clone() });
        }
    }
}

impl Agent {
    /// Pauses it, unless it is in a turn or paused already. Requests to a model then count against
    /// a run of their own.
    pub fn pause(&self) -> Result<Pause, Error> {
        let cancellation = self.closing();
        {
            let mut control = self.0.control.lock();
            if self.status() == Status::Running {
                return Err(Error::Invalid("the agent is working; stop it or wait first".into()));
            }
            if control.pause.is_some() {
                return Err(Error::Invalid("another command is running; wait for it".into()));
            }
            control.pause = Some(cancellation.clone());
        }
        self.start_run();
        Ok(Pause { agent: self.clone(), cancellation, _work: self.work() })
    }
}
