//! Typert through its public API.
mod codegen;
mod gateway;
mod http;
mod methods;
mod properties;
mod refusals;
mod support;
mod types;
mod mistakes;
