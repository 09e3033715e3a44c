//! The web face: the HTTP API, and the app that calls it.

mod file;
pub(crate) mod frontend;
pub(crate) mod modules;
