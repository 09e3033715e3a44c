//! What only the demo's entry mounts: a scripted model, and the Five faces page.

pub(crate) mod faces;
pub(crate) mod model;
mod over_http;
mod over_stdio;
