//! A process that removes a folder when the harness has gone, even by SIGKILL.

use std::io;
use std::path::Path;
use std::process::Stdio;

use tokio::process::ChildStdin;

pub(super) const FLAG: &str = "--sweep";

/// Removes its folder once this is dropped or the harness dies.
pub(crate) struct Sweeper {
    _lifeline: Option<ChildStdin>,
}

impl Sweeper {
    pub(crate) fn start(folder: &Path) -> io::Result<Self> {
        let mut process = super::own_command(FLAG)?
            .arg(folder)
            // Out of reach of a signal to the harness's group.
            .process_group(0)
            .stdin(Stdio::piped())
            .stdout(Stdio::null())
            .stderr(Stdio::null())
            .spawn()?;
        let _lifeline = process.stdin.take();
        // A child that is only dropped stays a zombie for as long as the runtime is idle.
        tokio::spawn(async move { process.wait().await });
        Ok(Self { _lifeline })
    }
}

pub(super) fn run(folder: &Path) {
    let _ = io::copy(&mut io::stdin(), &mut io::sink());
    let _ = std::fs::remove_dir_all(folder);
}
