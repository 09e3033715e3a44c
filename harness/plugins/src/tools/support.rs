//! Small things that several tools need.

use std::path::Path;

use harness_kernel::tool::{Call, schema_of};
use schemars::JsonSchema;
use serde_json::Value;

/// The schema of `T`, without the arguments that this config has no use for.
pub(crate) fn schema_without<T: JsonSchema>(keys: &[&str]) -> Value {
    let mut schema = schema_of::<T>();
    if let Some(properties) = schema["properties"].as_object_mut() {
        properties.retain(|key, _| !keys.contains(&key.as_str()));
    }
    schema
}

/// The session's working folder or, if its log names none, the row's.
pub(crate) fn working_folder<'a>(call: &'a Call, of_row: Option<&'a Path>) -> &'a Path {
    call.agent().header().cwd.as_deref().or(of_row).unwrap_or(call.cwd())
}
