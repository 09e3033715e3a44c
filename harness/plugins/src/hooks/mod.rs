//! Hooks: the user's own commands, which run at points of a session as in Claude Code and Codex.
//!
//! `discovery` reads the files that each row's `config` names, and `parse` makes `hook`s of them.
//! `turns`, `prompts` and `calls` make an `event` at each point. The `runner` starts a `process`
//! for each hook that matches, reads its `answer`, and logs a `record` of it.

mod answer;
mod calls;
mod codex_state;
mod condition;
mod config;
mod discovery;
mod document;
mod event;
mod hook;
mod listing;
mod matcher;
mod parse;
mod process;
mod prompts;
mod record;
mod runner;
mod state;
mod tool_use;
mod turns;
mod user_files;

use std::sync::Arc;

use cordis::{Context, Next, Plugin, Request};
use futures_util::future::Either;
use harness_kernel::Register;
use harness_kernel::hosting::slash::SlashCommand;

use self::config::{ClaudeCodeConfig, CodexConfig, Row};
use crate::trust::NamedFile;

/// Outside commands and skills, so that a hook sees a prompt as it was typed.
const STEP_ORDER: i32 = 100;
/// Outside checkpoints, which need not watch a call that is blocked.
const CALL_ORDER: i32 = 400;
/// Inside the wait for subagents, so that a Stop hook sees the turn's real end.
const STOP_ORDER: i32 = 100;

pub(crate) fn register(catalog: &mut cordis::Catalog) {
    catalog.add::<HooksClaudeCode>().add::<HooksCodex>();
}

struct HooksClaudeCode;

impl Plugin for HooksClaudeCode {
    const NAME: &'static str = "hooks-claude-code";
    const ABOUT: &'static str = "Runs the hooks that are written for Claude Code.";
    type Config = ClaudeCodeConfig;

    async fn mount(ctx: Context, config: ClaudeCodeConfig) -> anyhow::Result<()> {
        mount(&ctx, Arc::new(Row::claude_code(config)?));
        Ok(())
    }
}

struct HooksCodex;

impl Plugin for HooksCodex {
    const NAME: &'static str = "hooks-codex";
    const ABOUT: &'static str = "Runs the hooks that are written for Codex.";
    type Config = CodexConfig;

    async fn mount(ctx: Context, config: CodexConfig) -> anyhow::Result<()> {
        mount(&ctx, Arc::new(Row::codex(config)?));
        Ok(())
    }
}

fn mount(ctx: &Context, row: Arc<Row>) {
    ctx.contribute(row.clone());
    for file in row.own_files() {
        ctx.contribute(Arc::new(NamedFile(file)));
    }
    wrap(ctx, &row, STEP_ORDER, turns::before_step);
    wrap(ctx, &row, 0, turns::before_request);
    wrap(ctx, &row, CALL_ORDER, calls::around_call);
    wrap(ctx, &row, STOP_ORDER, turns::before_completing);
    wrap(ctx, &row, 0, turns::before_closing);
    let command = SlashCommand::new("hooks", "List the hooks, and those that are skipped");
    ctx.add_slash_command(command.unlogged(), |agent, _| listing::list(agent));
}

/// The first row runs the hooks of all rows, so that they make one decision together.
fn wrap<R: Request, F: Future<Output = R::Output> + Send + 'static>(
    ctx: &Context,
    row: &Arc<Row>,
    order: i32,
    middleware: fn(R, Next<R>) -> F,
) {
    let (plugin, row) = (ctx.clone(), row.clone());
    ctx.wrap_at(order, move |request, next| match plugin.contributions::<Row>().first() {
        Some(first) if !Arc::ptr_eq(first, &row) => Either::Left(next.run(request)),
        _ => Either::Right(middleware(request, next)),
    });
}
