//! Small things that several tools need.

use std::path::Path;

use harness_kernel::tool::{Call, schema_of};
use schemars::JsonSchema;
use serde_json::Value;

/// A `NonZero` literal, checked when it is compiled.
macro_rules! positive {
    ($value:expr) => {
        const { std::num::NonZero::new($value).unwrap() }
    };
}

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

/// Keeps disk work off the threads that serve other sessions.
pub(crate) async fn on_disk<T: Send + 'static>(work: impl FnOnce() -> T + Send + 'static) -> T {
    match tokio::task::spawn_blocking(work).await {
        Ok(result) => result,
        Err(error) => std::panic::resume_unwind(error.into_panic()),
    }
}
