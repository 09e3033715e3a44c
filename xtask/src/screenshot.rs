//! `cargo xtask screenshot`.

use anyhow::Result;
use xshell::{Shell, cmd};

use crate::setup;

pub(crate) fn take(shell: &Shell) -> Result<()> {
    setup::node_packages(shell)?;
    setup::CHROMIUM.require(shell)?;
    cmd!(shell, "cargo build --locked --workspace --bin harness").run()?;
    let target = shell.var("CARGO_TARGET_DIR").unwrap_or_else(|_| "target".to_owned());
    Ok(cmd!(shell, "node xtask/screenshot.mjs {target}/debug/harness").run()?)
}
