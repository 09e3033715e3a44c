//! What setting a provider up writes in the settings.

use anyhow::Context as _;
use cordis::{Config, Document, Loader};
use serde_json::json;

use crate::Provider;

const DEFAULT: &str = "agent-default-model";
const DEEPSEEK: &str = "deepseek-official";

/// What a person chose for a provider, beside its key.
pub struct Choice {
    /// Whether it becomes the default. If unsaid, it does while the settings choose none.
    pub make_default: Option<bool>,
    /// This model becomes the default, and so does its provider.
    pub model: Option<String>,
    /// Its endpoint, in place of the one that it has.
    pub base_url: Option<String>,
}

impl Choice {
    /// Whether it asks for something that only the settings can hold.
    pub fn changes_settings(&self) -> bool {
        self.make_default == Some(true) || self.model.is_some() || self.base_url.is_some()
    }

    /// Edits `file`, and gives the config that it then makes. `in_use` names the default provider.
    pub fn apply(
        &self,
        file: &mut Document,
        loader: &Loader,
        provider: &Provider,
        in_use: Option<&str>,
    ) -> anyhow::Result<Config> {
        self.edit(file, provider, in_use)?;
        let config = loader.clone().settings_text(file.text()).load();
        config.context("the settings were not changed, since they would not load")
    }

    fn edit(
        &self,
        file: &mut Document,
        provider: &Provider,
        in_use: Option<&str>,
    ) -> anyhow::Result<()> {
        let name = provider.name();
        let profile: &[&str] =
            if name == DEEPSEEK { &["llm-deepseek"] } else { &["llm-pi-ai", "providers", name] };
        if let Some(url) = &self.base_url {
            file.set(&[profile, &["baseURL"]].concat(), Some(json!(url)))?;
        } else if !provider.is_set_up() && !provider.takes_key() && file.get(profile).is_null() {
            // With no key, only a profile shows that this provider is used.
            file.set(profile, Some(json!({})))?;
        }
        let chosen = file.get(&[DEFAULT, "provider"]).as_str();
        // A model with no provider beside it is a choice too.
        let has_choice = file.get(&[DEFAULT]).as_object().is_some_and(|keys| !keys.is_empty());
        if self.make_default.unwrap_or(!has_choice) || self.model.is_some() {
            if chosen.or(in_use) != Some(name) {
                // They were chosen for another provider.
                file.set(&[DEFAULT, "reasoningEffort"], None)?;
                if self.model.is_none() {
                    file.set(&[DEFAULT, "model"], None)?;
                }
            }
            file.set(&[DEFAULT, "provider"], Some(json!(name)))?;
        }
        if let Some(model) = &self.model {
            file.set(&[DEFAULT, "model"], Some(json!(model)))?;
        }
        Ok(())
    }
}
