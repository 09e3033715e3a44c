//! Delegation: a tool that hands a task to a child agent and waits for its answer.

mod backend;

use std::num::NonZeroU64;
use std::path::Path;
use std::sync::Arc;

use async_trait::async_trait;
use cordis::{Context, Plugin};
use harness_kernel::agent::{Agent, Options};
use harness_kernel::hosting::commands::Prompt;
use harness_kernel::log::{EndReason, Notice, SessionId, TurnResult};
use harness_kernel::model::{Block, Failure};
use harness_kernel::tool::{Call, Presentation, Tool, ToolError, ToolKind, ToolOutput};
use harness_kernel::{Error, Register};
use schemars::JsonSchema;
use serde::{Deserialize, Serialize};

use self::backend::{Backend, History};
pub(crate) use self::backend::{ForkInProcess, SpawnInProcess};
use super::bash::jobs::running_jobs;
use crate::prompt::Persona;

/// The plugin that offers one delegation tool.
pub(crate) struct ToolSubagent;

#[derive(Debug, Clone, Serialize, Deserialize, JsonSchema)]
#[serde(default, rename_all = "camelCase")]
pub(crate) struct Config {
    /// The backend that starts the children, by its `providerName`.
    provider: String,
    /// The name of the tool.
    tool_name: String,
    /// How many levels of subagents there may be.
    max_depth: u32,
    /// The children's persona, if not the parent's.
    persona: Option<String>,
    /// The children's model, if not the parent's.
    agent_options: ChildModel,
    /// Subagents run in the foreground only, so `true` draws a warning.
    enable_run_in_background: bool,
}

#[derive(Debug, Clone, Default, Serialize, Deserialize, JsonSchema)]
#[serde(default, rename_all = "camelCase")]
struct ChildModel {
    /// The route to the model.
    provider: Option<String>,
    /// The model's id.
    model: Option<String>,
    /// The most tokens in one answer.
    max_tokens: Option<NonZeroU64>,
}

impl Default for Config {
    fn default() -> Self {
        Self {
            provider: "spawn".into(),
            tool_name: "subagent".into(),
            max_depth: 3,
            persona: None,
            agent_options: ChildModel::default(),
            enable_run_in_background: false,
        }
    }
}

impl Plugin for ToolSubagent {
    const NAME: &'static str = "tool-subagent";
    const ABOUT: &'static str = "A tool that hands a task to a subagent and waits for its answer.";
    const IGNORED_KEYS: &'static [&'static str] = &["backgroundMode", "toolFilter"];
    type Config = Config;

    async fn mount(ctx: Context, config: Config) -> anyhow::Result<()> {
        if config.enable_run_in_background {
            tracing::warn!(
                "{}: `enableRunInBackground` has no effect; subagents run in the foreground",
                ctx.describe()
            );
        }
        let (tree, provider) = (ctx.clone(), config.provider.clone());
        ctx.spawn(async move {
            tree.ready().await;
            if let Err(error) = Backend::find(&tree, &provider) {
                tracing::warn!("{}: {error}", tree.describe());
            }
        });
        ctx.add_tool(Delegate(config));
        Ok(())
    }
}

struct Delegate(Config);

#[derive(Deserialize, JsonSchema)]
struct Args {
    /// A few words that name the task, for the user.
    description: String,
    /// The task, with all the background that it needs and what to report.
    prompt: String,
}

#[async_trait]
impl Tool for Delegate {
    type Args = Args;

    fn name(&self) -> &str {
        &self.0.tool_name
    }

    fn description(&self) -> String {
        "Hand a self-contained task to another agent with your tools, and get its final answer. Its steps stay \
         out of your context, and it cannot ask questions or get approvals. Several calls in one answer run at once."
            .into()
    }

    fn overlaps(&self) -> bool {
        true
    }

    fn present(&self, args: &Args, _: &Path) -> Presentation {
        Presentation::new(ToolKind::Think, &args.description)
    }

    async fn run(&self, args: Args, call: &Call) -> Result<ToolOutput, ToolError> {
        if args.prompt.trim().is_empty() {
            return Err(ToolError::invalid_args("`prompt` is empty"));
        }
        let (agents, parent) = (call.agent().agents(), call.agent().id().clone());
        let child = self.start(call.agent()).await?;
        agents.announce(&Notice::SubagentStarted {
            parent: parent.clone(),
            child: child.id().clone(),
        });
        let outcome = work(&child, args.prompt, call).await.unwrap_or_else(|error| {
            let error = Failure::new(Failure::STORAGE, error.to_string());
            TurnResult::empty(EndReason::Error { error })
        });
        let jobs = running_jobs(&child);
        child.close().await;
        let mut result = report(&outcome);
        let (Ok(ToolOutput { text, .. }) | Err(ToolError { message: text, .. })) = &mut result;
        for job in jobs {
            let note = format!("the subagent's job {} was ended with it: {:?}", job.id, job.label);
            tracing::warn!("{note}");
            text.push_str(&format!("\n[{note}]"));
        }
        let provider = self.0.provider.clone();
        agents.announce(&Notice::SubagentFinished {
            parent,
            child: child.id().clone(),
            provider,
            result: outcome,
        });
        result
    }
}

impl Delegate {
    async fn start(&self, parent: &Agent) -> Result<Agent, ToolError> {
        let Config { provider, max_depth, persona, agent_options: model, .. } = &self.0;
        if parent.header().delegation_depth >= *max_depth {
            let message =
                format!("subagents may be only {max_depth} levels deep; do this task yourself");
            return Err(ToolError::new("SUBAGENT_TOO_DEEP", message));
        }
        let backend = Backend::find(parent.context(), provider).map_err(failed)?;
        let options = Options {
            provider: model.provider.clone(),
            model: model.model.clone(),
            max_tokens: model.max_tokens.map(NonZeroU64::get),
            parent: Some(parent.clone()),
            ..Options::default()
        };
        let child = match backend.history {
            History::Empty => parent.agents().create(&SessionId::fresh(), options).await,
            History::Inherited => parent.agents().fork_subagent(&SessionId::fresh(), options).await,
        };
        let child = child.map_err(failed)?;
        if let Some(persona) = persona {
            child.context().contribute(Arc::new(Persona(persona.clone())));
        }
        Ok(child)
    }
}

async fn work(child: &Agent, prompt: String, call: &Call) -> Result<TurnResult, Error> {
    let receipt = child.ask(Prompt::new(vec![Block::text(prompt)])).await?;
    let mut result = std::pin::pin!(child.agents().result(child.id(), receipt));
    if let Some(result) = call.cancellation().run_until_cancelled(&mut result).await {
        return result;
    }
    child.cancel();
    result.await
}

fn report(TurnResult { text, reason, .. }: &TurnResult) -> Result<ToolOutput, ToolError> {
    let cause = match reason {
        EndReason::Completed => return Ok(text.as_str().into()),
        EndReason::Aborted { .. } => return Err(ToolError::aborted()),
        EndReason::Error { error } => error.to_string(),
        other => other.kind().to_owned(),
    };
    let last_words =
        if text.is_empty() { String::new() } else { format!(". Its last words:\n{text}") };
    Err(failed(format!("the subagent did not finish ({cause}){last_words}")))
}

fn failed(cause: impl ToString) -> ToolError {
    ToolError::new("SUBAGENT_FAILED", cause.to_string())
}
