//! Passes the contract tools' commands to the small binaries that hold the contracts.

use std::process::{Command, ExitCode};

use anyhow::Result;
use xshell::{Shell, cmd};

/// Each package with its contract binary.
const CONTRACTS: [(&str, &str); 1] = [("board", "board-contract")];

pub(crate) fn gen_client(shell: &Shell, options: &[String]) -> Result<ExitCode> {
    for (package, binary) in CONTRACTS {
        let run =
            cmd!(shell, "cargo run --quiet -p {package} --bin {binary} -- gen-client {options...}");
        if !Command::from(run).status()?.success() {
            return Ok(ExitCode::FAILURE);
        }
    }
    Ok(ExitCode::SUCCESS)
}
