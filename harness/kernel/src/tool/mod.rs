//! What a tool provides, and what it gives back.

mod arguments;

use std::path::Path;
use std::sync::Arc;

use async_trait::async_trait;
use futures_util::future::BoxFuture;
use schemars::JsonSchema;
use schemars::generate::SchemaSettings;
use serde::de::DeserializeOwned;
use serde::{Deserialize, Serialize};
use serde_json::{Value, json};

use crate::{Call, Diff, Presentation, ToolKind};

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

    /// Whether it may run at the same time as neighbouring calls that say so too.
    fn overlaps(&self) -> bool {
        false
    }

    /// How to show a call to a person. `cwd` is the session's working folder.
    fn present(&self, _args: &Self::Args, _cwd: &Path) -> Presentation {
        Presentation::new(ToolKind::Other, self.name())
    }

    /// Runs a call, which is already on disk. It is awaited even when the turn is cancelled, so
    /// slow work should watch [`Call::cancellation`].
    async fn run(&self, args: Self::Args, call: &Call) -> Result<ToolOutput, ToolError>;
}

/// The schema of `T` as models like it: inline, with no title, formats or `null` types.
pub fn schema_of<T: JsonSchema>() -> Value {
    let settings = SchemaSettings::draft07().with(|settings| {
        settings.inline_subschemas = true;
        settings.meta_schema = None;
    });
    let settings = settings.with_transform(schemars::transform::RecursiveTransform(simplify));
    let mut schema = settings.into_generator().into_root_schema_for::<T>();
    schema.remove("title");
    schema.remove("description");
    schema.ensure_object().entry("properties").or_insert_with(|| json!({}));
    schema.to_value()
}

fn simplify(schema: &mut schemars::Schema) {
    let Some(object) = schema.as_object_mut() else { return };
    object.retain(|key, value| key != "format" && !(key == "default" && value.is_null()));
    if let Some(Value::Array(options)) = object.get_mut("anyOf")
        && let [Value::Object(only), null] = &options[..]
        && null["type"] == "null"
    {
        for (key, value) in only.clone() {
            object.entry(key).or_insert(value);
        }
        object.remove("anyOf");
    }
    if let Some(Value::Array(options)) = object.get("oneOf")
        && let Some(names) = options
            .iter()
            .map(|option| option.get("const").filter(|name| name.is_string()).cloned())
            .collect::<Option<Vec<_>>>()
    {
        object.remove("oneOf");
        object.extend([("type".into(), "string".into()), ("enum".into(), names.into())]);
    }
    if let Some(Value::Array(values)) = object.get_mut("enum") {
        values.retain(|value| !value.is_null());
    }
    if let Some(types) = object.get_mut("type")
        && let Some([only, null]) = types.as_array().map(Vec::as_slice)
        && null == "null"
    {
        *types = only.clone();
    }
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
    /// What a person is shown beside it.
    pub diffs: Vec<Diff>,
}

impl From<String> for ToolOutput {
    fn from(text: String) -> Self {
        Self { text, diffs: Vec::new() }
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

    pub(crate) fn never_started() -> Self {
        Self::new("ABORTED_BEFORE_DISPATCH", "the turn was cancelled, so this call did not run")
    }
}

/// A tool with its argument type erased.
pub(crate) struct AnyTool {
    pub(crate) spec: Arc<ToolSpec>,
    pub(crate) overlaps: bool,
    prepare: Box<Prepare>,
}

type Prepare = dyn Fn(&str, &Path) -> Result<Prepared, ToolError> + Send + Sync;
type Run = dyn FnOnce(Call) -> BoxFuture<'static, Result<ToolOutput, ToolError>> + Send;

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
        let (overlaps, tool, offered) = (tool.overlaps(), Arc::new(tool), spec.clone());
        let prepare = move |arguments: &str, cwd: &Path| {
            let (tool, args) = (tool.clone(), arguments::parse(arguments, &offered.parameters)?);
            Ok(Prepared {
                presentation: tool.present(&args, cwd),
                run: Box::new(move |call| Box::pin(async move { tool.run(args, &call).await })),
            })
        };
        Self { spec, overlaps, prepare: Box::new(prepare) }
    }

    pub(crate) fn prepare(&self, arguments: &str, cwd: &Path) -> Result<Prepared, ToolError> {
        (self.prepare)(arguments, cwd)
    }
}

#[cfg(test)]
mod tests {
    use super::*;
    use crate::PermissionMode;

    #[derive(Debug, PartialEq, Deserialize, JsonSchema)]
    struct Args {
        /// How many.
        count: Option<u32>,
        /// Which mode.
        mode: Option<PermissionMode>,
    }

    #[test]
    fn schemas_are_plain() {
        let properties = json!({
            "count": { "type": "integer", "minimum": 0, "description": "How many." },
            "mode": { "type": "string", "enum": PermissionMode::ALL, "description": "Which mode." },
        });
        assert_eq!(schema_of::<Args>(), json!({ "type": "object", "properties": properties }));
    }
}
