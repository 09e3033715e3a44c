//! What comes before a prompt is sent: its images and its plan mode.

use std::path::PathBuf;

use cordis::Context;
use harness_kernel::Error;
use harness_kernel::agent::Agent;
use harness_kernel::log::Status;
use harness_kernel::log::data::Queue;
use harness_kernel::model::{Block, Images};
use harness_plugins::images::Image;
use harness_plugins::plan::{self, SetPlanMode};

/// Refuses a wish for plan mode that the config cannot meet.
pub(crate) fn check_plan_mode(ctx: &Context, wanted: Option<bool>) -> Result<(), Error> {
    if wanted == Some(true) && !plan::is_mounted(ctx) {
        return Err(Error::Invalid(
            "this config has no plan mode; it needs the row `plan-mode`".into(),
        ));
    }
    Ok(())
}

/// A config with no plan mode lets the agent write, whatever its log says.
pub(crate) fn is_planning(agent: &Agent) -> bool {
    plan::is_mounted(agent.context()) && agent.view(|view| view.is_planning)
}

/// Turns plan mode on or off. With `None`, the session keeps what it has.
pub(crate) async fn set_plan_mode(agent: &Agent, wanted: Option<bool>) -> Result<(), Error> {
    if wanted.is_none() && agent.view(|view| view.is_planning) && !is_planning(agent) {
        tracing::warn!("the session was in plan mode, but this config has none, so it can write");
    }
    match wanted.filter(|active| *active != is_planning(agent)) {
        Some(active) => agent.ask(SetPlanMode { active }).await,
        None => Ok(()),
    }
}

/// Refuses too many images before any is decoded.
pub(crate) fn check_image_count(count: usize) -> Result<(), Error> {
    let most = Images::MAX_COUNT;
    if count > most {
        return Err(Error::Invalid(format!("a prompt holds at most {most} images, not {count}")));
    }
    Ok(())
}

/// Reads the image files that a person named.
pub(crate) async fn read_images(ctx: &Context, files: &[PathBuf]) -> Result<Vec<Image>, Error> {
    check_image_count(files.len())?;
    let mut read = Vec::new();
    for file in files {
        let image = Image::from_file(ctx, file).await;
        read.push(image.map_err(|error| Error::Invalid(error.to_string()))?);
    }
    Ok(read)
}

/// Stores images for a prompt, unless the model would refuse them.
pub(crate) async fn attach(agent: &Agent, images: Vec<Image>) -> Result<Vec<Block>, Error> {
    let mut blocks = Vec::new();
    for image in images {
        blocks.push(Block::image(image.store(agent.agents(), agent.id()).await?));
        // Only after storing, which asks a local server what its model can do.
        agent.route()?.check_vision()?;
    }
    Ok(blocks)
}

/// Removes a session that was made for a prompt which was then refused. Says whether it did.
pub(crate) async fn discard_if_new(agent: &Agent) -> bool {
    // In the order in which an earlier prompt passes through them, so that none is missed.
    let has_work =
        [Queue::NextStep, Queue::NextTurn].iter().any(|it| !agent.queued(*it).is_empty())
            || agent.status() == Status::Running
            || agent.view(|view| view.turn) > 0;
    if has_work || agent.is_resumed() {
        return false;
    }
    agent.close().await;
    agent.agents().delete(agent.id()).await.is_ok()
}
