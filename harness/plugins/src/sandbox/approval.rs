//! How a call asks for more than its mode allows.

use cordis::{Context, Plugin};
use harness_kernel::tool::{ApprovalOutcome, Approve, Call, PermissionMode, ToolError};
use schemars::JsonSchema;
use serde::{Deserialize, Serialize};

/// The arguments by which a tool call asks for more rights.
#[derive(Deserialize, JsonSchema)]
pub(crate) struct Escalation {
    /// Asks the user to allow a wider mode for this one call. Use it only after a denial.
    sandbox_permissions: Option<PermissionMode>,
    /// One sentence that tells the user why the wider mode is needed.
    justification: Option<String>,
}

impl Escalation {
    pub(crate) const KEYS: &[&str] = &["sandbox_permissions", "justification"];

    /// The session's mode, or the wider one that is asked for if a person allows it.
    pub(super) async fn mode(&self, call: &Call) -> Result<PermissionMode, ToolError> {
        let mode = call.agent().mode();
        let Some(wider) = self.sandbox_permissions.filter(|wider| *wider > mode) else {
            return Ok(mode);
        };
        let why = self.justification.as_deref().map(str::trim).filter(|why| !why.is_empty());
        let why = why
            .ok_or_else(|| ToolError::invalid_args("sandbox_permissions needs a justification"))?;
        let reason = format!("Use {wider} mode for this call: {why}");
        require_approval(call, "NOT_APPROVED", reason).await.map(|()| wider)
    }
}

/// Asks a person, and fails with `code` unless the answer is yes.
pub(crate) async fn require_approval(
    call: &Call,
    code: &str,
    reason: String,
) -> Result<(), ToolError> {
    let answer = match call.ask(&reason).await {
        ApprovalOutcome::AllowedOnce
        | ApprovalOutcome::AllowedForSession
        | ApprovalOutcome::AllowedAlways => return Ok(()),
        ApprovalOutcome::Cancelled => return Err(ToolError::aborted()),
        ApprovalOutcome::Rejected => "it was rejected",
        ApprovalOutcome::Unavailable => "nobody could be asked",
    };
    Err(ToolError::new(
        code,
        format!("the call did not run: it needs approval, and {answer} ({reason})"),
    ))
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
