//! Setting a provider up, as both `harness login` and the web app do. Nothing here makes a network call.

mod choice;
mod key;

use std::sync::Arc;

use anyhow::Context as _;
use cordis::{Config, Context, Tree};
use harness_kernel::hosting::{AgentLoop, Agents, Settings};
use harness_kernel::model::Route;

pub use self::choice::Choice;
pub use self::key::{InvalidKey, MAX_KEY_BYTES, parse_key};
use crate::Provider;
use crate::credentials::Credentials;

/// The sections of the settings that describe providers, and then the one that picks among them.
pub const MODEL_SECTIONS: &[&str] = &["llm-deepseek", "llm-pi-ai", "agent-default-model"];

/// Mounts the rows of these plugins alone, so that no other row can fail, connect or start a program.
pub async fn mount(config: &Config, plugins: &[&str]) -> Result<Tree, cordis::Error> {
    let tree = Tree::new();
    tree.context().plugin::<AgentLoop>(Settings::default());
    tree.apply(&config.only(plugins)).await?;
    Ok(tree)
}

/// The providers of a config, with their keys.
pub struct Providers {
    ctx: Context,
    /// The presets, whether they are set up or not, and the providers that the config adds.
    pub all: Vec<Arc<Provider>>,
    /// The tree that was mounted for them alone.
    tree: Option<Tree>,
}

/// No provider has the name.
#[derive(Debug, thiserror::Error)]
#[error("{0}")]
pub struct UnknownProvider(String);

impl Providers {
    /// Mounts those of `config`. A program that goes on running must [`close`](Self::close) them.
    pub async fn of(config: &Config) -> Result<Self, cordis::Error> {
        let tree = mount(config, &[MODEL_SECTIONS, &["credentials-local"]].concat()).await?;
        let running = Self::running(&tree.context());
        Ok(Self { tree: Some(tree), ..running })
    }

    /// Those that are mounted in the tree of `ctx`.
    pub fn running(ctx: &Context) -> Self {
        Self { ctx: ctx.clone(), all: crate::providers(ctx), tree: None }
    }

    /// Unmounts what [`of`](Self::of) has mounted.
    pub async fn close(self) {
        if let Some(tree) = self.tree {
            tree.shutdown().await;
        }
    }

    /// What a new session would use.
    pub fn default_route(&self) -> anyhow::Result<Route> {
        Ok(self.ctx.require::<Agents>()?.route_to(None, None)?)
    }

    /// The name of the provider that a new session would use.
    pub fn in_use(&self) -> Option<String> {
        self.default_route().ok().map(|route| route.choice().provider)
    }

    /// The provider of this name.
    pub fn get(&self, name: &str) -> Result<Arc<Provider>, UnknownProvider> {
        self.all.iter().find(|provider| provider.name() == name).cloned().ok_or_else(|| {
            let known = Vec::from_iter(self.all.iter().map(|provider| provider.name()));
            let (hint, known) = (cordis::suggestion(name, known.iter().copied()), known.join(", "));
            // Someone may have typed a key in place of the name.
            let is_word = name.len() <= 20 && !name.contains(|it: char| it.is_ascii_digit());
            let shown = if is_word { format!(" `{name}`") } else { String::new() };
            UnknownProvider(format!("unknown provider{shown}, not one of {known}{hint}"))
        })
    }

    /// The file of keys.
    pub fn credentials(&self) -> anyhow::Result<Arc<Credentials>> {
        Credentials::of(&self.ctx)
            .context("keys need a data folder, and a config with a credentials-local row")
    }
}
