//! The generator's command line.

mod args;

use std::io::{self, Write};
use std::path::Path;
use std::process::ExitCode;

use self::args::{CheckCompat, Command, GenClient};
use super::{Generator, git, watch};
use crate::compat::{self, Snapshot};
use crate::service::Contract;

/// Runs the command in the process's arguments, such as `gen-client --check`, on `contract`.
/// The client goes in `folder`. [`Generator::main`] does the same with options.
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
    Generator::new(contract, folder).main()
}

impl Generator {
    /// Runs the command in the process's arguments: `gen-client` or `check-compat`.
    pub fn main(self) -> ExitCode {
        let (outcome, on_error) = match args::parse() {
            Ok(Command::GenClient(command)) => (command.run(self), 1),
            Ok(Command::CheckCompat(command)) => (command.run(&self), 2),
            Err(code) => return code,
        };
        outcome.unwrap_or_else(|error| {
            eprintln!("error: {error}");
            ExitCode::from(on_error)
        })
    }
}

type Outcome = Result<ExitCode, Box<dyn std::error::Error>>;

impl GenClient {
    fn run(self, mut generator: Generator) -> Outcome {
        if self.watch {
            let command = self.single_run();
            return Err(watch::run(self.cargo_args, &command).into());
        }
        generator.zod |= self.zod;
        generator.tanstack |= self.tanstack;
        generator.imports = self.imports.or(generator.imports);
        // Once a place is named, nothing is written to the project's usual ones.
        if self.out.is_some() || self.rust.is_some() {
            (generator.writes_folder, generator.rust) = (self.out.is_some(), self.rust);
        }
        generator.folder = self.out.unwrap_or(generator.folder);
        let changed = match self.check {
            true => generator.check().map(|()| Vec::new())?,
            false => generator.write()?,
        };
        if changed.is_empty() {
            let folder = generator.writes_folder.then_some(&generator.folder);
            for place in folder.into_iter().chain(&generator.rust) {
                eprintln!("{} is up to date", place.display());
            }
        }
        for path in changed {
            eprintln!("{} {}", if path.exists() { "updated" } else { "removed" }, path.display());
        }
        Ok(ExitCode::SUCCESS)
    }
}

impl CheckCompat {
    fn run(self, generator: &Generator) -> Outcome {
        let (new, path) = match &self.new {
            Some(path) => (Snapshot::read(path)?, path.clone()),
            None => (Snapshot::of(&generator.contract)?, generator.folder.join("contract.json")),
        };
        let Some(old) = self.read_old(&path)? else { return Ok(ExitCode::SUCCESS) };
        let findings = compat::compare(&old, &new);
        let report: String = findings.iter().map(|finding| format!("{finding}\n")).collect();
        // The verdict stands though the reader has left, as `head` does.
        let _ = io::stdout().write_all(report.as_bytes());
        let verdict = if findings.is_empty() { "works" } else { "can break" };
        eprintln!("a client built on {} {verdict} with {}", self.old.display(), path.display());
        Ok(ExitCode::from(u8::from(!findings.is_empty())))
    }

    /// None if the file was never committed, and that is allowed.
    fn read_old(&self, new: &Path) -> Result<Option<Snapshot>, compat::Error> {
        let old = self.old.to_string_lossy();
        let is_file = self.old.is_absolute() || (self.old.exists() && !self.old.is_dir());
        let (revision, path) = match old.split_once(':') {
            Some((revision, path)) if !is_file => (revision, Path::new(path)),
            None if !is_file && !old.ends_with(".json") => (&*old, new),
            _ => return Snapshot::read(&self.old).map(Some),
        };
        let name = format!("{revision}:{}", path.display());
        let snapshot = git::show(revision, path).and_then(|bytes| match bytes {
            Some(bytes) => Snapshot::parse(bytes.as_slice()).map(Some),
            None if self.allow_missing => {
                eprintln!("{name} does not exist, so no client was built on it");
                Ok(None)
            }
            None => Err("that revision has no such file".to_owned()),
        });
        snapshot.map_err(|reason| compat::Error::Unreadable { name, reason })
    }
}
