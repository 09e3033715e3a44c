//! The plugin tree and its config, through the public API.

mod config;
mod fixture;
mod js;
mod reload;
mod tree;
