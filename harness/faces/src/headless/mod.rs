//! The headless face: one task in, its answer out, and an exit status that says how it went.

mod approval;
pub(crate) mod progress;
mod rounds;
mod task;

use std::fs::File;
use std::io::{self, IsTerminal};
use std::num::NonZeroU64;
use std::path::{Path, PathBuf};
use std::sync::Arc;

use cordis::{Context, Need, Plugin};
use harness_kernel::{
    Agent, Agents, Approver, Block, EndReason, Error, Failure, Notice, Options, Outcome,
    PermissionMode, Permissions, SessionId,
};
use schemars::JsonSchema;
use serde::{Deserialize, Serialize};

use self::approval::Keyboard;
use self::progress::{Progress, Style, printable};
use self::rounds::Rounds;
use crate::stdio::{Closed, Output, Stdio, spawn_with_last_words};
use crate::{Exit, Status};

pub(crate) struct Headless;

#[derive(Clone, Default, Deserialize, Serialize, JsonSchema)]
#[serde(rename_all = "camelCase", default)]
pub(crate) struct Config {
    /// What to do. Without it, the task is read from stdin.
    task: Option<String>,
    /// Print each event as a line of JSON, not the answer.
    json: bool,
    /// The session to resume or create. Without it, a new one is made.
    #[schemars(with = "Option<String>")]
    session: Option<SessionId>,
    /// The working folder. A stored session must have been made in it.
    cwd: Option<PathBuf>,
    /// The most model requests in the turn.
    max_steps: Option<NonZeroU64>,
    /// The model, whatever a stored session used before.
    model: Option<String>,
    /// The permission mode, whatever a stored session had before. `sandbox-policy` limits it.
    permission: Option<PermissionMode>,
}

impl Plugin for Headless {
    const NAME: &'static str = "headless";
    const ABOUT: &'static str = "Runs one task, prints the answer and exits.";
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
            task::read(self.config.task.clone(), stdin).await.map_err(Stop::usage)
        };
        let task = self.ctx.unmounted().run_until_cancelled(task).await.ok_or(Stop::QUIET)??;

        let outcome = self.run_turn(task, keyboard).await?;
        let on_screen = self.output.is_terminal();
        let shown_already = on_screen && io::stderr().is_terminal();
        if !self.config.json && !shown_already && !outcome.text.is_empty() {
            let mut answer = if on_screen { printable(&outcome.text) } else { outcome.text };
            answer.push('\n');
            self.output.send(answer.into_bytes()).await?;
        }
        self.output.flush().await?;
        verdict(outcome.reason)
    }

    async fn run_turn(&self, task: String, keyboard: Option<Keyboard>) -> Result<Outcome, Stop> {
        let mut notices = self.agents.subscribe();
        let agent = self.open().await?;
        let mut progress = Progress::start(agent.id());
        let mode = agent.mode();
        if self.config.permission.is_none()
            && self.ctx.get::<Permissions>().is_some_and(|config| config.mode != mode)
        {
            let note = format!("this session keeps its {mode} mode; --permission changes it");
            progress.line(Style::Warning, &note);
        }
        let (approver, mut questions) = approval::channel();
        if keyboard.is_some() {
            // Another plugin's approver, in this scope, would be the user's own choice.
            agent.context().provide::<dyn Approver>(Arc::new(approver)).ok();
        }
        let receipt = agent.prompt(vec![Block::text(task)]).await?;
        let mut rounds = Rounds::default();
        'turn: loop {
            let batch = tokio::select! {
                biased;
                () = self.output.closed() => return Err(Stop::QUIET),
                batch = notices.next() => batch,
                Some(question) = questions.recv() => {
                    question.ask(keyboard.as_ref(), &mut progress).await;
                    continue;
                }
            };
            let Some(batch) = batch else { break };
            for notice in batch {
                progress.show(&notice);
                match notice {
                    Notice::Event { session, event } if session == *agent.id() => {
                        rounds.see(event.body());
                        if self.config.json {
                            self.output.send_json(&event).await?;
                        }
                    }
                    Notice::Status { session, status: harness_kernel::Status::Idle }
                        if session == *agent.id() =>
                    {
                        break 'turn;
                    }
                    _ => {}
                }
            }
        }
        let outcome = rounds.after(receipt.outcome().await);
        progress.finish(&outcome.usage);
        Ok(outcome)
    }

    async fn open(&self) -> Result<Agent, Stop> {
        let id = self.config.session.clone().unwrap_or_else(SessionId::fresh);
        self.agents.model(None)?;
        let cwd = self.config.cwd.as_deref().map(folder).transpose()?;
        if let Some(cwd) = &cwd
            && let Ok(header) = self.agents.store().header(&id).await
            && let Some(stored) = header.cwd
            && stored.canonicalize().ok().as_ref() != Some(cwd)
        {
            let (stored, cwd) = (stored.display(), cwd.display());
            return Err(Stop::usage(format!(
                "session `{id}` works in {stored}, not {cwd}; leave out --cwd and DSH_CWD to resume it"
            )));
        }
        let max_steps = self.config.max_steps.map(NonZeroU64::get);
        let cwd = cwd.or_else(|| std::env::current_dir().ok());
        let (model, mode) = (self.config.model.clone(), self.config.permission);
        let options = Options { cwd, max_steps, model, mode, ..Options::default() };
        Ok(self.agents.open(&id, options).await?)
    }
}

fn folder(path: &Path) -> Result<PathBuf, Stop> {
    let found = path.canonicalize().ok().filter(|path| path.is_dir());
    found.ok_or_else(|| Stop::usage(format!("cannot work in {}: no such folder", path.display())))
}

fn verdict(reason: EndReason) -> Result<(), Stop> {
    let (status, message) = match reason {
        EndReason::Completed => return Ok(()),
        EndReason::MaxTokens => {
            (Status::Limit, "the answer was cut off at the token limit; see --max-tokens".into())
        }
        EndReason::Error { error } => match error.code.as_str() {
            Failure::MAX_STEPS => (Status::Limit, error.to_string()),
            Failure::STORAGE | "INTERNAL" => (Status::Failure, error.to_string()),
            _ => (Status::Model, error.to_string()),
        },
        other => (Status::Failure, format!("the turn was {}", other.kind())),
    };
    Err(Stop(status, Some(message)))
}
