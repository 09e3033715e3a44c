//! Checkpoints: what each turn changed in the workspace, and how it is shown and taken back.
//!
//! To take one, the `tracker` has the `workspace` `scan` its files around a call, against the `tree`
//! that it saw last. A `watch` says which changes are the call's. Earlier contents come from the
//! `cache`, and `record` logs them. From
//! then on the log is all that counts: `diff` and `undo` read its `history`, `undo` checks a `plan`
//! and has it `restore`d, and `recovery` rolls back one that was cut short. For a face that lists
//! the `turns`, `by_number` undoes and redoes only those that a person has seen.

mod by_number;
mod cache;
mod diff;
mod exclusions;
mod files;
mod history;
mod moved;
mod node;
mod omissions;
mod plan;
mod record;
mod recovery;
mod report;
mod restore;
mod saved;
mod scan;
mod stamp;
mod tracker;
mod tree;
mod turns;
mod undo;
mod watch;
mod workspace;

use std::sync::Arc;

use anyhow::ensure;
use cordis::{Context, Need, Plugin};
use harness_kernel::agent::{Agent, Delete};
use harness_kernel::hosting::Agents;
use harness_kernel::hosting::slash::{RunSlash, SlashCommand, SlashOutput};
use harness_kernel::log::data::Direction;
use harness_kernel::log::{BlobId, SessionView};
use harness_kernel::{Error, Register};
use schemars::JsonSchema;
use serde::{Deserialize, Serialize};

pub use self::by_number::{RedoTurn, UndoTurns};
pub use self::diff::{diff, diff_of_file};
pub use self::exclusions::OwnOutput;
pub use self::report::{Changes, FileDiff, FileStatus, Omission, Refusal, Restored};
pub(crate) use self::tracker::watch_changed_files;
pub use self::turns::{Turn, Turns};
pub use self::undo::{Redo, Undo};
use crate::disk::on_disk;

/// The `checkpoints` plugin.
pub(crate) struct Checkpoints;

/// The config of [`Checkpoints`].
#[derive(Clone, Copy, Deserialize, Serialize, JsonSchema)]
#[serde(default, rename_all = "camelCase")]
pub(crate) struct Config {
    /// A larger file is left out. At most 64 MiB.
    max_file_bytes: u64,
    /// The most bytes that one scan copies. Past it, the largest files are left out.
    max_total_bytes: u64,
    /// In a workspace with more files and folders than this, only the file tools are covered.
    max_files: usize,
}

impl Default for Config {
    fn default() -> Self {
        Self { max_file_bytes: 16 << 20, max_total_bytes: 1 << 30, max_files: 200_000 }
    }
}

impl Plugin for Checkpoints {
    const NAME: &'static str = "checkpoints";
    const ABOUT: &'static str = "Records what each turn changes in the files, for diff and undo.";
    type Config = Config;

    fn inject() -> Vec<Need> {
        vec![Need::of::<Agents>()]
    }

    fn check(config: &Config) -> anyhow::Result<()> {
        let limit = BlobId::MAX_BYTES as u64;
        ensure!(config.max_file_bytes <= limit, "`maxFileBytes` must be at most {limit}");
        Ok(())
    }

    async fn mount(ctx: Context, config: Config) -> anyhow::Result<()> {
        recovery::register(&ctx)?;
        tracker::register(&ctx, config);
        ctx.wrap(|delete: Delete, next| async move {
            let id = delete.id.clone();
            next.run(delete).await?;
            on_disk(move || cache::forget_session(&id)).await;
            Ok(())
        });
        ctx.add_async_command(async |agent, Undo| undo::run(&agent, Direction::Undo).await);
        ctx.add_async_command(async |agent, Redo| undo::run(&agent, Direction::Redo).await);
        ctx.add_async_command(by_number::undo);
        ctx.add_async_command(by_number::redo);
        add_slash_commands(&ctx);
        ctx.contribute(Arc::new(Self));
        Ok(())
    }
}

/// Whether the config records changes, and can undo them.
pub fn is_mounted(ctx: &Context) -> bool {
    !ctx.contributions::<Checkpoints>().is_empty()
}

fn add_slash_commands(ctx: &Context) {
    let diff = SlashCommand::new("diff", "Show what the agent has changed");
    ctx.add_slash_command(diff.arguments("[last | TURN]").unlogged(), show_diff);
    let undo = SlashCommand::new("undo", "Take back the last turn, with its changes to files");
    ctx.add_slash_command(undo, |agent, _| take_back(agent, Direction::Undo));
    let redo = SlashCommand::new("redo", "Bring back the turn that was undone");
    ctx.add_slash_command(redo, |agent, _| take_back(agent, Direction::Redo));
}

async fn show_diff(agent: Agent, which: String) -> Result<SlashOutput, Error> {
    let last = agent.view(SessionView::undoable_turn);
    let turn = match &*which {
        // A session that has had no turn may not be in the store yet.
        "" | "last" if last.is_none() => return Ok(Changes::default().notes().into()),
        "" => None,
        "last" => last,
        number => Some(number.parse().map_err(|_| {
            Error::Invalid("/diff takes nothing, `last`, or the number of a turn".into())
        })?),
    };
    let changes = diff(agent.agents(), agent.id(), turn).await?;
    let mut output = SlashOutput::from(changes.notes());
    output.patch = Some(changes.patch()).filter(|patch| !patch.is_empty());
    Ok(output)
}

async fn take_back(agent: Agent, direction: Direction) -> Result<SlashOutput, Error> {
    let restored = undo::run(&agent, direction).await?;
    let restored = restored.map_err(|refusal| Error::Invalid(refusal.to_string()))?;
    let is_undo = direction == Direction::Undo;
    let mut output = SlashOutput::from(restored.describe(if is_undo { "Undid" } else { "Redid" }));
    // It was a prompt, and must not run as a command when it is sent again.
    let as_prompt = |text: String| match RunSlash::parse(&text) {
        Some(_) => format!(" {text}"),
        None => text,
    };
    output.draft = restored.prompt.filter(|_| is_undo).map(as_prompt);
    Ok(output)
}
