//! The headless face: one task in, its answer out, and an exit status that says how it went.

mod approval;
mod jobs;
pub(crate) mod progress;
mod session;
mod task;
mod turns;
mod watch;

use std::fs::File;
use std::io::{self, IsTerminal};
use std::num::NonZeroU64;
use std::path::PathBuf;
use std::sync::Arc;

use cordis::{Context, Need, Plugin};
use harness_kernel::Error;
use harness_kernel::hosting::Agents;
use harness_kernel::hosting::commands::Prompt;
use harness_kernel::log::{EndReason, SessionId, TurnResult};
use harness_kernel::model::{Block, Failure};
use harness_kernel::tool::{Approver, PermissionMode, Permissions};
use schemars::JsonSchema;
use serde::{Deserialize, Serialize};

use self::approval::Keyboard;
use self::progress::{Progress, Style, printable};
use self::session::Queued;
use self::turns::Turns;
use self::watch::Watch;
use crate::stdio::{Closed, Output, Stdio, spawn_with_last_words};
use crate::{Exit, Status};

pub(crate) struct Headless;

#[derive(Clone, Default, Deserialize, Serialize, JsonSchema)]
#[serde(rename_all = "camelCase", default)]
pub(crate) struct Config {
    /// What to do. Without it, the task is read from stdin.
    task: Option<String>,
    /// Read stdin to its end, however late it comes.
    stdin: bool,
    /// Print each event as a line of JSON, not the answer.
    json: bool,
    /// The session to resume or create. Without it, a new one is made.
    #[schemars(with = "Option<String>")]
    session: Option<SessionId>,
    /// The working folder. A stored session moves to it only if its own is gone.
    cwd: Option<PathBuf>,
    /// The most model requests in the turn.
    max_steps: Option<NonZeroU64>,
    /// The model, whatever a stored session used before.
    model: Option<String>,
    /// The permission mode, whatever a stored session had before. `sandbox-policy` limits it.
    permission: Option<PermissionMode>,
    /// How many seconds to wait for background jobs once the model has finished; 600 if unset.
    job_wait_seconds: Option<u64>,
    /// What becomes of prompts that a stopped host left queued in the session.
    queued: Queued,
}

impl Plugin for Headless {
    const NAME: &'static str = "headless";
    const ABOUT: &'static str = "Runs one task, prints the answer and exits.";
    const PROVIDES: &'static [&'static str] = &[Stdio::OWNER];
    type Config = Config;

    fn inject() -> Vec<Need> {
        vec![Need::of::<Agents>(), Need::of::<Stdio>(), Need::of::<Exit>()]
    }

    async fn mount(ctx: Context, config: Config) -> anyhow::Result<()> {
        let (stdin, output) = Stdio::claim(&ctx)?;
        let (agents, exit) = (ctx.require::<Agents>()?, ctx.require::<Exit>()?);
        let run = Run { ctx: ctx.clone(), agents, config, output };
        spawn_with_last_words(&ctx, async move {
            let status = run.perform(stdin).await.map_or_else(Stop::report, |()| Status::Success);
            exit.request(status);
        });
        Ok(())
    }
}

/// Why a run did not succeed.
struct Stop(Status, Option<String>);

impl Stop {
    /// The program is ending already, or nobody is left to read.
    const QUIET: Self = Self(Status::Failure, None);

    fn usage(message: impl Into<String>) -> Self {
        Self(Status::Usage, Some(message.into()))
    }

    fn report(self) -> Status {
        if let Some(message) = self.1 {
            tracing::error!("{}", printable(&message));
        }
        self.0
    }
}

impl From<Error> for Stop {
    fn from(error: Error) -> Self {
        match error {
            Error::Invalid(message) | Error::NoProvider(message) => Self::usage(message),
            error => Self(Status::Failure, Some(error.to_string())),
        }
    }
}

impl From<Closed> for Stop {
    fn from(_: Closed) -> Self {
        Self::QUIET
    }
}

struct Run {
    ctx: Context,
    agents: Arc<Agents>,
    config: Config,
    output: Output,
}

impl Run {
    async fn perform(&self, stdin: File) -> Result<(), Stop> {
        let keyboard = Keyboard::find(&stdin);
        let task = async {
            self.ctx.ready().await;
            task::read(self.config.task.clone(), stdin, self.config.stdin)
                .await
                .map_err(Stop::usage)
        };
        let task = self.ctx.unmounted().run_until_cancelled(task).await.ok_or(Stop::QUIET)??;

        let (outcome, unfinished) = self.run_task(task, keyboard).await?;
        let on_screen = self.output.is_terminal();
        let shown_already = on_screen && io::stderr().is_terminal();
        if !self.config.json && !shown_already && !outcome.text.is_empty() {
            let mut answer = if on_screen { printable(&outcome.text) } else { outcome.text };
            answer.push('\n');
            self.output.send(answer.into_bytes()).await?;
        }
        self.output.flush().await?;
        verdict(outcome.reason)?;
        unfinished.map_or(Ok(()), |message| Err(Stop(Status::Limit, Some(message))))
    }

    /// Gives the outcome, and what a limit left unfinished though the last turn completed.
    async fn run_task(
        &self,
        task: String,
        keyboard: Option<Keyboard>,
    ) -> Result<(TurnResult, Option<String>), Stop> {
        let notices = self.agents.subscribe();
        let agent = session::open(&self.agents, &self.config).await?;
        let mut progress = Progress::start(agent.id());
        let mode = agent.mode();
        if self.config.permission.is_none()
            && self.ctx.get::<Permissions>().is_some_and(|config| config.mode != mode)
        {
            let note = format!("this session keeps its {mode} mode; --permission changes it");
            progress.line(Style::Warning, &note);
        }
        let (approver, questions) = approval::channel();
        if keyboard.is_some() {
            // Another plugin's approver, in this scope, would be the user's own choice.
            agent.context().provide::<dyn Approver>(Arc::new(approver)).ok();
        }
        let receipt = agent.ask(Prompt::new(vec![Block::text(task)])).await?;
        let turns = Turns::of(&receipt.message_id);
        let mut watch = Watch { run: self, agent, notices, questions, keyboard, progress, turns };
        let left_by_jobs = watch.until_done().await?;
        let outcome = watch.turns.after(self.agents.result(watch.agent.id(), receipt).await?);
        watch.progress.finish(&outcome.usage);
        let unfinished = match watch.turns.blocked_goal {
            Some((code, message)) if code == "round-limit" => {
                Some(format!("the goal is not met. {message}"))
            }
            Some((_, message)) => {
                tracing::warn!("the goal is blocked: {}", printable(&message));
                None
            }
            None => None,
        };
        Ok((outcome, unfinished.or(left_by_jobs.map(String::from))))
    }
}

fn verdict(reason: EndReason) -> Result<(), Stop> {
    let (status, message) = match reason {
        EndReason::Completed => return Ok(()),
        EndReason::MaxTokens => {
            (Status::Limit, "the answer was cut off at the token limit; see --max-tokens".into())
        }
        EndReason::Error { error } => match error.code.as_str() {
            Failure::MAX_STEPS | Failure::STUCK => (Status::Limit, error.to_string()),
            Failure::STORAGE | "INTERNAL" => (Status::Failure, error.to_string()),
            _ => (Status::Model, error.to_string()),
        },
        other => (Status::Failure, format!("the turn was {}", other.kind())),
    };
    Err(Stop(status, Some(message)))
}
