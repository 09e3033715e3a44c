//! Passes the contract tools' commands to the small binaries that hold the contracts. They run in
//! the caller's folder, so relative paths mean what the caller meant.

use std::env;
use std::os::unix::process::CommandExt;
use std::process::{Command, ExitCode};

use anyhow::{Context, Result};
use xshell::{Shell, cmd};

/// The first is the quickest to build, and runs the commands that need no contract of their own.
const CONTRACTS: &[&str] = &["board-contract", "harness-contract"];

pub(crate) fn gen_client(shell: &Shell, options: &[String]) -> Result<ExitCode> {
    let has = |option: &str| options.iter().any(|it| it == option);
    if has("--help") || has("-h") {
        return Err(built(shell, CONTRACTS[0])?.args(["gen-client", "--help"]).exec().into());
    }
    if has("--watch") {
        // One process watches for all. An earlier build can do it while the sources are broken.
        let mut watcher = built(shell, CONTRACTS[0]).or_else(|_| program(CONTRACTS[0]))?;
        watcher.arg("gen-client").args(options).arg("--").args(target(shell, CONTRACTS));
        return Err(watcher.exec()).context("the first build must succeed");
    }
    for binary in CONTRACTS {
        if !built(shell, binary)?.arg("gen-client").args(options).status()?.success() {
            return Ok(ExitCode::FAILURE);
        }
    }
    Ok(ExitCode::SUCCESS)
}

/// 1 means "breaking" and nothing else, so whatever goes wrong here is 2.
pub(crate) fn check_compat(shell: &Shell, arguments: &[String]) -> ExitCode {
    // A revision alone is compared with each contract as it is now.
    let operands = arguments.iter().filter(|it| !it.starts_with('-')).count();
    let binaries = if operands == 1 { CONTRACTS } else { &CONTRACTS[..1] };
    let verdict = |binary: &&str| {
        let run =
            || anyhow::Ok(built(shell, binary)?.arg("check-compat").args(arguments).status()?);
        match run().inspect_err(|error| eprintln!("error: {error}")).map(|status| status.code()) {
            Ok(Some(0)) => 0,
            Ok(Some(1)) => 1,
            _ => 2,
        }
    };
    ExitCode::from(binaries.iter().map(verdict).max().unwrap_or(2))
}

fn built(shell: &Shell, binary: &str) -> Result<Command> {
    let target = target(shell, &[binary]);
    cmd!(shell, "cargo build --quiet {target...}").quiet().run()?;
    program(binary)
}

/// `--workspace` gives dependencies the features of a whole build, whose output is then reused.
fn target(shell: &Shell, binaries: &[&str]) -> Vec<String> {
    let manifest = format!("--manifest-path={}", shell.current_dir().join("Cargo.toml").display());
    let binaries = binaries.iter().map(|binary| format!("--bin={binary}"));
    [manifest, "--workspace".to_owned()].into_iter().chain(binaries).collect()
}

fn program(binary: &str) -> Result<Command> {
    Ok(Command::new(env::current_exe()?.with_file_name(binary)))
}
