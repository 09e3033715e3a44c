//! The plugins that a config can name.

use std::collections::BTreeMap;

use schemars::Schema;
use schemars::generate::SchemaSettings;
use serde_json::Value;

use crate::blueprint::Blueprint;
use crate::config::SecretKeys;
use crate::problem::suggestion;
use crate::{Config, Context, Error, Need, NoConfig, Plugin, Settings};

/// DSH's package names start with this, and load without it.
const DSH_PREFIX: &str = "@deepseek-ai/dsh-";

pub(crate) const GROUP: &str = "cordis:group";
pub(crate) const INCLUDE: &str = "cordis:include";

type Check = fn(&Config) -> Result<(), Error>;
type ConfigError = serde_path_to_error::Error<serde_json::Error>;

/// The plugins that are compiled into a program, by name.
#[derive(Clone, Debug, Default)]
pub struct Catalog {
    plugins: BTreeMap<&'static str, PluginInfo>,
    /// The plugins whose patches merge, each with the keys of its lists that only grow.
    pub(crate) merged: BTreeMap<&'static str, &'static [&'static str]>,
    /// The plugins whose rows may wait for their services for ever.
    pub(crate) optional: Vec<&'static str>,
    pub(crate) settings: Option<&'static Settings>,
    pub(crate) secret_keys: SecretKeys,
    pub(crate) checks: Vec<Check>,
}

impl Catalog {
    /// An empty catalog.
    pub fn new() -> Self {
        Self::default()
    }

    /// Adds a plugin, in place of any other of its name.
    pub fn add<P: Plugin>(&mut self) -> &mut Self {
        self.plugins.insert(P::NAME, PluginInfo::of::<P>());
        self
    }

    /// Holds every plugin added so far to its [`PROVIDES`](Plugin::PROVIDES), even if that is empty.
    /// While a plugin may provide more than it declares, a missing service is found only by mounting.
    pub fn require_declarations(&mut self) -> &mut Self {
        self.plugins.values_mut().for_each(|plugin| plugin.must_declare = true);
        self
    }

    /// Accepts rows of this name and mounts nothing, because their job is done anyway.
    /// A config on such a row draws a warning. A name that ends in `*` stands for all that begin so.
    pub fn accept(&mut self, name: &'static str, why: &'static str) -> &mut Self {
        self.add_nothing(name, why, PluginKind::Accepted)
    }

    /// Like [`accept`](Self::accept), for rows whose job is not done. One warning names them all.
    pub fn absent(&mut self, name: &'static str, about: &'static str) -> &mut Self {
        self.add_nothing(name, about, PluginKind::Absent)
    }

    fn add_nothing(
        &mut self,
        name: &'static str,
        about: &'static str,
        kind: PluginKind,
    ) -> &mut Self {
        self.plugins.insert(name, PluginInfo { name, about, kind, ..PluginInfo::of::<Nothing>() });
        self
    }

    /// Lets a config boot while a row of this plugin waits for its services.
    pub fn optional(&mut self, plugin: &'static str) -> &mut Self {
        self.optional.push(plugin);
        self
    }

    /// Makes a patch to this plugin's `config` change only the keys that it gives, and add to the
    /// lists under the keys `growing`. For plugins where a key that was dropped would do harm.
    pub fn merge_patches(
        &mut self,
        plugin: &'static str,
        growing: &'static [&'static str],
    ) -> &mut Self {
        self.merged.insert(plugin, growing);
        self
    }

    /// Lets a config have a settings file, whose values beat its own and lose to patches and flags.
    pub fn settings(&mut self, settings: &'static Settings) -> &mut Self {
        self.settings = Some(settings);
        self
    }

    /// Keeps the values under a key of this name, in any row, out of dumps and messages. `shown` is
    /// given each value, and returns what may be shown in its place.
    pub fn secret_key(&mut self, key: &'static str, shown: fn(&str) -> String) -> &mut Self {
        self.secret_keys.add(key, shown);
        self
    }

    /// Adds a check across rows, which each config must pass to load.
    pub fn check(&mut self, check: fn(&Config) -> Result<(), Error>) -> &mut Self {
        self.checks.push(check);
        self
    }

    /// The plugin that a row of this name mounts. The error suggests a name that is close.
    pub fn get(&self, name: &str) -> Result<&PluginInfo, Error> {
        let name = short_name(name);
        let begins_so = |plugin: &&PluginInfo| {
            plugin.name.strip_suffix('*').is_some_and(|start| name.starts_with(start))
        };
        self.plugins.get(name).or_else(|| self.iter().find(begins_so)).ok_or_else(|| {
            let hint = suggestion(name, self.plugins.keys().copied().chain([GROUP, INCLUDE]));
            Error::unplaced(format!("unknown plugin {name}{hint}"))
        })
    }

    /// All plugins, sorted by name.
    pub fn iter(&self) -> impl Iterator<Item = &PluginInfo> {
        self.plugins.values()
    }
}

pub(crate) fn short_name(name: &str) -> &str {
    name.strip_prefix(DSH_PREFIX).unwrap_or(name)
}

/// What a [`Catalog`] knows of one plugin.
#[derive(Clone, Debug)]
pub struct PluginInfo {
    /// The name that rows use.
    pub name: &'static str,
    /// What it does, in a sentence.
    pub about: &'static str,
    /// The keys that draw a warning and change nothing.
    pub ignored_keys: &'static [&'static str],
    /// Whether its rows mount anything.
    pub kind: PluginKind,
    pub(crate) must_declare: bool,
    inject: fn() -> Vec<Need>,
    pub(crate) schema: fn() -> Schema,
    pub(crate) configure: fn(&Value) -> Result<Blueprint, ConfigError>,
}

/// What stands behind a name in a [`Catalog`].
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum PluginKind {
    /// A [`Plugin`].
    Real,
    /// See [`Catalog::accept`].
    Accepted,
    /// See [`Catalog::absent`].
    Absent,
}

impl PluginInfo {
    fn of<P: Plugin>() -> Self {
        Self {
            name: P::NAME,
            about: P::ABOUT,
            ignored_keys: P::IGNORED_KEYS,
            kind: PluginKind::Real,
            must_declare: false,
            inject: P::inject,
            schema: || {
                let settings = SchemaSettings::default().with(|it| it.inline_subschemas = true);
                settings.into_generator().into_root_schema_for::<P::Config>()
            },
            configure: |config| serde_path_to_error::deserialize(config).map(Blueprint::of::<P>),
        }
    }

    /// The services that it waits for.
    pub fn needs(&self) -> Vec<Need> {
        (self.inject)()
    }
}

struct Nothing;

impl Plugin for Nothing {
    const NAME: &'static str = "nothing";
    const ABOUT: &'static str = "";
    type Config = NoConfig;

    async fn mount(_: Context, _: NoConfig) -> anyhow::Result<()> {
        Ok(())
    }
}
