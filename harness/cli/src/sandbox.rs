//! The flags for the sandbox, and `harness sandbox`, which shows what they amount to.

use std::path::PathBuf;

use clap::builder::PossibleValuesParser;
use clap::{Args, ValueHint};
use cordis::{Loader, Tree};
use harness_faces::Status;
use harness_kernel::tool::PermissionMode;
use serde_json::json;

use crate::args::set_given;
use crate::boot;
use crate::report::{self, Fatal};

const ROW: &str = "sandbox-policy";

/// Each flag that takes a value, but for the mode, can be repeated.
#[derive(Args)]
#[command(next_help_heading = "Sandbox (lists can be repeated)")]
pub(crate) struct SandboxArgs {
    /// Where the agent may write [default: $DSH_PERMISSION_MODE, else workspace-write]
    #[arg(long, value_name = "MODE", value_parser = modes())]
    pub(crate) permission: Option<String>,
    /// Let workspace-write cover this folder too
    #[arg(long, value_name = "DIR", value_parser = absolute)]
    writable_root: Vec<String>,
    /// Let commands reach this host, or all below *.DOMAIN
    #[arg(long, value_name = "HOST[:PORT]")]
    allow_host: Vec<String>,
    /// Show a server of the agent's at its own port, and not at a free one
    #[arg(long, value_name = "PORT")]
    forward_port: Vec<u16>,
    /// Give commands no socket at all, and never ask about a host
    #[arg(long)]
    no_network: bool,
    /// Hide this file or folder too; a relative path starts at the workspace
    #[arg(long, value_name = "PATH", value_hint = ValueHint::AnyPath)]
    hide: Vec<String>,
    /// Let the agent read a hidden path, or a private .env file
    #[arg(long, value_name = "PATH", value_hint = ValueHint::AnyPath)]
    reveal: Vec<String>,
    /// Keep this variable from commands too
    #[arg(long, value_name = "NAME")]
    hide_env: Vec<String>,
    /// Give commands this variable, though it looks like a secret
    #[arg(long, value_name = "NAME")]
    reveal_env: Vec<String>,
}

impl SandboxArgs {
    pub(crate) fn configure(&self, loader: &mut Loader) {
        let roots = Some(&self.writable_root).filter(|roots| !roots.is_empty());
        let replacing = [
            ("--permission", "mode", json!(self.permission)),
            ("--writable-root", "writableRoots", json!(roots)),
            ("--no-network", "network", json!(self.no_network.then_some(false))),
        ];
        set_given(loader, ROW, replacing);
        loader.append("--forward-port", ROW, "forwardPorts", self.forward_port.clone());
        for (flag, key, values) in [
            ("--allow-host", "allowHosts", &self.allow_host),
            ("--hide", "hide", &self.hide),
            ("--reveal", "reveal", &self.reveal),
            ("--hide-env", "hideEnv", &self.hide_env),
            ("--reveal-env", "revealEnv", &self.reveal_env),
        ] {
            loader.append(flag, ROW, key, values.clone());
        }
    }
}

#[derive(Args)]
pub(crate) struct DescribeArgs {
    /// Apply the patches in this file to the built-in config; can be repeated
    #[arg(long = "patch", value_name = "FILE")]
    pub(crate) patches: Vec<PathBuf>,
    #[command(flatten)]
    sandbox: SandboxArgs,
}

impl DescribeArgs {
    /// `loader` holds the kernel's config, with no face.
    pub(crate) fn run(self, mut loader: Loader) -> Result<Status, Fatal> {
        self.sandbox.configure(&mut loader);
        let config = loader.only_sections(&["permission"]).load()?;
        boot::block_on(async {
            let tree = Tree::new();
            tree.apply(&config).await?;
            let text = harness_plugins::describe_sandbox(&tree.context()).await;
            tree.shutdown().await;
            report::print(text?)
        })
    }
}

fn modes() -> PossibleValuesParser {
    PermissionMode::ALL.map(PermissionMode::as_str).into()
}

fn absolute(path: &str) -> std::io::Result<String> {
    Ok(std::path::absolute(path)?.to_string_lossy().into_owned())
}
