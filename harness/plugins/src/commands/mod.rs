//! The slash commands that belong to no other plugin.
//!
//! The registry is the kernel's. A command about one feature, such as `/compact`, is added by that
//! feature's plugin, so it is there exactly when the feature is.

mod mode;
mod model;
mod sessions;

use cordis::{Context, NoConfig, Plugin};
use harness_kernel::agent::Agent;
use harness_kernel::hosting::slash::{SHELL, SlashCommand, SlashOutput};
use harness_kernel::{Error, Register};

pub use self::sessions::age;

/// The `commands` plugin.
pub(crate) struct Commands;

impl Plugin for Commands {
    const NAME: &'static str = "commands";
    const ABOUT: &'static str = "Adds /help, /model, /mode, /new and /resume.";
    type Config = NoConfig;

    async fn mount(ctx: Context, _: NoConfig) -> anyhow::Result<()> {
        ctx.add_slash_command(SlashCommand::new("help", "List the commands").unlogged(), help);
        mode::register(&ctx);
        model::register(&ctx);
        sessions::register(&ctx);
        Ok(())
    }
}

async fn help(agent: Agent, _: String) -> Result<SlashOutput, Error> {
    let commands = agent.slash_commands().await;
    let mut rows = Vec::from_iter(commands.iter().map(|it| (usage(it), &it.description)));
    rows.sort();
    let width = rows.iter().map(|(usage, _)| usage.chars().count()).max().unwrap_or(0);
    let lines = rows.iter().map(|(usage, description)| format!("{usage:width$}  {description}"));
    Ok(Vec::from_iter(lines).join("\n").into())
}

fn usage(SlashCommand { name, hint, .. }: &SlashCommand) -> String {
    match hint {
        Some(hint) if name == SHELL => format!("!{hint}"),
        Some(hint) => format!("/{name} {hint}"),
        None => format!("/{name}"),
    }
}
