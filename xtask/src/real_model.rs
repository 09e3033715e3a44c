//! `cargo xtask real-model`: the trial in `xtask/real_model`, with a small model on llama.cpp.

use std::process::{Command, ExitCode};

use anyhow::Result;
use xshell::{Shell, cmd};

use crate::setup;

pub(crate) fn run(shell: &Shell, options: &[String]) -> Result<ExitCode> {
    let python = setup::python_packages(shell)?;
    if shell.var_os("HARNESS_BIN").is_none() {
        cmd!(shell, "cargo build --locked --workspace --bin harness").run()?;
    }
    // It stays in the caller's folder, where a relative `--gguf` starts.
    let status = Command::new(python)
        .args(["-m", "real_model"])
        .args(options)
        .env("PYTHONPATH", shell.current_dir().join("xtask"))
        .status()?;
    Ok(if status.success() { ExitCode::SUCCESS } else { ExitCode::FAILURE })
}
