//! The tools that a model can call.

pub(crate) mod bash;
pub(crate) mod fs;
pub(crate) mod subagent;
mod support;
pub(crate) mod todo;
