//! Adapters for the providers of models.

pub(crate) mod deepseek;
mod dialect;
mod failure;
