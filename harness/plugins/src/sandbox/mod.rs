//! What an agent may write, how that is enforced on commands, and how it asks for more.

#[cfg(target_os = "linux")]
mod linux;
mod policy;
mod roots;

use std::path::PathBuf;
use std::sync::Arc;

use cordis::{Context, NoConfig, Plugin, Service};
use harness_kernel::{ApprovalOutcome, Approve};
use schemars::JsonSchema;
use serde::{Deserialize, Serialize};

pub(crate) use self::policy::SandboxPolicy;
pub use self::policy::agent_can_write;
pub(crate) use self::policy::{Escalation, Policy, Rights, require_approval};

/// The limits on one call.
#[derive(Clone, Serialize, Deserialize)]
pub(crate) struct Confinement {
    /// Real paths under which it may write; `None` for anywhere.
    pub(crate) writable: Option<Vec<PathBuf>>,
    pub(crate) network: bool,
}

impl Confinement {
    /// Confines this process, which has one thread, and all that it starts.
    pub(crate) fn enter(&self) -> anyhow::Result<()> {
        cfg_select! {
            target_os = "linux" => linux::enter(self),
            _ => Err(anyhow::anyhow!("this system has no sandbox")),
        }
    }
}

/// Present if this system can confine commands.
pub(crate) struct Sandbox;

impl Service for Sandbox {
    const NAME: &'static str = "sandbox";
}

/// The `sandbox-local` plugin.
pub(crate) struct SandboxLocal;

impl Plugin for SandboxLocal {
    const NAME: &'static str = "sandbox-local";
    const ABOUT: &'static str =
        "Confines commands with Landlock and seccomp, on Linux 6.2 or later.";
    const IGNORED_KEYS: &'static [&'static str] =
        &["probeTimeoutMs", "runnerCommand", "runnerFailureSignatures"];
    type Config = NoConfig;

    async fn mount(ctx: Context, _: NoConfig) -> anyhow::Result<()> {
        let supported = cfg_select! {
            target_os = "linux" => linux::is_supported(),
            _ => false,
        };
        if supported {
            ctx.provide(Arc::new(Sandbox))?;
        }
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
