//! The `agent-loop` plugin, which provides [`Agents`].

use std::num::{NonZeroU32, NonZeroUsize};
use std::sync::Arc;

use cordis::{Context, Plugin};
use schemars::JsonSchema;
use serde::{Deserialize, Serialize};

use super::{Agents, commands};
use crate::agent::watch_folder;

/// The plugin that provides [`Agents`].
pub struct AgentLoop;

/// The config of [`AgentLoop`].
#[derive(Debug, Clone, Serialize, Deserialize, JsonSchema)]
#[serde(default, rename_all = "camelCase")]
pub struct Settings {
    /// How many reads and subagents of one answer may run at once.
    pub max_parallel_tool_calls: NonZeroUsize,
    /// How long an agent with no work stays in memory.
    pub idle_release_ms: u64,
    /// The most bytes of prompts that wait or run, over all sessions. Past it, prompts are refused.
    pub max_queued_bytes: NonZeroU32,
}

impl Default for Settings {
    fn default() -> Self {
        Self {
            max_parallel_tool_calls: const { NonZeroUsize::new(10).unwrap() },
            idle_release_ms: 600_000,
            max_queued_bytes: const { NonZeroU32::new(256 << 20).unwrap() },
        }
    }
}

impl Plugin for AgentLoop {
    const NAME: &'static str = "agent-loop";
    const ABOUT: &'static str =
        "Runs agents: sessions, turns, tool calls, retries and crash repair.";
    type Config = Settings;

    async fn mount(ctx: Context, settings: Settings) -> anyhow::Result<()> {
        let agents = Agents::new(ctx.clone(), settings);
        commands::register(&ctx);
        watch_folder(&ctx);
        ctx.effect_async(agents.clone().stop());
        ctx.on_shutdown(agents.clone().exit());
        ctx.provide(Arc::new(agents))?;
        Ok(())
    }
}

impl Agents {
    /// Closes every agent, and drops the input that waits.
    async fn exit(self) {
        self.0.exiting.cancel();
        self.stop().await;
    }

    /// Closes every agent. The input that waits stays in the logs.
    async fn stop(self) {
        self.0.stop.cancel();
        self.0.lives.close();
        self.0.lives.wait().await;
        self.0.hub.close();
    }

    pub(crate) async fn stopped(&self) {
        self.0.stop.cancelled().await;
    }

    pub(crate) fn is_exiting(&self) -> bool {
        self.0.exiting.is_cancelled()
    }
}
