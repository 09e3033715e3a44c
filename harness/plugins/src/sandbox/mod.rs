//! What an agent may read, write and reach, how that is enforced, and how it asks for more.
//!
//! The [`policy`] gives each call its mode, and [`scope`] works out the [`rules`] for each path from
//! that. [`files`] holds the file tools to them, and [`commands`] has the [`system`] hold a command
//! to them. Whatever is refused becomes a [`denial`]. All of them, and the tools, ask [`path`] what a
//! path names.

mod approval;
mod command_kind;
mod commands;
mod config;
mod denial;
mod files;
pub(crate) mod git;
mod home;
mod hosts;
#[cfg(target_os = "linux")]
mod linux;
mod notes;
mod policy;
mod process;
mod reach;
mod requests;
mod roots;
mod rules;
mod scope;
mod session;
mod summary;
#[cfg(not(target_os = "linux"))]
mod unsupported;
mod workspace;
mod written;

use std::sync::Arc;

use cordis::{Context, NoConfig, Plugin, Service};

pub(crate) use self::approval::{Escalation, Script, UserApproval, require_approval};
pub(crate) use self::commands::Confined;
use self::config::Limits;
use self::denial::Denial;
pub(crate) use self::files::FileGuard;
pub use self::git::repository_top;
#[cfg(target_os = "linux")]
use self::linux as system;
use self::notes::Notes;
pub(crate) use self::notes::Questions;
pub use self::policy::agent_can_write;
pub(crate) use self::policy::{
    Policy, SandboxPolicy, environment, hidden_by_name, hidden_from, known_secrets, read_guard,
};
pub use self::process::supervise_if_asked;
pub(crate) use self::requests::HostGuard;
pub(crate) use self::scope::SharedFolder;
pub(crate) use self::session::write_logs;
pub use self::summary::{check_sandbox, describe_sandbox};
#[cfg(not(target_os = "linux"))]
use self::unsupported as system;
pub(crate) use self::workspace::is_private_dotenv;
pub(crate) use self::written::{WriteLog, WriteLogs, Written};

/// The most denials in one result.
const MAX_DENIALS: usize = 8;

/// Present if the config asks for commands to be confined.
struct Sandbox;

impl Service for Sandbox {
    const NAME: &'static str = "sandbox";
}

/// The `sandbox-local` plugin.
pub(crate) struct SandboxLocal;

impl Plugin for SandboxLocal {
    const NAME: &'static str = "sandbox-local";
    const ABOUT: &'static str = "Confines commands in namespaces, on Linux 5.19 or later.";
    const IGNORED_KEYS: &'static [&'static str] =
        &["probeTimeoutMs", "runnerCommand", "runnerFailureSignatures"];
    const PROVIDES: &'static [&'static str] = &[Sandbox::NAME];
    type Config = NoConfig;

    async fn mount(ctx: Context, _: NoConfig) -> anyhow::Result<()> {
        ctx.provide(Arc::new(Sandbox))?;
        Ok(())
    }
}
