//! How generated types are read and written.
//!
//! They are written by serde, and read by [`FromJson`]. serde's derive would misread some: it takes a
//! missing key for `null`, cannot read integer keys under a tag, and settles for the first untagged
//! variant that fits, though that may drop fields which a later one has.

#[doc(hidden)]
pub mod field;
mod impls;
mod limits;
mod macros;
mod reader;

use serde::de::Error;
use serde::{Deserialize, Deserializer};
use serde_json::Value;

pub use self::impls::Constant;
pub use self::limits::Limits;
pub(super) use self::reader::read;
pub use self::reader::{Json, Mismatch};

/// A type of a generated client.
#[doc(hidden)]
pub trait FromJson: Sized + Send + 'static {
    /// Keys that the type does not know are ignored.
    fn from_json(json: Json<'_>) -> Result<Self, Mismatch>;
}

/// Reads a generated type for a user's own serde code.
pub fn deserialize<'de, T: FromJson, D: Deserializer<'de>>(source: D) -> Result<T, D::Error> {
    read(&Value::deserialize(source)?.to_string()).map_err(D::Error::custom)
}
