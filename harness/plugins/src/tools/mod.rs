//! The tools that a model can call.

pub(crate) mod ask_user;
pub(crate) mod bash;
pub(crate) mod fs;
pub(crate) mod jobs;
pub(crate) mod names;
pub(crate) mod subagent;
mod support;
pub(crate) mod todo;
pub(crate) mod web;
