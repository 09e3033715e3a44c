//! Typert through its public API.
mod codegen;
mod compat;
mod gateway;
mod http;
mod imports;
mod methods;
mod mistakes;
mod names;
mod plain;
mod properties;
mod refusals;
mod streams;
mod support;
mod types;
