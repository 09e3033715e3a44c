//! Recognizes secrets, and keeps them from programs and from the model.

mod detect;
mod dotenv;
mod environment;
mod named;
mod redactor;
mod typed;

use std::path::PathBuf;

pub(crate) use self::detect::scrub;
pub(crate) use self::dotenv::has_dotenv_name;
pub(crate) use self::environment::Environment;
pub(crate) use self::redactor::{REDACTED, Redactor};
pub(crate) use self::typed::is_in_typed_text;

/// A plugin contributes this to keep a variable from all programs, whatever its name and value.
pub(crate) struct SecretVariable(pub(crate) String);

/// A plugin contributes this to hide a file or folder of its own, such as its store of sessions.
pub(crate) struct PrivatePath(pub(crate) PathBuf);
