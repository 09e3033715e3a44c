//! What this executable does when the harness runs it again, to supervise or to confine a program.

use std::process::{Child, Command};

use anyhow::Context;

use super::system::{INIT_FLAG, go_offline, run_init};
use crate::supervisor::{self, Launch};

/// Acts as a supervisor and exits, if this process was started as one.
///
/// A binary that runs commands calls this first in `main`, before it starts any thread.
pub fn supervise_if_asked() {
    let args: Vec<_> = std::env::args_os().skip(1).collect();
    if args == [INIT_FLAG] {
        run_init();
    } else if !supervisor::run_if_asked(&args, spawn) {
        return;
    }
    std::process::exit(0);
}

/// Starts a supervisor's program from the calling thread, whose limits it inherits.
pub(super) fn spawn(launch: &Launch, mut program: Command) -> anyhow::Result<Child> {
    if launch.offline {
        go_offline().context("cannot cut the network off")?;
    }
    let (name, cwd) = (launch.program.display(), launch.cwd.display());
    program.spawn().with_context(|| format!("cannot run {name} in {cwd}"))
}
