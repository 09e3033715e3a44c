//! One call of a tool, and the middleware around it.

use std::panic::AssertUnwindSafe;
use std::path::Path;
use std::sync::Arc;

use cordis::Request;
use futures_util::FutureExt;
use tokio_util::sync::CancellationToken;

use super::{Presentation, Run, ToolError, ToolKind, ToolOutput};
use crate::agent::{Agent, ToolFinished};
use crate::log::Body;
use crate::log::data::ToolCalled;

/// A bound for any tool's text; the built-in tools stay far below it.
const MAX_RESULT_BYTES: usize = 1 << 20;

/// One call of a tool, which is already on disk. Clones are cheap.
///
/// On its way to the tool it passes the middleware of [`cordis::Context::wrap_at`], which may
/// refuse it or change its result. That also sees calls of unknown tools, and calls with bad
/// arguments. The built-in middleware has these orders, and a lower one is further out:
///
/// | Order | Middleware |
/// |---|---|
/// | 100 | The guard against loops, which counts every call and result |
/// | 200 | The check that the working folder is still there |
/// | 250 | Plan mode, which refuses what could change something |
/// | 400 | The user's hooks |
/// | 900 | Checkpoints, which record what the call changes in the workspace |
#[derive(Clone)]
pub struct Call {
    agent: Agent,
    logged: Arc<ToolCalled>,
    seq: u64,
    presentation: Arc<Presentation>,
    cancellation: CancellationToken,
}

impl Request for Call {
    type Output = Result<ToolOutput, ToolError>;
}

impl Call {
    /// Logs the call's `tool/call`.
    pub(crate) fn log(agent: &Agent, call: ToolCalled, cancellation: CancellationToken) -> Self {
        let fallback = || Presentation::new(ToolKind::Other, &call.name);
        Self {
            seq: agent.append(Body::ToolCall(call.clone())),
            presentation: Arc::new(call.presentation.as_deref().cloned().unwrap_or_else(fallback)),
            agent: agent.clone(),
            logged: Arc::new(call),
            cancellation,
        }
    }

    /// The agent that calls.
    pub fn agent(&self) -> &Agent {
        &self.agent
    }

    /// The model's id for the call.
    pub fn id(&self) -> &str {
        &self.logged.call_id
    }

    /// The name of the tool.
    pub fn name(&self) -> &str {
        &self.logged.name
    }

    /// The arguments, as the model wrote them.
    pub fn arguments(&self) -> &str {
        &self.logged.arguments
    }

    /// Whether its tool exists and its arguments fit. If not, it fails without running.
    pub fn is_valid(&self) -> bool {
        self.logged.presentation.is_some()
    }

    /// The `seq` of its `tool/call`, which orders calls that run side by side.
    pub fn seq(&self) -> u64 {
        self.seq
    }

    /// What it does, and to which files.
    pub fn presentation(&self) -> &Presentation {
        &self.presentation
    }

    /// The folder that relative paths start from.
    pub fn cwd(&self) -> &Path {
        self.agent.cwd()
    }

    /// Fires when the turn is cancelled.
    pub fn cancellation(&self) -> &CancellationToken {
        &self.cancellation
    }

    /// Starts it on its way through the middleware, on a task of its own.
    pub(crate) fn start(
        self,
        tool: Result<Box<Run>, ToolError>,
    ) -> impl Future<Output = Result<ToolOutput, ToolError>> {
        let ctx = self.agent.context().clone();
        let run = |call: Self| async move { call.run(tool?).await };
        let task = tokio::spawn(async move { ctx.call(self, run).await });
        async { bounded(task.await.unwrap_or_else(|_| Err(ToolError::panicked()))) }
    }

    async fn run(self, tool: Box<Run>) -> Result<ToolOutput, ToolError> {
        let result = AssertUnwindSafe(tool(self.clone())).catch_unwind().await;
        let result = result.unwrap_or_else(|_| Err(ToolError::panicked()));
        self.agent.context().emit(&ToolFinished {
            agent: self.agent.clone(),
            name: self.name().to_owned(),
            presentation: self.presentation().clone(),
            is_error: result.is_err(),
        });
        result
    }
}

fn bounded(mut result: Result<ToolOutput, ToolError>) -> Result<ToolOutput, ToolError> {
    let (Ok(ToolOutput { text, .. }) | Err(ToolError { message: text, .. })) = &mut result;
    if text.len() > MAX_RESULT_BYTES {
        let kept = &text[..text.floor_char_boundary(MAX_RESULT_BYTES)];
        *text = format!("{kept}\n[cut after {} of {} bytes]", kept.len(), text.len());
    }
    result
}
