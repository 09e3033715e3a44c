//! Works out the rights of each call.

use std::collections::HashSet;
use std::path::{Path, PathBuf};
use std::sync::Arc;

use anyhow::Context as _;
use cordis::{Context, Plugin, Service};
use harness_kernel::{
    Agent, ApprovalOutcome, Call, Opened, PermissionMode, Permissions, Register, ToolError,
};
use parking_lot::Mutex;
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
    /// A log that the agent could have written can claim a workspace in here, or in the folder
    /// that its session is opened with.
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

        let confines = config.mode == PermissionMode::WorkspaceWrite;
        let workspaces = Mutex::new(confines.then(|| workspace_root.clone()).into_iter().collect());
        let policy =
            Arc::new(Policy { roots, workspace_root, workspaces, network: config.network });
        ctx.provide(Arc::clone(&policy))?;
        ctx.add_fact("sandbox", move |agent| describe(agent.mode(), config.network));
        ctx.on(move |Opened { agent, events }| {
            let root = agent.asked_cwd().unwrap_or_else(|| policy.workspace_root.clone());
            if !events.is_empty() && policy.doubts_cwd(agent, &root) {
                tracing::warn!(
                    "commands can write the log of session {}, so its working folder {} is not \
                     trusted; it may write in {}",
                    agent.id(),
                    agent.cwd().display(),
                    root.display(),
                );
                agent.context().contribute(Arc::new(Workspace(root)));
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
    /// Every folder that has been a writable workspace.
    workspaces: Mutex<HashSet<PathBuf>>,
    network: bool,
}

impl Service for Policy {
    const NAME: &'static str = "sandboxPolicy";
}

/// Whether a confined agent can change what `path` holds, or could earlier. An unconfined one has
/// no rights left to gain, and does not count.
pub fn agent_can_write(ctx: &Context, path: &Path) -> bool {
    let Some(policy) = ctx.get::<Policy>() else { return false };
    let workspaces = policy.workspaces.lock().clone();
    workspaces.into_iter().any(|workspace| roots::reach(&policy.roots_with(workspace), path))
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
        let writable = match mode {
            PermissionMode::ReadOnly => Some(Vec::new()),
            PermissionMode::WorkspaceWrite => {
                let replaced = call.agent().context().contributions::<Workspace>().pop();
                let workspace = replaced.map_or_else(|| call.cwd().to_owned(), |it| it.0.clone());
                self.workspaces.lock().insert(workspace.clone());
                Some(self.roots_with(workspace))
            }
            PermissionMode::DangerFullAccess => None,
        };
        Ok(Rights { mode, confinement: Confinement { writable, network: self.network } })
    }

    fn roots_with(&self, workspace: PathBuf) -> Vec<PathBuf> {
        roots::real(&[&self.roots[..], &[workspace]].concat())
    }

    /// A stored log names its working folder, so forging the log would move the sandbox.
    fn doubts_cwd(&self, agent: &Agent, asked: &Path) -> bool {
        let trusted = [asked, &self.workspace_root].map(|root| self.roots_with(root.to_owned()));
        let trusted = trusted.concat();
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
