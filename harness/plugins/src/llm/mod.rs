//! Adapters for the providers of models.
//!
//! The rows `llm-deepseek` and `llm-pi-ai` turn their configs into profiles. A [`Provider`] serves
//! one profile: it finds the key, has a dialect write and read the bytes, and learns the window.

mod check;
mod deepseek;
mod default_model;
mod dialect;
mod failure;
mod pi_ai;
mod provider;

pub use self::check::has_other_adapter;
pub use self::provider::{ModelEntry, Prices, Provider, providers, url_without_secrets};
pub(crate) use self::provider::{USER_AGENT, client_builder};

pub(crate) fn register(catalog: &mut cordis::Catalog) {
    catalog
        .add::<deepseek::DeepSeek>()
        .add::<pi_ai::PiAi>()
        .add::<default_model::AgentDefaultModel>()
        .check(check::names);
}
