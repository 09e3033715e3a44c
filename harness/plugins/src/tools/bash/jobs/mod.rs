//! Commands that run in the background.

mod tools;

use std::collections::VecDeque;
use std::sync::Arc;
use std::sync::atomic::{
    AtomicBool, AtomicU32,
    Ordering::{Relaxed, SeqCst},
};

use cordis::{Context, Next, Plugin, Service};
use futures_util::future::join_all;
use harness_kernel::Register;
use harness_kernel::agent::{Agent, Closing, Delivery, PreStep};
use harness_kernel::log::Status;
use harness_kernel::log::data::Queue;
use harness_kernel::model::{Message, Role, Source};
use harness_kernel::tool::{Call, ToolError, ToolOutput};
use parking_lot::Mutex;
use schemars::JsonSchema;
use serde::{Deserialize, Serialize};
use tokio::sync::watch;
use tokio_util::sync::CancellationToken;

use self::tools::{JobKill, JobList, JobOutput};
use super::command::{Command, Ending, Output, push_line};
use crate::supervisor::Ports;

const MAX_RUNNING: usize = 10;
const MAX_REMEMBERED: usize = 100;
const MAX_LABEL_CHARS: usize = 120;

/// The `tool-jobs` plugin.
pub(crate) struct ToolJobs;

/// The config of [`ToolJobs`].
#[derive(Clone, Debug, Deserialize, Serialize, JsonSchema)]
#[serde(default, rename_all = "camelCase")]
pub(crate) struct Config {
    /// How long `job_output` waits if it sets no limit.
    wait_timeout_ms: u64,
    /// The longest that it can wait.
    max_wait_timeout_ms: u64,
    /// Whether the end of a job wakes an idle agent (`wakeup`) or waits for its next turn (`quiet`).
    completion_delivery: CompletionDelivery,
    /// How often jobs can wake an agent with no word from the user in between.
    max_consecutive_wakes: u32,
}

#[derive(Clone, Debug, PartialEq, Deserialize, Serialize, JsonSchema)]
#[serde(rename_all = "lowercase")]
enum CompletionDelivery {
    Quiet,
    Wakeup,
}

impl Default for Config {
    fn default() -> Self {
        Self {
            wait_timeout_ms: 30_000,
            max_wait_timeout_ms: 600_000,
            completion_delivery: CompletionDelivery::Wakeup,
            max_consecutive_wakes: 3,
        }
    }
}

impl Service for Config {
    const NAME: &'static str = "jobs";
}

impl Plugin for ToolJobs {
    const NAME: &'static str = "tool-jobs";
    const ABOUT: &'static str =
        "Adds `job_output`, `job_list` and `job_kill`, for background commands.";
    const PROVIDES: &'static [&'static str] = &[Config::NAME];
    type Config = Config;

    async fn mount(ctx: Context, config: Config) -> anyhow::Result<()> {
        ctx.provide(Arc::new(config.clone()))?;
        ctx.add_tool(JobOutput(config));
        ctx.add_tool(JobList);
        ctx.add_tool(JobKill);
        ctx.wrap(|step: PreStep, next: Next<PreStep>| {
            if step.input.iter().any(|message| message.source == Source::User) {
                step.agent.local::<Jobs>().wakes.store(0, Relaxed);
            }
            next.run(step)
        });
        ctx.wrap(|closing: Closing, next: Next<Closing>| async move {
            let jobs = closing.agent.local::<Jobs>().list.lock().clone();
            join_all(jobs.iter().map(|job| job.kill())).await;
            next.run(closing).await;
        });
        Ok(())
    }
}

/// A background job that has not ended, or whose end the agent is yet to hear of.
#[derive(Debug)]
#[non_exhaustive]
pub struct RunningJob {
    /// The id that the model knows it by.
    pub id: String,
    /// The start of its command.
    pub label: String,
    /// The turn that started it.
    pub turn: u64,
    /// The TCP ports that it listened on when this was last asked.
    pub ports: Vec<u16>,
}

/// The jobs that can still wake `agent`. They end when it closes.
pub fn running_jobs(agent: &Agent) -> Vec<RunningJob> {
    let jobs = agent.local::<Jobs>().list.lock().clone();
    let running = jobs.iter().filter(|job| !job.is_announced.load(SeqCst));
    let describe = |job: &Arc<Job>| RunningJob {
        id: job.id.clone(),
        label: job.label.clone(),
        turn: job.turn,
        ports: job.ports.poll(),
    };
    running.map(describe).collect()
}

/// The jobs of one agent.
#[derive(Default)]
pub(super) struct Jobs {
    list: Mutex<VecDeque<Arc<Job>>>,
    started: AtomicU32,
    wakes: AtomicU32,
}

impl Jobs {
    pub(super) fn check_room(&self) -> Result<(), ToolError> {
        if self.list.lock().iter().filter(|job| job.ending().is_none()).count() < MAX_RUNNING {
            return Ok(());
        }
        Err(ToolError::new(
            "JOB_LIMIT",
            format!("{MAX_RUNNING} jobs are running; wait for one or kill one"),
        ))
    }

    /// Makes a job of a command that has started, and gives its id.
    pub(super) fn add(
        self: Arc<Self>,
        owner: &Agent,
        config: Arc<Config>,
        script: &str,
        command: Command,
    ) -> String {
        let id = format!("bash-{}", self.started.fetch_add(1, Relaxed) + 1);
        let job = Arc::new(Job {
            id: id.clone(),
            label: script.trim().replace('\n', " ").chars().take(MAX_LABEL_CHARS).collect(),
            turn: owner.view(|view| view.turn),
            output: Arc::clone(&command.output),
            ports: command.ports(),
            // At once, so that its grace period runs beside that of the turn's own command.
            stop: owner.closing(),
            ending: watch::Sender::new(None),
            is_announced: AtomicBool::new(false),
        });
        self.remember(Arc::clone(&job));
        let (agent, work) = (owner.clone(), owner.work());
        owner.context().spawn(async move {
            let ending = command.finish(&agent, job.stop.cancelled()).await;
            let awaited = job.ending.receiver_count() > 0;
            job.ending.send_replace(Some(ending));
            // The model does not know a job of an undone turn, and a turn for it would end redo.
            if !awaited && !agent.view(|view| view.undone_turns().contains(&job.turn)) {
                self.announce(&job, &agent, &config).await;
            }
            job.is_announced.store(true, SeqCst);
            drop(work);
        });
        id
    }

    fn remember(&self, job: Arc<Job>) {
        let mut list = self.list.lock();
        if list.len() >= MAX_REMEMBERED
            && let Some(oldest) = list.iter().position(|job| job.ending().is_some())
        {
            list.remove(oldest);
        }
        list.push_back(job);
    }

    async fn announce(&self, job: &Job, agent: &Agent, config: &Config) {
        let text = format!("Job {} has ended ({}). Read it with job_output.", job.id, job.status());
        let was_idle = agent.status() == Status::Idle;
        let id = match agent.enqueue(Message::reminder(ToolJobs::NAME, &text), Delivery::Inject) {
            Ok(receipt) => receipt.message_id,
            Err(error) => return tracing::debug!("job {} went unannounced: {error}", job.id),
        };
        // A busy agent takes the news at its next step, but may be writing its last answer. One
        // that a limit or an error stops is left stopped.
        agent.idle().await;
        let answered = agent.with_history(|history| {
            history.last().is_some_and(|entry| entry.message.role == Role::Assistant)
        });
        if config.completion_delivery == CompletionDelivery::Wakeup
            && (was_idle || answered)
            && agent.queued(Queue::NextStep).iter().any(|message| message.id == id)
            && self.wakes.fetch_add(1, Relaxed) < config.max_consecutive_wakes
        {
            agent.wake();
        }
    }
}

struct Job {
    id: String,
    label: String,
    turn: u64,
    output: Arc<Output>,
    ports: Ports,
    stop: CancellationToken,
    ending: watch::Sender<Option<Ending>>,
    /// It has ended, and has woken the agent if it is going to.
    is_announced: AtomicBool,
}

impl Job {
    fn find(call: &Call, id: &str) -> Result<Arc<Self>, ToolError> {
        let found =
            call.agent().local::<Jobs>().list.lock().iter().find(|job| job.id == id).cloned();
        found.ok_or_else(|| {
            ToolError::new("JOB_NOT_FOUND", format!("there is no job `{id}`; see job_list"))
        })
    }

    fn ending(&self) -> Option<Ending> {
        *self.ending.borrow()
    }

    async fn ended(&self) {
        drop(self.ending.subscribe().wait_for(Option::is_some).await);
    }

    async fn kill(&self) {
        tokio::join!(biased; self.ended(), async { self.stop.cancel() });
    }

    fn status(&self) -> String {
        match self.ending() {
            None => "running".into(),
            Some(Ending::Stopped) => "killed".into(),
            Some(Ending::ByItself(exit)) => format!("completed, {exit}"),
        }
    }

    fn report(&self) -> ToolOutput {
        // The status comes first: a job that is said to have ended has no output left to show.
        let (status, ending) = (self.status(), self.ending());
        let mut text = self.output.take(ending);
        push_line(&mut text, &format!("[status: {status}]"));
        text.into()
    }
}
