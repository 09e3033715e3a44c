//! The HTTP API face. A call passes `host-webserver`, `connection`, `api-gateway` and
//! `api-remotes`, and reaches a Typert service: `sessions`, `approvals`, `plugins` or a plugin's own.
//!
//! No service holds an agent, which may live on another host: they read the log and send commands.

pub(crate) mod access;
pub(crate) mod approvals;
pub(crate) mod budgets;
pub(crate) mod connection;
pub(crate) mod events;
pub(crate) mod gateway;
pub(crate) mod health;
pub(crate) mod metrics;
pub(crate) mod modules;
pub(crate) mod plugins;
pub(crate) mod remotes;
pub(crate) mod sessions;
