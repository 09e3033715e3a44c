//! The tools that a model can call.

#[macro_use]
pub(crate) mod support;

pub(crate) mod bash;
pub(crate) mod fs;
pub(crate) mod subagent;
pub(crate) mod todo;
