//! From `cordis.yml` to a checked [`Config`].
//!
//! `source` finds files and `yaml` reads them; `rows` opens groups and includes, `patch` and
//! `setting` change the rows, and `plan` checks them against the catalog, with `js` for their
//! expressions.

mod dump;
mod js;
mod merge;
mod node;
mod patch;
mod plan;
mod rows;
mod setting;
mod source;
mod yaml;

use std::collections::BTreeMap;
use std::fmt;
use std::path::PathBuf;

use serde_json::{Value, json};

use self::js::Environment;
use self::node::Node;
pub(crate) use self::plan::{Action, Identity, Planned};
use self::plan::{Planner, Surroundings};
use self::rows::{Composer, Row};
use self::setting::{Change, Setting};
use self::source::{Origin, Sources};
use crate::problem::Place;
use crate::{Catalog, Error, Problem};

/// Where a config comes from. Each [`load`](Self::load) reads the files afresh.
#[derive(Clone, Debug)]
pub struct Loader {
    catalog: Catalog,
    entry: PathBuf,
    builtins: BTreeMap<&'static str, &'static str>,
    patches: Vec<PathBuf>,
    ensured: Vec<(Place, String)>,
    settings: Vec<Setting>,
    environment: Environment,
}

impl Loader {
    /// Loads the file `entry`, whose rows name the plugins of `catalog`.
    pub fn new(catalog: Catalog, entry: impl Into<PathBuf>) -> Self {
        Self {
            catalog,
            entry: entry.into(),
            builtins: BTreeMap::new(),
            patches: Vec::new(),
            ensured: Vec::new(),
            settings: Vec::new(),
            environment: Environment::default(),
        }
    }

    /// Adds a compiled-in file, whose path is `builtin:NAME`.
    pub fn builtin(&mut self, name: &'static str, text: &'static str) -> &mut Self {
        self.builtins.insert(name, text);
        self
    }

    /// Adds a file of patches, which apply after those added before.
    pub fn patch(&mut self, file: impl Into<PathBuf>) -> &mut Self {
        self.patches.push(file.into());
        self
    }

    /// Appends a row of this plugin to a config that has none, enabled or not. Patches can reach
    /// it by the plugin's name. Messages blame `origin`.
    pub fn ensure(&mut self, origin: &str, plugin: &str) -> &mut Self {
        self.ensured.push((Place::whole(origin), plugin.to_owned()));
        self
    }

    /// Sets one config key on every row of a plugin, after all patches. Messages blame `origin`,
    /// such as a flag. Loading fails if no enabled row takes the key.
    pub fn set(&mut self, origin: &str, plugin: &str, key: &str, value: Value) -> &mut Self {
        self.settings.push(Setting::new(origin, plugin, key, Change::Set(value)));
        self
    }

    /// Like [`set`](Self::set), but adds `values` to the list that the config has for the key.
    /// With no values it does nothing.
    pub fn append(
        &mut self,
        origin: &str,
        plugin: &str,
        key: &str,
        values: impl IntoIterator<Item = impl Into<Value>>,
    ) -> &mut Self {
        let values: Vec<Value> = values.into_iter().map(Into::into).collect();
        if !values.is_empty() {
            self.settings.push(Setting::new(origin, plugin, key, Change::Append(values)));
        }
        self
    }

    /// Lets expressions read the fields of `object` as `ctx.NAME.FIELD`.
    pub fn expose(&mut self, name: &str, object: Value) -> &mut Self {
        self.environment.context.insert(name.to_owned(), object);
        self
    }

    /// Reads, composes and checks the config. It mounts nothing.
    pub fn load(&self) -> Result<Config, Error> {
        let mut composer = Composer::new(&self.catalog, Sources::new(&self.builtins));
        let mut rows = self.compose(&mut composer)?;
        for setting in &self.settings {
            setting.apply(&mut rows)?;
        }
        let (catalog, environment) = (&self.catalog, &self.environment);
        let mut planner =
            Planner { catalog, environment, problems: Vec::new(), warnings: Vec::new() };
        let planned = planner.plan(&rows, &Surroundings::default());
        Error::unless_empty(planner.problems)?;
        let config = Config {
            planned,
            composed: rows::to_node(&rows, &Place::whole("")),
            files: composer.sources.files,
            warnings: planner.warnings,
        };
        let unused = self.settings.iter().filter(|setting| !config.mounts(&setting.plugin));
        Error::unless_empty(unused.map(Setting::unused).collect())?;
        Ok(config)
    }

    fn compose(&self, composer: &mut Composer) -> Result<Vec<Row>, Problem> {
        let mut rows = Vec::new();
        let (list, origin) = composer.sources.read(&self.entry, &Origin::default(), None)?;
        composer.append(&mut rows, &list, &origin)?;
        for (place, plugin) in &self.ensured {
            if !rows::names(&rows, plugin) {
                let row = Node::from_json(place, json!([{ "name": plugin }]));
                composer.append(&mut rows, &row, &origin)?;
            }
        }
        for file in &self.patches {
            let (patches, origin) = composer.sources.read(file, &Origin::default(), None)?;
            composer.patch(&mut rows, &patches, &origin)?;
        }
        rows::check_ids(&rows)?;
        Ok(rows)
    }
}

/// A checked config, ready for [`Tree::apply`](crate::Tree::apply).
#[derive(Clone)]
pub struct Config {
    pub(crate) planned: Vec<Planned>,
    composed: Node,
    files: Vec<PathBuf>,
    warnings: Vec<Problem>,
}

impl Config {
    /// The files on disk that it was read from, as absolute paths.
    pub fn files(&self) -> &[PathBuf] {
        &self.files
    }

    /// The keys that have no effect.
    pub fn warnings(&self) -> &[Problem] {
        &self.warnings
    }

    /// Whether an enabled row names this plugin.
    pub fn mounts(&self, plugin: &str) -> bool {
        Planned::mounts(&self.planned).iter().any(|(_, blueprint)| blueprint.name == plugin)
    }

    /// The rows as one file, with includes and patches worked in. Expressions stay as written, so
    /// it holds nothing from the environment.
    pub fn to_yaml(&self) -> String {
        dump::to_yaml(&self.composed)
    }
}

impl fmt::Debug for Config {
    fn fmt(&self, f: &mut fmt::Formatter) -> fmt::Result {
        f.debug_struct("Config").field("files", &self.files).finish_non_exhaustive()
    }
}
