//! The program's own data folder.

use std::path::PathBuf;

/// `DSH_HOME`, else `typert-harness` in the platform's data folder. It is what `dshHomePath` joins
/// onto. `None` if the user has no home folder.
pub fn home() -> Option<PathBuf> {
    match std::env::var_os("DSH_HOME").filter(|home| !home.is_empty()) {
        Some(home) => std::path::absolute(home).ok(),
        None => Some(dirs::data_dir()?.join("typert-harness")),
    }
}
