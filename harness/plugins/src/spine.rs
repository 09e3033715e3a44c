//! DSH's `agent-spine-demo` row: the plugins that any agent needs, under one name.

use std::num::{NonZeroU32, NonZeroU64, NonZeroUsize};

use cordis::{Child, Context, NoConfig, Plugin, Toggle};
use harness_kernel::hosting::{AgentLoop, Settings};
use schemars::JsonSchema;
use serde::{Deserialize, Serialize};

use crate::goals::{self, Goals};
use crate::instructions::{self, AgentInstructions};
use crate::prompt::{self, SystemPrompt};
use crate::skills::{self, SkillFilesystem, SkillRegistry, ToolSkill};
use crate::tools::bash::{self, ToolBash};
use crate::tools::jobs::{self, ToolJobs};

pub(crate) struct Spine;

#[derive(Clone, Serialize, Deserialize, JsonSchema)]
#[serde(default, rename_all = "camelCase")]
pub(crate) struct Config {
    /// Your own text for the system prompt. `{{model}}`, `{{provider}}` and `{{cwd}}` are filled in.
    persona: String,
    /// Whether the built-in description of a coding agent comes before it.
    include_harness_identity: bool,
    /// How many reads and subagents of one answer may run at once.
    max_parallel_tool_calls: NonZeroUsize,
    /// How long an agent with no work stays in memory.
    idle_release_ms: u64,
    /// The most bytes of prompts that wait or run, over all sessions. Past it, prompts are refused.
    max_queued_bytes: NonZeroU32,
    /// The most bytes of history that a server's idle agents keep. One that does not fit is released early.
    max_idle_bytes: NonZeroU32,
    /// The config of `agent-instructions`, or `false`.
    workspace_context: Toggle<instructions::Config>,
    /// The config of `tool-bash`, or `false`.
    tool_bash: Toggle<bash::Config>,
    /// The config of `tool-jobs`, or `false`.
    tool_jobs: Toggle<jobs::Config>,
    /// Mounts `goals`, in a config that has no row for it.
    goals: Toggle<GoalOptions>,
    /// Skills and Markdown commands.
    skills: Skills,
}

/// The keys of the `goals` row, nested as DSH has them.
#[derive(Clone, Default, Serialize, Deserialize, JsonSchema)]
#[serde(default)]
struct GoalOptions {
    /// The goals themselves.
    domain: GoalDomain,
    /// The model's goal tools.
    tool: GoalTool,
}

#[derive(Clone, Default, Serialize, Deserialize, JsonSchema)]
#[serde(default, rename_all = "camelCase")]
struct GoalDomain {
    /// The cap of a goal that names none.
    default_max_goal_rounds: Option<NonZeroU64>,
}

#[derive(Clone, Default, Serialize, Deserialize, JsonSchema)]
#[serde(default, rename_all = "camelCase")]
struct GoalTool {
    /// The first round in which the model may give a goal up as blocked.
    blocked_after_consecutive_rounds: Option<NonZeroU64>,
}

impl From<GoalOptions> for goals::Config {
    fn from(GoalOptions { domain, tool }: GoalOptions) -> Self {
        let usual = Self::default();
        let (cap, patience) =
            (domain.default_max_goal_rounds, tool.blocked_after_consecutive_rounds);
        Self {
            default_max_goal_rounds: cap.unwrap_or(usual.default_max_goal_rounds),
            blocked_after_consecutive_rounds: patience
                .unwrap_or(usual.blocked_after_consecutive_rounds),
        }
    }
}

#[derive(Clone, Serialize, Deserialize, JsonSchema)]
#[serde(default)]
struct Skills {
    /// Whether to mount `skill`, `skill-filesystem` and `tool-skill`.
    enabled: bool,
    /// The config of `skill-filesystem`.
    filesystem: skills::folders::Config,
    /// The config of `tool-skill`.
    tool: skills::tool::Config,
}

impl Default for Skills {
    fn default() -> Self {
        Self { enabled: true, filesystem: Default::default(), tool: Default::default() }
    }
}

impl Default for Config {
    fn default() -> Self {
        let prompt::Config { persona, include_harness_identity } = prompt::Config::default();
        let Settings { max_parallel_tool_calls, idle_release_ms, max_queued_bytes, max_idle_bytes } =
            Settings::default();
        Self {
            persona,
            include_harness_identity,
            max_parallel_tool_calls,
            idle_release_ms,
            max_queued_bytes,
            max_idle_bytes,
            workspace_context: Toggle::default(),
            tool_bash: Toggle::default(),
            tool_jobs: Toggle::default(),
            goals: Toggle::Off,
            skills: Skills::default(),
        }
    }
}

impl Plugin for Spine {
    const NAME: &'static str = "agent-spine-demo";
    const ABOUT: &'static str =
        "Mounts agent-loop, system-prompt, agent-instructions, tool-bash, tool-jobs and skills.";
    const IGNORED_KEYS: &'static [&'static str] = &[
        "agents",
        "dshHome",
        "includeRuntimeContext",
        "invariants",
        "jobs",
        "sessionTitle",
        "skills.filesystem.bundledSkillDir",
        "skills.filesystem.providerName",
        "skills.filesystem.watch",
        "skills.filesystem.watchFollowSymlinks",
        "skills.filesystem.watchMaxProjects",
        "skills.filesystem.watchPollIntervalMs",
        "skills.filesystem.watchStabilityThresholdMs",
        "skills.filesystem.watchUsePolling",
        "skills.registry",
        "toolOrder",
        "tools",
    ];
    type Config = Config;

    fn children(config: &Config) -> Vec<Child> {
        let Config {
            persona,
            include_harness_identity,
            max_parallel_tool_calls,
            idle_release_ms,
            max_queued_bytes,
            max_idle_bytes,
            workspace_context,
            tool_bash,
            tool_jobs,
            goals,
            skills,
        } = config.clone();
        let prompt = prompt::Config { persona, include_harness_identity };
        let settings =
            Settings { max_parallel_tool_calls, idle_release_ms, max_queued_bytes, max_idle_bytes };
        let children = [
            Some(Child::of::<SystemPrompt>(prompt)),
            if_on::<AgentInstructions>(workspace_context),
            if_on::<ToolBash>(tool_bash),
            if_on::<ToolJobs>(tool_jobs),
            skills.enabled.then(|| Child::of::<SkillRegistry>(NoConfig {})),
            skills.enabled.then(|| Child::of::<SkillFilesystem>(skills.filesystem)),
            skills.enabled.then(|| Child::of::<ToolSkill>(skills.tool)),
            Some(Child::of::<AgentLoop>(settings)),
            if_on::<Goals>(goals),
        ];
        children.into_iter().flatten().collect()
    }

    async fn mount(_: Context, _: Config) -> anyhow::Result<()> {
        Ok(())
    }
}

fn if_on<P: Plugin>(toggle: Toggle<impl Into<P::Config>>) -> Option<Child> {
    match toggle {
        Toggle::On(config) => Some(Child::of::<P>(config.into())),
        Toggle::Off => None,
    }
}
