//! The HTTP API face. A call passes `host-webserver`, `connection`, `api-gateway` and
//! `api-remotes`, and reaches a Typert service, such as `sessions`, `approvals` or a plugin's own.
//!
//! No service holds an agent, which may live on another host: they read the log and send commands.

pub(crate) mod access;
pub(crate) mod approvals;
pub(crate) mod budgets;
pub(crate) mod changes;
pub(crate) mod connection;
pub(crate) mod events;
pub(crate) mod gateway;
pub(crate) mod health;
pub(crate) mod images;
pub(crate) mod metrics;
pub(crate) mod modules;
pub(crate) mod paths;
pub(crate) mod plugins;
pub(crate) mod providers;
pub(crate) mod questions;
pub(crate) mod remotes;
pub(crate) mod sessions;
pub(crate) mod timeline;
pub(crate) mod trust;
