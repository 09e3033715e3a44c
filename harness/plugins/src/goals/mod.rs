//! Goals: an objective that an agent works at, round after round, until it is met or stopped.
//!
//! `goal` has the rules, `ledger` reads a goal from a log, and `tracker` keeps a live agent's and
//! drives its rounds. The model reaches it through `tools`, clients through `service`, and people
//! through `command`. `restart` carries an armed goal over an edit of the config, and `owner` knows
//! which prompt armed it. `unattended` reports and resumes it for `harness run`.

mod command;
mod goal;
mod ledger;
mod owner;
mod restart;
mod service;
mod tools;
mod tracker;
mod unattended;

use std::num::NonZeroU64;
use std::sync::Arc;

use cordis::{Context, Need, Plugin, Service};
use harness_kernel::agent::{AfterTurn, Idle, Opened, PreStep};
use harness_kernel::hosting::Agents;
use schemars::JsonSchema;
use serde::{Deserialize, Serialize};

pub(crate) use self::ledger::changes_goal;
pub use self::service::GoalService;
use self::tracker::Tracker;
pub use self::unattended::{logged_goal, resume_stalled_goal};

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
    const PROVIDES: &'static [&'static str] = &[NAME];
    type Config = Config;

    fn inject() -> Vec<Need> {
        vec![Need::of::<Agents>()]
    }

    async fn mount(ctx: Context, config: Config) -> anyhow::Result<()> {
        // Two would drive the same goals, and a service has one provider.
        ctx.provide(Arc::new(Self))?;
        let plugin = ctx.clone();
        ctx.on(move |Opened { agent }| Tracker::of(agent).start(&plugin));
        // Agents that were opened while the row was disabled.
        for agent in ctx.require::<Agents>()?.live() {
            Tracker::of(&agent).start(&ctx);
        }

        owner::register(&ctx);
        ctx.wrap(|request: PreStep, next| async move {
            let tracker = Tracker::of(&request.agent);
            tracker.admit(next.run(request).await?)
        });
        ctx.wrap(|ended: AfterTurn, next| {
            Tracker::of(&ended.agent).turn_ended(&owner::end_turn(&ended));
            next.run(ended)
        });
        ctx.on(|Idle { agent }| Tracker::of(agent).went_idle());
        command::register(&ctx, config);
        tools::register(&ctx, config);
        service::register(&ctx, config);
        Ok(())
    }
}
