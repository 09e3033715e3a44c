//! `cargo xtask demo`.

use std::os::unix::process::CommandExt;
use std::process::{Command, ExitCode};

use anyhow::{Result, ensure};
use xshell::{Shell, cmd};

use crate::contract;

/// Generates the client and becomes the harness, whose build bundles the app.
pub(crate) fn serve(shell: &Shell, options: &[String]) -> Result<()> {
    ensure!(contract::gen_client(shell, &[])? == ExitCode::SUCCESS, "the client was not generated");
    cmd!(shell, "cargo build --workspace --bin harness").quiet().run()?;
    let harness = std::env::current_exe()?.with_file_name("harness");
    let mut demo = Command::new(harness);
    Err(demo.args(["web", "--config", "builtin:demo.yml"]).args(options).exec().into())
}
