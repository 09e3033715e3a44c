//! `cargo xtask fuzz`: draws random types, and runs the libFuzzer targets in `fuzz/src/bin`.

use anyhow::{Context, Result, bail};
use xshell::{Shell, cmd};

use crate::setup;

pub(crate) fn run(shell: &Shell, target: &str, seconds: Option<u32>) -> Result<()> {
    if matches!(target, "types" | "all") {
        // Each type is compiled, so thousands take this long.
        types(shell, seconds.unwrap_or(1200))?;
    }
    if target != "types" {
        parsers(shell, target, seconds.unwrap_or(180))?;
    }
    Ok(())
}

fn types(shell: &Shell, seconds: u32) -> Result<()> {
    setup::node_packages(shell)?;
    let (python, seconds) = (setup::python_packages(shell)?, seconds.to_string());
    // Its crates are built offline.
    cmd!(shell, "cargo fetch --locked").run()?;
    let _folder = shell.push_dir("tests/typert");
    Ok(cmd!(shell, "{python} -m random_types {seconds}").run()?)
}

fn parsers(shell: &Shell, target: &str, seconds: u32) -> Result<()> {
    // Cargo reads the coverage flags from this folder's config, unless RUSTFLAGS is set.
    let _folder = shell.push_dir("fuzz");
    let sources = shell.read_dir("src/bin")?;
    let known: Vec<&str> = sources.iter().filter_map(|path| path.file_stem()?.to_str()).collect();
    if target != "all" && !known.contains(&target) {
        bail!("there is no fuzz target `{target}`; choose from all, types, {}", known.join(", "));
    }

    let findings = shell.create_dir("target/findings")?;
    for name in known.into_iter().filter(|name| target == "all" || target == *name) {
        let corpus = shell.create_dir(format!("target/corpus/{name}"))?;
        let scratch = shell.create_temp_dir()?;
        let limits = [format!("-max_total_time={seconds}"), "-timeout=20".to_owned()];
        let prefix = format!("-artifact_prefix={}/{name}-", findings.display());
        cmd!(shell, "cargo run --bin {name} -- {limits...} -max_len=4096 {prefix} {corpus}")
            .env_remove("RUSTFLAGS")
            .env("TMPDIR", scratch.path())
            .run()
            .with_context(|| format!("`{name}` failed; any input is in {}", findings.display()))?;
    }
    Ok(())
}
