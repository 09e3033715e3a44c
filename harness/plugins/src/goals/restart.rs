//! An armed goal goes on after an edit of the config that restarts its plugin.

use anyhow::Context as _;
use cordis::Context;
use harness_kernel::hosting::Agents;
use harness_kernel::log::SessionId;

use super::Goals;
use super::goal::GoalRef;
use super::tracker::Tracker;

/// Waits for the edit to end, and arms the goal again or says why it cannot.
pub(super) async fn rearm(ctx: Context, session: SessionId, goal: GoalRef) {
    loop {
        ctx.reloaded().await;
        match try_rearm(&ctx, &session, &goal).await {
            Ok(()) => return,
            // The next edit has begun already.
            Err(_) if ctx.is_reloading() => {}
            Err(error) => {
                return tracing::warn!("the goal of session `{session}` is stalled: {error}");
            }
        }
    }
}

async fn try_rearm(ctx: &Context, session: &SessionId, goal: &GoalRef) -> anyhow::Result<()> {
    ctx.get::<Goals>().context("an edit of the config has stopped the `goals` plugin")?;
    let agents = ctx.require::<Agents>()?;
    agents.wake(session).await?;
    let agent = agents.get(session).context("its session is open on another host")?;
    Ok(Tracker::of(&agent).rearm(goal)?)
}
