//! `cargo xtask bench`: each script in `xtask/bench` measures one thing and prints its table.

use anyhow::{Result, bail};
use xshell::{Shell, cmd};

use crate::setup;

pub(crate) fn run(shell: &Shell, names: &[String]) -> Result<()> {
    let scripts = shell.read_dir("xtask/bench")?;
    let known = scripts.iter().filter_map(|path| path.file_name()?.to_str()?.strip_suffix(".py"));
    // A leading underscore marks what the scripts share.
    let known: Vec<&str> = known.filter(|name| !name.starts_with('_')).collect();
    if let Some(unknown) = names.iter().find(|name| !known.contains(&name.as_str())) {
        bail!("there is no benchmark `{unknown}`; choose from {}", known.join(", "));
    }

    setup::node_packages(shell)?;
    let python = setup::python_packages(shell)?;
    setup::CHROMIUM.provide(shell)?;
    setup::POSTGRES.provide(shell)?;
    cmd!(shell, "cargo build --locked --release --package typert-harness").run()?;
    for name in
        known.into_iter().filter(|name| names.is_empty() || names.iter().any(|it| it == name))
    {
        cmd!(shell, "{python} xtask/bench/{name}.py").run()?;
    }
    Ok(())
}
