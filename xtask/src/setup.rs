//! Installs what the tasks need: packages inside the checkout, and programs where that takes no
//! question.

use std::path::PathBuf;

use anyhow::{Context, Result, ensure};
use xshell::{Shell, cmd};

pub(crate) fn node_packages(shell: &Shell) -> Result<()> {
    // The app is a package of its own, since the harness's build installs it alone.
    npm_package(shell, ".")?;
    npm_package(shell, "web-client")
}

pub(crate) fn npm_package(shell: &Shell, folder: &str) -> Result<()> {
    let _inside = shell.push_dir(folder);
    once_per_version(shell, "package-lock.json", "node_modules", || {
        let install = cmd!(shell, "npm ci --no-audit --no-fund --ignore-scripts");
        install.run().context("installing the npm packages needs Node 20 or later")
    })
}

/// Returns the interpreter of the checkout's virtual environment.
pub(crate) fn python_packages(shell: &Shell) -> Result<PathBuf> {
    let python = shell.current_dir().join(".venv/bin/python");
    once_per_version(shell, "tests/requirements.txt", ".venv", || {
        cmd!(shell, "python3 -m venv .venv")
            .run()
            .context("the tests need Python 3.11 or later")?;
        Ok(cmd!(shell, "{python} -m pip install --quiet -r tests/requirements.txt").run()?)
    })?;
    Ok(python)
}

fn once_per_version(
    shell: &Shell,
    list: &str,
    folder: &str,
    install: impl Fn() -> Result<()>,
) -> Result<()> {
    let (wanted, stamp) = (shell.read_file(list)?, format!("{folder}/.installed-from"));
    if shell.read_file(&stamp).is_ok_and(|installed| installed == wanted) {
        return Ok(());
    }
    install()?;
    Ok(shell.write_file(stamp, wanted)?)
}

/// A program that some tests need.
pub(crate) struct Program {
    name: &'static str,
    /// Tells the tests where it is. They skip themselves without it.
    variable: &'static str,
    commands: &'static [&'static str],
    /// Where else than on `PATH` it may be, as glob patterns.
    elsewhere: &'static [&'static str],
    debian_package: &'static str,
}

pub(crate) const CHROMIUM: Program = Program {
    name: "Chromium",
    variable: "CHROMIUM",
    commands: &["chromium", "chromium-browser", "google-chrome"],
    elsewhere: &["/Applications/Google Chrome.app/Contents/MacOS/Google Chrome"],
    debian_package: "chromium",
};

pub(crate) const POSTGRES: Program = Program {
    name: "PostgreSQL",
    variable: "POSTGRES",
    commands: &["postgres"],
    elsewhere: &["/usr/lib/postgresql/*/bin/postgres"],
    debian_package: "postgresql",
};

pub(crate) const TMUX: Program = Program {
    name: "tmux",
    // tmux itself sets `TMUX`.
    variable: "TMUX_PROGRAM",
    commands: &["tmux"],
    elsewhere: &[],
    debian_package: "tmux",
};

impl Program {
    /// For a task that is of no use without the program.
    pub(crate) fn require(&self, shell: &Shell) -> Result<()> {
        let Self { name, variable, .. } = self;
        ensure!(self.provide(shell)?.is_none(), "install {name}, or set {variable} to its path");
        Ok(())
    }

    /// Finds or installs the program. If neither works, returns the note that says so; CI fails.
    pub(crate) fn provide(&self, shell: &Shell) -> Result<Option<String>> {
        let Self { name, variable, debian_package, .. } = self;
        if self.find(shell).is_none() {
            self.install(shell);
        }
        if let Some(path) = self.find(shell) {
            shell.set_var(variable, path);
            return Ok(None);
        }
        let note = format!(
            "the tests that need {name} were skipped; install it (`sudo apt install {debian_package}`), or set {variable} to its path"
        );
        ensure!(shell.var_os("CI").is_none(), "CI skips no test, but {note}");
        Ok(Some(note))
    }

    fn find(&self, shell: &Shell) -> Option<PathBuf> {
        let on_path = || self.commands.iter().find_map(|command| which::which(command).ok());
        let elsewhere =
            || self.elsewhere.iter().flat_map(|it| glob::glob(it)).flatten().flatten().last();
        shell.var_os(self.variable).map(PathBuf::from).or_else(on_path).or_else(elsewhere)
    }

    /// Works as root, or where `sudo` asks for no password.
    fn install(&self, shell: &Shell) {
        let is_root = cmd!(shell, "id -u").read().is_ok_and(|id| id == "0");
        let as_root: &[&str] = if is_root { &[] } else { &["sudo", "--non-interactive"] };
        let apt = ["env", "DEBIAN_FRONTEND=noninteractive", "apt-get", "--quiet=2"];
        let package = self.debian_package;
        let _ = cmd!(shell, "env {as_root...} {apt...} update")
            .run()
            .and_then(|()| cmd!(shell, "env {as_root...} {apt...} install --yes {package}").run());
    }
}
