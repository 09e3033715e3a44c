//! Goals: an objective that an agent works at, round after round, until it is met or stopped.
//!
//! `goal` has the rules, `ledger` reads a goal from a log, and `tracker` keeps a live agent's and
//! drives its rounds. The model reaches it through `tools`, and clients through `service`.

mod goal;
mod ledger;
mod service;
mod tools;
mod tracker;

use std::num::NonZeroU64;
use std::sync::Arc;

use cordis::{Context, Need, Plugin, Service};
use harness_kernel::{Agents, Idle, Opened, PreStep, TurnEnded};
use schemars::JsonSchema;
use serde::{Deserialize, Serialize};

use self::ledger::Ledger;
pub use self::service::GoalService;
use self::tracker::Tracker;

const NAME: &str = "goals";

/// The `goals` plugin.
pub(crate) struct Goals;

/// The config of [`Goals`].
#[derive(Clone, Copy, Deserialize, Serialize, JsonSchema)]
#[serde(default, rename_all = "camelCase")]
pub(crate) struct Config {
    /// The cap of a goal that names none.
    pub(crate) default_max_goal_rounds: NonZeroU64,
    /// The first round in which the model may give a goal up as blocked.
    pub(crate) blocked_after_consecutive_rounds: NonZeroU64,
}

impl Default for Config {
    fn default() -> Self {
        Self {
            default_max_goal_rounds: positive!(256),
            blocked_after_consecutive_rounds: positive!(3),
        }
    }
}

impl Service for Goals {
    const NAME: &'static str = NAME;
}

impl Plugin for Goals {
    const NAME: &'static str = NAME;
    const ABOUT: &'static str =
        "Keeps a goal for each session, drives its rounds, and gives the model the goal tools.";
    type Config = Config;

    fn inject() -> Vec<Need> {
        vec![Need::of::<Agents>()]
    }

    async fn mount(ctx: Context, config: Config) -> anyhow::Result<()> {
        // Two would drive the same goals, and a service has one provider.
        ctx.provide(Arc::new(Self))?;
        let plugin = ctx.clone();
        ctx.on(move |Opened { agent, events }| {
            let mut ledger = Ledger::default();
            events.iter().for_each(|event| ledger.apply(event));
            Tracker::of(agent).start(&plugin, ledger);
        });
        // Agents that were opened while the row was disabled.
        let agents = ctx.require::<Agents>()?;
        for agent in agents.live() {
            let stored = async {
                agent.flush().await?;
                anyhow::Ok(Ledger::read(&agents, agent.id()).await?.0)
            };
            match stored.await {
                Ok(ledger) => Tracker::of(&agent).start(&ctx, ledger),
                Err(error) => tracing::warn!("the goal of {} is not known: {error}", agent.id()),
            }
        }

        ctx.wrap(|request: PreStep, next| async move {
            let tracker = Tracker::of(&request.agent);
            tracker.admit(next.run(request).await?)
        });
        ctx.on(|TurnEnded { agent, reason }| Tracker::of(agent).turn_ended(reason));
        ctx.on(|Idle { agent }| Tracker::of(agent).went_idle());
        tools::register(&ctx, config);
        service::register(&ctx, config);
        Ok(())
    }
}
