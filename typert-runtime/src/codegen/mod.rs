//! Writes the TypeScript client of a [`Contract`].
//!
//! ```no_run
//! # struct Notes;
//! # #[typert::service("notes")]
//! # impl Notes { #[remote] fn count(&self) -> u32 { 0 } }
//! let contract = typert::Contract::new().service::<Notes>();
//! typert::codegen::write(&contract, "web/generated")?; // in an xtask or a build script
//! typert::codegen::check(&contract, "web/generated")?; // in a test
//! # Ok::<(), typert::codegen::Error>(())
//! ```
//!
//! A [`Generator`] does the same with options, and can write a Rust client too.

#[cfg(feature = "cli")]
mod cli;
mod client;
#[cfg(test)]
mod codes;
mod declaration_map;
mod files;
mod generator;
#[cfg(feature = "cli")]
mod git;
mod imports;
mod mock;
#[cfg(feature = "openapi")]
mod openapi;
#[cfg(feature = "rust")]
mod rust;
mod service;
mod start;
mod tanstack;
mod tsconfig;
mod typescript;
#[cfg(feature = "cli")]
mod watch;
#[cfg(feature = "zod")]
mod zod;

use std::path::{Path, PathBuf};
use std::{fmt, io};

#[cfg(feature = "cli")]
pub use self::cli::main;
pub use self::generator::Generator;
pub use self::imports::Imports;
#[cfg(feature = "openapi")]
pub use self::openapi::Security;
use crate::contract::ContractError;
use crate::service::Contract;

/// Brings the client in `folder` up to date, and returns the files that it wrote or removed.
///
/// It writes only what changed, removes its own stale files, and touches no other.
///
/// # Errors
/// If a type cannot be projected or a file of someone else's is in the way, nothing is written.
pub fn write(contract: &Contract, folder: impl AsRef<Path>) -> Result<Vec<PathBuf>, Error> {
    Generator::new(contract, folder).write()
}

/// Checks that every type can be projected, and that the client in `folder` is up to date.
///
/// # Errors
/// [`Error::Stale`] lists the files that [`write()`] would change.
pub fn check(contract: &Contract, folder: impl AsRef<Path>) -> Result<(), Error> {
    Generator::new(contract, folder).check()
}

/// Why a client could not be written, or is not up to date.
#[derive(thiserror::Error)]
#[non_exhaustive]
pub enum Error {
    /// A type or a method cannot be projected.
    #[error(transparent)]
    Contract(#[from] ContractError),
    /// These files are missing, changed or left over.
    #[error("the generated client is out of date; run `gen-client` to update:{}", listed(.0))]
    Stale(Vec<PathBuf>),
    /// A file that Typert did not write stands where one of its own belongs.
    #[error("{} was not written by Typert; move it, or generate into another folder", .0.display())]
    InTheWay(PathBuf),
    /// The `tsconfig.json` that decides how imports end cannot be read.
    #[error("{}: {reason}; correct it, or choose the ending of imports with `--imports`", path.display())]
    Config {
        /// The file.
        path: PathBuf,
        /// What is wrong with it.
        reason: String,
    },
    /// A file could not be read or written.
    #[error("{}: {source}", path.display())]
    Io {
        /// The file or folder.
        path: PathBuf,
        /// The cause.
        source: io::Error,
    },
}

// `main` and `unwrap` print `Debug`, and a person reads it.
impl fmt::Debug for Error {
    fn fmt(&self, formatter: &mut fmt::Formatter<'_>) -> fmt::Result {
        fmt::Display::fmt(self, formatter)
    }
}

fn listed(paths: &[PathBuf]) -> String {
    paths.iter().map(|path| format!("\n  {}", path.display())).collect()
}
