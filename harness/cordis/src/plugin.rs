//! What a plugin and a service declare about themselves.

use std::borrow::Cow;

use schemars::JsonSchema;
use serde::de::DeserializeOwned;
use serde::{Deserialize, Serialize};

use crate::{Child, Context};

/// A part of the program that can be mounted, configured and unmounted.
///
/// The implementing type is only a name; state lives in what [`mount`](Self::mount) registers.
pub trait Plugin: 'static {
    /// The `name` that a config row uses.
    const NAME: &'static str;

    /// One sentence for the list of plugins.
    const ABOUT: &'static str;

    /// Config keys, as dotted paths, that draw a warning where other unknown keys fail the boot.
    /// One `*` in a path stands for one or more keys.
    const IGNORED_KEYS: &'static [&'static str] = &[];

    /// The names of the services that [`mount`](Self::mount) provides, outside any scope. With them a
    /// live edit that would fail is refused before anything is unmounted. A list that has any name
    /// must be exact, or the mount fails.
    const PROVIDES: &'static [&'static str] = &[];

    /// The row's `config`. Its schema decides which keys exist, and documents them.
    type Config: DeserializeOwned + JsonSchema + Clone + Send + Sync + 'static;

    /// The services that the plugin waits for. It restarts whenever one of them is replaced.
    fn inject() -> Vec<Need> {
        Vec::new()
    }

    /// Refuses a config that cannot work, and changes nothing. It runs before each mount, and before
    /// a live edit unmounts anything.
    fn check(_config: &Self::Config) -> anyhow::Result<()> {
        Ok(())
    }

    /// The plugins that are mounted after this one, and go with it. Unlike those of
    /// [`Context::plugin`], they are checked before a live edit.
    fn children(_config: &Self::Config) -> Vec<Child> {
        Vec::new()
    }

    /// Registers the plugin's effects. Plugins mount one at a time, so lasting work belongs in
    /// [`Context::spawn`].
    fn mount(ctx: Context, config: Self::Config)
    -> impl Future<Output = anyhow::Result<()>> + Send;
}

/// A type, often a `dyn Trait`, that one plugin provides and others ask for.
pub trait Service: Send + Sync + 'static {
    /// What messages, and a row's `inject` and `isolate`, call it. Unique within a program.
    const NAME: &'static str;
}

/// A service that must be there before a plugin mounts.
#[derive(Clone, Debug, PartialEq, Eq, Hash)]
pub struct Need(pub(crate) Cow<'static, str>);

impl Need {
    /// Needs the service `S`.
    pub fn of<S: Service + ?Sized>() -> Self {
        Self(Cow::Borrowed(S::NAME))
    }

    /// The name of the service.
    pub fn name(&self) -> &str {
        &self.0
    }
}

/// The config of a plugin that has no keys.
#[derive(Clone, Copy, Debug, Default, Deserialize, Serialize, JsonSchema)]
pub struct NoConfig {}
