//! What a service promises: a [`Descriptor`] for each method, and the JSON that it takes and gives.
//!
//! schemars reads each type once for requests and once for responses, and ts-rs reads it for
//! responses. Each reading is lowered into one small model, and a type is refused unless the
//! readings agree and serde would do what they say.

mod agreement;
mod declaration;
pub(crate) mod describe;
mod descriptor;
mod from_schemars;
mod from_ts_rs;
pub(crate) mod limit;
mod merge;
mod narrow;
mod overlap;
pub(crate) mod projection;
mod refusal;
mod rules;
pub(crate) mod schema;
pub(crate) mod shape;
#[cfg(any(feature = "http", feature = "openapi"))]
pub(crate) mod status;
mod types;
pub(crate) mod unique;

pub use self::descriptor::{Descriptor, ErrorCase, Parameter, Returns, Source};
pub use self::refusal::ContractError;
