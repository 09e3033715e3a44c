//! What an agent may read, write and reach, how that is enforced, and how it asks for more.
//!
//! The [`policy`] gives each call its mode, and [`scope`] works out the [`rules`] for each path from
//! that. [`files`] holds the file tools to them, and [`commands`] has the [`system`] hold a command
//! to them. Whatever is refused becomes a [`denial`].

mod approval;
mod commands;
mod config;
mod denial;
mod files;
mod git;
mod home;
mod hosts;
#[cfg(target_os = "linux")]
mod linux;
mod notes;
mod policy;
mod roots;
mod rules;
mod scope;
mod session;
mod summary;
#[cfg(not(target_os = "linux"))]
mod unsupported;
mod workspace;

use std::sync::Arc;

use cordis::{Context, NoConfig, Plugin, Service};
use harness_kernel::tool::{ApprovalOutcome, Approve};
use schemars::JsonSchema;
use serde::{Deserialize, Serialize};

pub(crate) use self::approval::{Escalation, require_approval};
pub(crate) use self::commands::Confined;
use self::config::Limits;
use self::denial::Denial;
pub(crate) use self::files::FileGuard;
#[cfg(target_os = "linux")]
use self::linux as system;
use self::notes::Notes;
pub(crate) use self::notes::Questions;
pub use self::policy::agent_can_write;
pub(crate) use self::policy::{Policy, SandboxPolicy, environment};
pub use self::summary::describe_sandbox;
pub(crate) use self::system::{INIT_FLAG, go_offline, run_init};
#[cfg(not(target_os = "linux"))]
use self::unsupported as system;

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
    type Config = NoConfig;

    async fn mount(ctx: Context, _: NoConfig) -> anyhow::Result<()> {
        ctx.provide(Arc::new(Sandbox))?;
        Ok(())
    }
}

/// The `user-approval` plugin.
pub(crate) struct UserApproval;

/// The config of [`UserApproval`].
#[derive(Clone, Default, Deserialize, Serialize, JsonSchema)]
#[serde(default)]
pub(crate) struct ApprovalConfig {
    /// `ask` lets the face ask a person; `never` rejects every request unasked.
    policy: ApprovalPolicy,
}

#[derive(Clone, Default, PartialEq, Deserialize, Serialize, JsonSchema)]
#[serde(rename_all = "lowercase")]
enum ApprovalPolicy {
    #[default]
    Ask,
    Never,
}

impl Plugin for UserApproval {
    const NAME: &'static str = "user-approval";
    const ABOUT: &'static str = "Decides whether a person is asked when a call wants more rights.";
    type Config = ApprovalConfig;

    async fn mount(ctx: Context, config: ApprovalConfig) -> anyhow::Result<()> {
        if config.policy == ApprovalPolicy::Never {
            ctx.wrap(|_: Approve, _| async { ApprovalOutcome::Rejected });
        }
        Ok(())
    }
}
