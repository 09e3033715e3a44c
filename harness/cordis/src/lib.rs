//! A tree of plugins, and the cordis.yml that describes it.
#![allow(dead_code)]

mod catalog;
mod context;
mod effects;
mod events;
mod home;
mod mounts;
mod plugin;
mod problem;
mod registry;
mod status;
mod toggle;
mod tree;

pub use catalog::{Catalog, PluginInfo};
pub use context::{Context, Scope, ServiceError};
pub use effects::Effect;
pub use events::{Next, Request};
pub use home::home;
pub use plugin::{Need, NoConfig, Plugin, Service};
pub use problem::{Error, Problem};
pub use status::{RowState, RowStatus};
pub use toggle::Toggle;
pub use tree::Tree;
