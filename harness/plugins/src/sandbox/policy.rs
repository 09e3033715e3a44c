//! Works out the rights of each call.

use std::path::PathBuf;
use std::sync::Arc;

use anyhow::Context as _;
use cordis::{Context, Plugin, Service};
use harness_kernel::{
    Agent, ApprovalOutcome, Call, Opened, PermissionMode, Permissions, Register, ToolError,
};
use schemars::JsonSchema;
use serde::{Deserialize, Serialize};

use super::{Confinement, roots};

/// The `sandbox-policy` plugin.
pub(crate) struct SandboxPolicy;

/// The config of [`SandboxPolicy`].
#[derive(Clone, Deserialize, Serialize, JsonSchema)]
#[serde(default, rename_all = "camelCase")]
pub(crate) struct Config {
    /// The mode of a session that has not chosen one.
    mode: PermissionMode,
    /// More folders that `workspace-write` allows, such as `~/.cargo`.
    writable_roots: Vec<PathBuf>,
    /// `false` cuts commands off from every socket, in every mode.
    network: bool,
    /// The widest workspace that a log can claim, if the agent could have written that log.
    workspace_root: PathBuf,
}

impl Default for Config {
    fn default() -> Self {
        Self {
            mode: PermissionMode::ReadOnly,
            writable_roots: Vec::new(),
            network: true,
            workspace_root: ".".into(),
        }
    }
}

impl Plugin for SandboxPolicy {
    const NAME: &'static str = "sandbox-policy";
    const ABOUT: &'static str = "Sets where agents may write, and whether commands have a network.";
    type Config = Config;

    async fn mount(ctx: Context, config: Config) -> anyhow::Result<()> {
        let temporary = ["/tmp".into(), "/dev/shm".into(), std::env::temp_dir()];
        let roots = temporary.iter().chain(&config.writable_roots).map(|root| roots::expand(root));
        let roots: Vec<_> = roots.collect::<Result<_, _>>().context("writableRoots")?;
        let workspace_root = roots::expand(&config.workspace_root).context("workspaceRoot")?;
        ctx.provide(Arc::new(Permissions { mode: config.mode, writable_roots: roots.clone() }))?;

        let policy = Arc::new(Policy { roots, workspace_root, network: config.network });
        ctx.provide(Arc::clone(&policy))?;
        ctx.add_fact("sandbox", move |agent| describe(agent.mode(), config.network));
        ctx.on(move |Opened { agent, events }| {
            if !events.is_empty() && policy.doubts_cwd(agent) {
                let root = &policy.workspace_root;
                tracing::warn!(
                    "commands can write the log of session {}, so its working folder {} is not \
                     trusted; it may write in {}",
                    agent.id(),
                    agent.cwd().display(),
                    root.display(),
                );
                agent.context().contribute(Arc::new(Workspace(root.clone())));
            }
        });
        Ok(())
    }
}

fn describe(mode: PermissionMode, network: bool) -> String {
    let writes = match mode {
        PermissionMode::ReadOnly => "you can read any file and write none",
        PermissionMode::WorkspaceWrite => {
            "you can read any file, and write in the working folder and temp folders"
        }
        PermissionMode::DangerFullAccess => "you can read and write any file",
    };
    let network = if network { "" } else { " Commands have no network." };
    format!("The permission mode is {mode}: {writes}.{network}")
}

/// Takes the place of an agent's working folder as a writable root, for its subagents too.
struct Workspace(PathBuf);

pub(crate) struct Policy {
    /// What `workspace-write` allows beside the workspace.
    roots: Vec<PathBuf>,
    workspace_root: PathBuf,
    network: bool,
}

impl Service for Policy {
    const NAME: &'static str = "sandboxPolicy";
}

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
}

/// What one call may do.
pub(crate) struct Rights {
    pub(crate) mode: PermissionMode,
    pub(crate) confinement: Confinement,
}

impl Rights {
    /// Tells the model of a refused write, and what can be done about it.
    pub(crate) fn denial(&self) -> String {
        format!(
            "[sandbox: file access denied under {} mode]\nIf the write is needed, repeat the call \
             with sandbox_permissions and a justification, or have the user add the folder to \
             writableRoots of the sandbox-policy row.",
            self.mode
        )
    }
}

impl Policy {
    /// The rights of the session's mode, or of a wider one if a person allows it.
    pub(crate) async fn rights(
        &self,
        call: &Call,
        asked: &Escalation,
    ) -> Result<Rights, ToolError> {
        let mut mode = call.agent().mode();
        if let Some(wider) = asked.sandbox_permissions.filter(|wider| *wider > mode) {
            let why = asked.justification.as_deref().map(str::trim).filter(|why| !why.is_empty());
            let why = why.ok_or_else(|| {
                ToolError::invalid_args("sandbox_permissions needs a justification")
            })?;
            require_approval(
                call,
                "NOT_APPROVED",
                format!("Use {wider} mode for this call: {why}"),
            )
            .await?;
            mode = wider;
        }
        let writable =
            match mode {
                PermissionMode::ReadOnly => Some(Vec::new()),
                PermissionMode::WorkspaceWrite => {
                    let replaced = call.agent().context().contributions::<Workspace>().pop();
                    Some(self.roots_with(
                        replaced.map_or_else(|| call.cwd().to_owned(), |it| it.0.clone()),
                    ))
                }
                PermissionMode::DangerFullAccess => None,
            };
        Ok(Rights { mode, confinement: Confinement { writable, network: self.network } })
    }

    fn roots_with(&self, workspace: PathBuf) -> Vec<PathBuf> {
        roots::real(&[&self.roots[..], &[workspace]].concat())
    }

    /// A stored log names its working folder, so forging the log would move the sandbox.
    fn doubts_cwd(&self, agent: &Agent) -> bool {
        let trusted = self.roots_with(self.workspace_root.clone());
        let claimed = self.roots_with(agent.cwd().to_owned());
        let widens = claimed.iter().any(|root| !roots::reach(&trusted, root));
        widens
            && agent.log_path().is_some_and(|log| roots::reach(&[trusted, claimed].concat(), log))
    }
}

/// Asks a person, and fails with `code` unless the answer is yes.
pub(crate) async fn require_approval(
    call: &Call,
    code: &str,
    reason: String,
) -> Result<(), ToolError> {
    let answer = match call.ask(&reason).await {
        ApprovalOutcome::AllowedOnce => return Ok(()),
        ApprovalOutcome::Cancelled => return Err(ToolError::aborted()),
        ApprovalOutcome::Rejected => "it was rejected",
        ApprovalOutcome::Unavailable => "nobody could be asked",
    };
    Err(ToolError::new(
        code,
        format!("the call did not run: it needs approval, and {answer} ({reason})"),
    ))
}
