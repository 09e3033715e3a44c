//! Adapters for the providers of models.

pub(crate) mod deepseek;
