//! `cargo xtask demo`.

use std::process::ExitCode;

use anyhow::{Result, ensure};
use xshell::{Shell, cmd};

use crate::{contract, setup};

pub(crate) fn serve(shell: &Shell) -> Result<()> {
    setup::node_packages(shell)?;
    ensure!(contract::gen_client(shell, &[])? == ExitCode::SUCCESS, "the client was not generated");
    cmd!(shell, "npm run --silent build --workspace board-web").run()?;
    Ok(cmd!(shell, "cargo run --quiet -p board").run()?)
}
