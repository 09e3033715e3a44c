//! The commands that set the harness up, and say how it is set up.

pub(crate) mod doctor;
mod key_input;
pub(crate) mod login;
pub(crate) mod models;

use std::sync::Arc;

use anyhow::Context as _;
use cordis::{Config, Context, Tree};
use harness_kernel::hosting::{AgentLoop, Agents, Settings};
use harness_kernel::model::Route;
use harness_plugins::Provider;
use harness_plugins::credentials::Credentials;

use crate::report::Fatal;

/// The sections of the settings that describe providers, and then the one that picks among them.
const MODEL_SECTIONS: &[&str] = &["llm-deepseek", "llm-pi-ai", "agent-default-model"];

/// Mounts the rows of these plugins alone, so that no other row can fail, connect or start a program.
async fn mount(config: &Config, plugins: &[&str]) -> Result<Tree, cordis::Error> {
    let tree = Tree::new();
    tree.context().plugin::<AgentLoop>(Settings::default());
    tree.apply(&config.only(plugins)).await?;
    Ok(tree)
}

/// The providers of a config, with their keys. Mounting them makes no network call.
struct Providers {
    ctx: Context,
    all: Vec<Arc<Provider>>,
}

impl Providers {
    async fn of(config: &Config) -> Result<Self, cordis::Error> {
        let ctx =
            mount(config, &[MODEL_SECTIONS, &["credentials-local"]].concat()).await?.context();
        Ok(Self { all: harness_plugins::providers(&ctx), ctx })
    }

    /// What a new session would use.
    fn default_route(&self) -> anyhow::Result<Route> {
        Ok(self.ctx.require::<Agents>()?.route_to(None, None)?)
    }

    /// The provider of this name, or else the default one.
    fn get(&self, name: Option<&str>) -> Result<Arc<Provider>, Fatal> {
        let name = match name {
            Some(name) => name.to_owned(),
            None => self.default_route()?.choice().provider,
        };
        self.all.iter().find(|provider| provider.name() == name).cloned().ok_or_else(|| {
            let known = Vec::from_iter(self.all.iter().map(|provider| provider.name()));
            let hint = cordis::suggestion(&name, known.iter().copied());
            // Someone may have typed a key in place of the name.
            let is_word = name.len() <= 20 && !name.contains(|it: char| it.is_ascii_digit());
            let shown = if is_word { format!(" `{name}`") } else { String::new() };
            Fatal::usage(format!("unknown provider{shown}, not one of {}{hint}", known.join(", ")))
        })
    }

    fn credentials(&self) -> anyhow::Result<Arc<Credentials>> {
        Credentials::of(&self.ctx)
            .context("keys need a data folder, and a config with a credentials-local row")
    }
}

/// The one command that makes a provider usable.
fn login_command(provider: &Provider) -> String {
    let flags = if provider.endpoint().is_none() { " --base-url URL --model ID" } else { "" };
    format!("harness login {}{flags}", provider.name())
}
