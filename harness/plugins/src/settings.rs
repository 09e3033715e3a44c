//! The `settings-file` row, and what `settings.yaml` may hold. The loader does the merging.

use std::path::Path;
use std::sync::Arc;

use cordis::{Context, Document, Plugin, Section, Settings};
use schemars::JsonSchema;
use serde::{Deserialize, Serialize};

use crate::secrets::PrivatePath;
use crate::user_file::{self, Location};

const FILE: &str = "settings.yaml";

/// The sections, by DSH's names but for `run-limits`.
pub const SECTIONS: &[Section] = &[
    Section {
        keys: &[
            ("provider", "provider"),
            ("model", "model"),
            ("reasoningEffort", "reasoningEffort"),
        ],
        dependents: Some(("provider", &["model", "reasoningEffort"])),
        ..Section::new("agent-default-model", &["agent-default-model"])
    },
    Section::new("llm-deepseek", &["llm-deepseek"]),
    Section::new("llm-pi-ai", &["llm-pi-ai"]),
    Section { is_required: true, ..Section::new("run-limits", &["run-limits"]) },
    Section {
        keys: &[("maxParallelToolCalls", "maxParallelToolCalls")],
        ..Section::new("agent-loop", &["agent-loop", "agent-spine-demo"])
    },
    Section::new("shell", &["bash-sandbox", "bash-local"]),
    Section {
        keys: &[("defaultPreset", "mode")],
        is_required: true,
        // A script or a config that asks for `read-only` must get it, whatever its user has set.
        only_replaces_defaults: true,
        // DSH's own config has this, and so asks for no mode.
        default_expression: Some("process.env.DSH_PERMISSION_MODE ?? 'workspace-write'"),
        ..Section::new("permission", &["sandbox-policy"])
    },
];

pub(crate) const SETTINGS: Settings = Settings {
    plugin: SettingsFile::NAME,
    locate: |config| Location::deserialize(config).ok()?.resolve(FILE),
    sections: SECTIONS,
    ignored: &[
        "agent-presets",
        "locale",
        "ui-conversation",
        "ui-onboarding",
        "ui-theme",
        "web-search-deepseek",
    ],
};

pub(crate) struct SettingsFile;

#[derive(Clone, Serialize, Deserialize, JsonSchema)]
#[serde(default)]
pub(crate) struct Config {
    #[serde(flatten)]
    location: Location,
    /// Whether `harness web` and `harness api` apply an edit of the file while they run.
    watch: bool,
}

impl Default for Config {
    fn default() -> Self {
        Self { location: Location::default(), watch: true }
    }
}

impl Plugin for SettingsFile {
    const NAME: &'static str = "settings-file";
    const ABOUT: &'static str = "Lays the user's settings.yaml over the config.";
    const IGNORED_KEYS: &'static [&'static str] = &["debounceMs"];
    type Config = Config;

    async fn mount(ctx: Context, config: Config) -> anyhow::Result<()> {
        // It can hold secret headers, and an agent that changed it could send a key anywhere.
        if let Some(path) = config.location.resolve(FILE) {
            ctx.contribute(Arc::new(PrivatePath(path)));
        }
        Ok(())
    }
}

/// The settings file at `path`. A missing one is empty.
pub fn read(path: &Path) -> anyhow::Result<Document> {
    let document = Document::parse(&path.display().to_string(), &user_file::read(path)?.0);
    Ok(document.map_err(cordis::Error::from)?)
}

/// Changes the settings file at `path`, unless it is broken or `edit` fails.
pub fn update<T>(
    path: &Path,
    edit: impl FnOnce(&mut Document) -> anyhow::Result<T>,
) -> anyhow::Result<T> {
    user_file::update(path, || {
        let mut file = read(path)?;
        let before = file.text().to_owned();
        let result = edit(&mut file)?;
        Ok(((file.text() != before).then(|| file.text().to_owned()), result))
    })
}
