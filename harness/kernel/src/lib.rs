//! The session log, the agent loop, and the traits that plugins fill. It knows no transport.
//!
//! | Module | Holds |
//! |---|---|
//! | [`log`] | Events, the one fold that says what they amount to, and the trait for a store |
//! | [`model`] | Messages, the trait for an adapter, and the one function that makes a request |
//! | [`tool`] | The trait for a tool, the middleware around a call, permissions and approvals |
//! | [`agent`] | One live session: its inbox, its turns and steps, and the hooks into them |
//! | [`hosting`] | All the sessions of a process: opening, commands, forks, and many hosts |
//!
//! A face opens a session through [`hosting::Agents`], changes it by sending a
//! [`hosting::Command`], and reads what happens from the log. Every request to the model is
//! derived from the log, and nothing acts before it is logged.

pub mod agent;
mod error;
pub mod hosting;
pub mod log;
mod metrics;
pub mod model;
mod register;
pub mod tool;

pub use error::Error;
pub use register::{Register, register};

/// A random id for a message, an approval or the like.
pub fn fresh_id() -> String {
    uuid::Uuid::new_v4().to_string()
}
