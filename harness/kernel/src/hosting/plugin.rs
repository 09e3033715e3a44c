//! The `agent-loop` plugin, which provides [`Agents`].

use std::num::{NonZeroU32, NonZeroUsize};
use std::sync::Arc;

use cordis::{Context, Plugin, Service};
use schemars::JsonSchema;
use serde::{Deserialize, Serialize};

use super::{Agents, commands, slash};
use crate::Error;
use crate::agent::{Options, watch_folder};
use crate::log::{SessionId, Status};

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
    /// The most bytes of history that a server's idle agents keep. One that does not fit is released early.
    pub max_idle_bytes: NonZeroU32,
}

impl Default for Settings {
    fn default() -> Self {
        Self {
            max_parallel_tool_calls: const { NonZeroUsize::new(10).unwrap() },
            idle_release_ms: 600_000,
            max_queued_bytes: const { NonZeroU32::new(256 << 20).unwrap() },
            max_idle_bytes: const { NonZeroU32::new(256 << 20).unwrap() },
        }
    }
}

impl Plugin for AgentLoop {
    const NAME: &'static str = "agent-loop";
    const ABOUT: &'static str =
        "Runs agents: sessions, turns, tool calls, retries and crash repair.";
    const PROVIDES: &'static [&'static str] = &[Agents::NAME];
    const IGNORED_KEYS: &'static [&'static str] = &["agents"];
    type Config = Settings;

    async fn mount(ctx: Context, settings: Settings) -> anyhow::Result<()> {
        let agents = Agents::new(ctx.clone(), settings);
        commands::register(&ctx);
        slash::register(&ctx);
        watch_folder(&ctx);
        ctx.effect_async(agents.clone().unmount());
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

    /// Closes every agent, and leaves the input that waits to the next mount of this plugin.
    async fn unmount(self) {
        let mut running = self.live();
        running.retain(|agent| agent.status() == Status::Running && !agent.is_subagent());
        self.stop().await;
        for agent in running {
            tracing::warn!("the turn of session `{}` was aborted by a config edit", agent.id());
            if let Some(options) = agent.options_to_resume() {
                // Not a task of this plugin, which is gone by the time that it runs.
                tokio::spawn(resume(self.context().clone(), agent.id().clone(), options));
            }
        }
    }

    async fn stop(&self) {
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

    /// Whether the plugin is being unmounted while the program goes on.
    pub(crate) fn is_unmounting(&self) -> bool {
        self.0.stop.is_cancelled() && !self.is_exiting()
    }
}

/// Runs a session's queue, once the edit that closed it has been applied or undone.
async fn resume(ctx: Context, id: SessionId, options: Options) {
    let cause = loop {
        ctx.reloaded().await;
        let Some(agents) = ctx.get::<Agents>() else { break "no row runs agents".to_owned() };
        match agents.resume(&id, options.clone()).await {
            Ok(agent) => return agent.wake(),
            Err(Error::Closed(_)) if ctx.is_reloading() => {}
            Err(error) => break error.to_string(),
        }
    };
    tracing::warn!("the queued messages of session `{id}` stay in its log for now: {cause}");
}
