//! Tools: what one provides and gives back, the way of a [`Call`], and who may allow it.

mod approval;
mod arguments;
mod call;
mod permission;
mod presentation;
mod question;
mod schema;

use std::path::Path;
use std::sync::Arc;

use async_trait::async_trait;
use futures_util::future::BoxFuture;
use schemars::JsonSchema;
use serde::de::DeserializeOwned;
use serde::{Deserialize, Serialize};
use serde_json::Value;

pub(crate) use self::approval::Approvals;
pub use self::approval::{ApprovalOutcome, ApprovalRequest, Approve, Approver};
pub use self::call::Call;
pub use self::permission::{PermissionMode, Permissions, UnknownMode};
pub use self::presentation::{Diff, Location, Presentation, ToolKind};
pub use self::question::Questioner;
pub use self::schema::schema_of;
use crate::agent::Agent;
use crate::model::Attachment;

/// Something that the model can call.
#[async_trait]
pub trait Tool: Send + Sync + 'static {
    /// The arguments. Doc comments on the fields are what the model reads. A key that no field
    /// takes is refused; with a `#[serde(flatten)]` field, that needs `deny_unknown_fields`.
    type Args: DeserializeOwned + JsonSchema + Send + 'static;

    /// The name that the model calls it by.
    fn name(&self) -> &str;

    /// Tells the model what it does and when to use it.
    fn description(&self) -> String;

    /// The JSON Schema of the arguments.
    fn parameters(&self) -> Value {
        schema_of::<Self::Args>()
    }

    /// Whether this agent's next request lists it. One that is not listed can still be called, so
    /// `run` should say why it cannot work. Providers cache by prefix, so the answer should seldom
    /// change. It must not block.
    fn is_listed(&self, _agent: &Agent) -> bool {
        true
    }

    /// Whether it may run at the same time as neighbouring calls that say so too.
    fn overlaps(&self) -> bool {
        false
    }

    /// The arguments that are only a comment for a person, and do not change what a call does.
    fn comment_arguments(&self) -> &'static [&'static str] {
        &[]
    }

    /// How to show a call to a person. `cwd` is the session's working folder.
    fn present(&self, _args: &Self::Args, _cwd: &Path) -> Presentation {
        Presentation::new(ToolKind::Other, self.name())
    }

    /// Runs a call, which is already on disk. It is awaited even when the turn is cancelled, so
    /// slow work should watch [`Call::cancellation`].
    async fn run(&self, args: Self::Args, call: &Call) -> Result<ToolOutput, ToolError>;
}

/// A tool as the model sees it.
#[derive(Debug, Clone, PartialEq, Serialize, Deserialize)]
pub struct ToolSpec {
    /// Its name.
    pub name: String,
    /// What it does.
    pub description: String,
    /// The JSON Schema of its arguments.
    pub parameters: Value,
}

/// What a call gives back. Make one from a string.
#[derive(Debug, Clone, Default, PartialEq)]
#[non_exhaustive]
pub struct ToolOutput {
    /// What the model reads.
    pub text: String,
    /// What the model sees after the text. Their bytes must be blobs of the session.
    pub images: Vec<Attachment>,
    /// What a person is shown beside it.
    pub diffs: Vec<Diff>,
    /// Set if the call waited, so that a model that repeats it may not be stuck. It is not logged.
    pub wait: Option<Wait>,
}

/// How a call waited.
#[derive(Debug, Clone, Copy, PartialEq, Eq)]
pub enum Wait {
    /// It let time pass, so the same result does not show that nothing is happening.
    Paused,
    /// What it waited for is known to be still at work.
    Unfinished,
}

impl From<String> for ToolOutput {
    fn from(text: String) -> Self {
        Self { text, ..Self::default() }
    }
}

impl From<&str> for ToolOutput {
    fn from(text: &str) -> Self {
        text.to_owned().into()
    }
}

/// A failed call. The model reads `Error: <message>`, and the turn goes on.
#[derive(Debug, Clone, PartialEq, thiserror::Error)]
#[error("{message}")]
pub struct ToolError {
    /// For a program, such as `FS_NOT_TEXT`.
    pub code: String,
    /// For the model: the cause, and what to do instead.
    pub message: String,
}

impl ToolError {
    /// An error with a code of the tool's own.
    pub fn new(code: impl Into<String>, message: impl Into<String>) -> Self {
        Self { code: code.into(), message: message.into() }
    }

    /// The arguments have the right types but make no sense.
    pub fn invalid_args(message: impl Into<String>) -> Self {
        Self::new("INVALID_ARGS", message)
    }

    /// The turn was cancelled while the call ran.
    pub fn aborted() -> Self {
        Self::new("ABORTED", "the call was cancelled")
    }

    pub(crate) fn panicked() -> Self {
        Self::new("TOOL_PANICKED", "the tool crashed; it may have done part of its work")
    }

    pub(crate) fn never_started() -> Self {
        Self::new("ABORTED_BEFORE_DISPATCH", "the turn was cancelled, so this call did not run")
    }
}

impl Call {
    /// The arguments as the tool will read them, with the model's slips put right, such as
    /// `filePath` for `file_path`. A guard should judge these. `None` if they are not an object.
    pub fn conformed_arguments(&self) -> Option<Value> {
        let tool = self.tool();
        arguments::conformed(
            self.arguments(),
            tool.as_ref().map_or(&Value::Null, |it| &it.spec.parameters),
        )
    }

    fn tool(&self) -> Option<Arc<AnyTool>> {
        let tools = self.agent().context().contributions::<AnyTool>();
        tools.into_iter().rfind(|tool| tool.spec.name == self.name())
    }

    /// The arguments without the tool's [comments](Tool::comment_arguments), for telling whether
    /// two calls do the same. Text that is not JSON comes as a string.
    pub fn essential_arguments(&self) -> Value {
        let text = self.arguments();
        let mut arguments = serde_json::from_str(text).unwrap_or_else(|_| Value::from(text));
        if let Some(tool) = self.tool()
            && let Some(arguments) = arguments.as_object_mut()
        {
            arguments.retain(|key, _| !tool.comment_arguments.contains(&key.as_str()));
        }
        arguments
    }
}

/// A plugin contributes this for a tool that it adds to each agent as that opens, so that its name
/// is known before there is an agent.
pub struct ReservedName(pub &'static str);

/// The names of the tools that are offered or reserved in `ctx`.
pub fn tool_names(ctx: &cordis::Context) -> Vec<String> {
    let offered = ctx.contributions::<AnyTool>().into_iter().map(|tool| tool.spec.name.clone());
    offered.chain(ctx.contributions::<ReservedName>().iter().map(|name| name.0.into())).collect()
}

/// A tool with its argument type erased.
pub(crate) struct AnyTool {
    pub(crate) spec: Arc<ToolSpec>,
    pub(crate) overlaps: bool,
    comment_arguments: &'static [&'static str],
    pub(crate) is_listed: Box<dyn Fn(&Agent) -> bool + Send + Sync>,
    prepare: Box<Prepare>,
}

type Prepare = dyn Fn(&str, &Path) -> Result<Prepared, ToolError> + Send + Sync;
pub(crate) type Run = dyn FnOnce(Call) -> BoxFuture<'static, Result<ToolOutput, ToolError>> + Send;

/// A call whose arguments have been parsed.
pub(crate) struct Prepared {
    pub(crate) presentation: Presentation,
    pub(crate) run: Box<Run>,
}

impl AnyTool {
    pub(crate) fn new<T: Tool>(tool: T) -> Self {
        let spec = Arc::new(ToolSpec {
            name: tool.name().to_owned(),
            description: tool.description(),
            parameters: tool.parameters(),
        });
        let comment_arguments = tool.comment_arguments();
        let (overlaps, tool, offered) = (tool.overlaps(), Arc::new(tool), spec.clone());
        let asked = tool.clone();
        let is_listed = Box::new(move |agent: &Agent| asked.is_listed(agent));
        let prepare = move |arguments: &str, cwd: &Path| {
            let (tool, args) = (tool.clone(), arguments::parse(arguments, &offered.parameters)?);
            Ok(Prepared {
                presentation: tool.present(&args, cwd),
                run: Box::new(move |call| Box::pin(async move { tool.run(args, &call).await })),
            })
        };
        Self { spec, overlaps, comment_arguments, is_listed, prepare: Box::new(prepare) }
    }

    pub(crate) fn prepare(&self, arguments: &str, cwd: &Path) -> Result<Prepared, ToolError> {
        (self.prepare)(arguments, cwd)
    }
}
