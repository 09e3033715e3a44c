//! The generator's command line.

use std::path::{Path, PathBuf};
use std::process::ExitCode;

use clap::{Parser, Subcommand};

use crate::Contract;

/// Tools that work from a service's contract.
#[derive(Parser)]
struct Cli {
    #[command(subcommand)]
    command: Command,
}

#[derive(Subcommand)]
enum Command {
    /// Write the TypeScript client and contract.json
    GenClient {
        /// Write nothing, and fail if the client is out of date
        #[arg(long)]
        check: bool,
        /// The folder to write in, in place of the project's usual one
        #[arg(long, value_name = "FOLDER")]
        out: Option<PathBuf>,
    },
}

/// Runs the command in the process's arguments, such as `gen-client --check`, on `contract`.
/// The client goes in `folder`.
///
/// ```no_run
/// # struct Notes;
/// # #[typert::service("notes")]
/// # impl Notes { #[remote] fn count(&self) -> u32 { 0 } }
/// fn main() -> std::process::ExitCode {
///     let contract = typert::Contract::new().service::<Notes>();
///     typert::codegen::main(&contract, concat!(env!("CARGO_MANIFEST_DIR"), "/web/generated"))
/// }
/// ```
pub fn main(contract: &Contract, folder: impl AsRef<Path>) -> ExitCode {
    let Command::GenClient { check, out } = Cli::parse().command;
    let folder = out.as_deref().unwrap_or(folder.as_ref());
    let changed = match check {
        true => super::check(contract, folder).map(|()| Vec::new()),
        false => super::write(contract, folder),
    };
    match changed {
        Ok(changed) if changed.is_empty() => eprintln!("{} is up to date", folder.display()),
        Ok(changed) => changed.iter().for_each(|path| eprintln!("updated {}", path.display())),
        Err(error) => {
            eprintln!("error: {error}");
            return ExitCode::FAILURE;
        }
    }
    ExitCode::SUCCESS
}
