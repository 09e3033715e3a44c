//! What a service promises: a descriptor for each method, and the JSON that it takes and gives.
//!
//! schemars reads each type once for requests and once for responses. `lower` turns that into the
//! `model`, `rules` refuses what serde would misread, and `typescript` compares the result with
//! what ts-rs declares. A `Projection` is what passed all three.

pub(crate) mod codes;
pub(crate) mod contract_json;
mod lower;
pub(crate) mod model;
pub(crate) mod pattern;
pub(crate) mod projection;
mod refusal;
mod rules;
pub(crate) mod schema;
pub(crate) mod tool;
mod types;
pub(crate) mod typescript;
pub(crate) mod upload;

pub use self::refusal::ContractError;
