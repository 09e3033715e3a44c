//! The tools with which the model manages its jobs.

use std::path::Path;
use std::time::Duration;

use async_trait::async_trait;
use cordis::NoConfig;
use harness_kernel::tool::{Call, Presentation, Tool, ToolError, ToolKind, ToolOutput, Wait};
use schemars::JsonSchema;
use serde::Deserialize;

use super::Config;
use super::job::{Job, Jobs};

pub(super) struct JobOutput(pub(super) Config);

#[derive(Deserialize, JsonSchema)]
pub(super) struct OutputArgs {
    job_id: String,
    /// Waits for the job to end first.
    wait: Option<bool>,
    /// The longest wait.
    timeout_ms: Option<u64>,
}

#[async_trait]
impl Tool for JobOutput {
    type Args = OutputArgs;

    fn name(&self) -> &str {
        "job_output"
    }

    fn description(&self) -> String {
        "Gives a job's status and new output. You are told when a job ends, so do not poll.".into()
    }

    fn present(&self, _: &OutputArgs, _: &Path) -> Presentation {
        Presentation::new(ToolKind::Think, self.name())
    }

    async fn run(&self, args: OutputArgs, call: &Call) -> Result<ToolOutput, ToolError> {
        let job = Job::find(call, &args.job_id)?;
        if args.wait == Some(true) {
            let limit =
                args.timeout_ms.unwrap_or(self.0.wait_timeout_ms).min(self.0.max_wait_timeout_ms);
            let waiting = tokio::time::timeout(Duration::from_millis(limit), job.ended());
            call.cancellation()
                .run_until_cancelled(waiting)
                .await
                .ok_or_else(ToolError::aborted)?
                .ok();
        }
        let is_unfinished = args.wait == Some(true) && job.is_running();
        let mut output = job.report();
        output.wait = is_unfinished.then_some(Wait::Unfinished);
        Ok(output)
    }
}

pub(super) struct JobList;

#[async_trait]
impl Tool for JobList {
    type Args = NoConfig;

    fn name(&self) -> &str {
        "job_list"
    }

    fn description(&self) -> String {
        "Lists your background jobs.".into()
    }

    fn present(&self, _: &NoConfig, _: &Path) -> Presentation {
        Presentation::new(ToolKind::Think, self.name())
    }

    async fn run(&self, _: NoConfig, call: &Call) -> Result<ToolOutput, ToolError> {
        let jobs = call.agent().local::<Jobs>().all();
        let lines: Vec<_> =
            jobs.iter().map(|job| format!("{} [{}] {}", job.id, job.status(), job.label)).collect();
        Ok(if lines.is_empty() { "(no jobs)".into() } else { lines.join("\n").into() })
    }
}

pub(super) struct JobKill;

#[derive(Deserialize, JsonSchema)]
pub(super) struct KillArgs {
    job_id: String,
    /// Why, in a few words.
    #[expect(dead_code, reason = "it is for the person who reads the logged call")]
    reason: Option<String>,
}

#[async_trait]
impl Tool for JobKill {
    type Args = KillArgs;

    fn name(&self) -> &str {
        "job_kill"
    }

    fn description(&self) -> String {
        "Ends a job and all that it started, and gives its last output.".into()
    }

    fn present(&self, _: &KillArgs, _: &Path) -> Presentation {
        Presentation::new(ToolKind::Think, self.name())
    }

    async fn run(&self, args: KillArgs, call: &Call) -> Result<ToolOutput, ToolError> {
        let job = Job::find(call, &args.job_id)?;
        job.kill().await;
        Ok(job.report())
    }
}
