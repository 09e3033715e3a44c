//! Reads the files of hooks and servers, and picks out of each what has an effect.

use std::cell::LazyCell;
use std::collections::{BTreeMap, BTreeSet};
use std::io::{self, ErrorKind, Read};
use std::path::{Path, PathBuf};

use serde_json::Value;

use super::folder::Folder;
use super::item::{Item, Kind, hash};
use super::scripts::{self, Found};
use super::shipped;
use crate::project::{Origin, Project, Text, line_at, user_folder};

/// From the project's root.
pub(super) const GATED: [&str; 7] = [
    ".claude/hooks.json",
    ".claude/settings.json",
    ".claude/settings.local.json",
    ".dsh/hooks.json",
    ".codex/hooks.json",
    ".codex/config.toml",
    MCP_FILE,
];
const MCP_FILE: &str = ".mcp.json";
/// The user's own files of hooks, beside `hooks.json` in the data folder.
const IN_HOME: [(&str, &str); 3] =
    [(".claude", "settings.json"), (".codex", "hooks.json"), (".codex", "config.toml")];

/// The keys of a file of settings that have an effect here.
const APPLIED_KEYS: [&str; 3] = ["hooks", "disableAllHooks", "mcp_servers"];
/// Those that have none, though a user may rely on them.
const UNAPPLIED_KEYS: [&str; 3] = ["/permissions/deny", "/permissions/ask", "/env"];
/// Nobody would read more, so a line could hide in it.
const MAX_APPLIED_BYTES: usize = 128 << 10;
/// How much of all scripts together is read, since they are checked before each hook.
const MAX_SCRIPTS_BYTES: u64 = 8 << 20;

/// What a project's files hold.
#[derive(Debug, Clone, Default)]
pub(super) struct Files {
    pub(super) items: Vec<Item>,
    /// Programs in the user's commands, such as `npx`, each with a file that it would load. Any
    /// trust in the project covers them, whatever those files hold.
    pub(super) launchers: BTreeMap<String, PathBuf>,
    pub(super) warnings: Vec<String>,
    /// The text of `.mcp.json`, if the project is the home folder.
    pub(super) own_servers: Option<String>,
}

impl Files {
    /// `named` are the files that a config names, in the project or not. `commands` are the user's.
    pub(super) fn read(folder: &Folder, named: &[PathBuf], commands: &[String]) -> Self {
        let (mut files, project) = (Self::default(), LazyCell::new(|| Project::at(&folder.root)));
        if folder.is_home() {
            files.own_servers = project.read(Origin::User, &folder.root.join(MCP_FILE)).ok();
            return files;
        }
        let in_home = IN_HOME.iter().filter_map(|(name, file)| Some(user_folder(name)?.join(file)));
        let usual = in_home.chain(cordis::home().map(|data| data.join("hooks.json")));
        let mut gated = BTreeSet::from(GATED.map(|name| folder.root.join(name)));
        let mut users = Vec::new();
        let others = BTreeSet::from_iter(usual.chain(named.iter().cloned()));
        for path in others.into_iter().filter(|path| path.exists()) {
            match gated_path(folder, &path) {
                Some(path) => _ = gated.insert(path),
                None => users.push(path),
            }
        }
        // What is wrong with a user's file is for the plugin that uses it to say.
        let users = users.iter().filter_map(|path| {
            let text = project.read(Origin::User, path).ok()?;
            Some(applied(path, parse(path, &text).ok()?))
        });
        let Found { mut scripts, launchers } =
            scripts::of_user(folder, &Vec::from_iter(users), commands);
        files.launchers = launchers;
        gated.retain(|path| !is_missing(path));
        for path in &gated {
            match files.read_gated(folder, &project, path) {
                Ok(found) => scripts.extend(found),
                Err(problem) => files.warnings.push(format!("{problem}; the file is skipped")),
            }
        }
        files.items.extend(shipped::items(folder));
        let mut bytes_left = MAX_SCRIPTS_BYTES;
        files.items.extend(scripts.iter().map(|path| Item::script(folder, path, &mut bytes_left)));
        files
    }

    /// Returns the scripts that the file names.
    fn read_gated(
        &mut self,
        folder: &Folder,
        project: &Project,
        path: &Path,
    ) -> Result<BTreeSet<PathBuf>, String> {
        let shown = path.display();
        let bytes = read_bytes(project, path).map_err(|it| format!("{shown}: {it}"))?;
        let text = Text::decode(&bytes).text;
        let value = parse(path, &text).map_err(|(line, it)| format!("{shown}:{line}: {it}"))?;
        if !value.is_object() && !value.is_null() {
            return Err(format!("{shown}:1: it must hold an object"));
        }
        let unapplied = UNAPPLIED_KEYS.iter().filter(|key| value.pointer(key).is_some_and(is_set));
        let unapplied = Vec::from_iter(unapplied.map(|key| key[1..].replace('/', ".")));
        if !unapplied.is_empty() {
            self.warnings.push(format!(
                "{shown}: the harness does not apply `{}`; `harness sandbox` shows its own rules",
                unapplied.join("`, `")
            ));
        }
        let runs = applied(path, value);
        if runs.to_string().len() > MAX_APPLIED_BYTES {
            let limit = MAX_APPLIED_BYTES >> 10;
            return Err(format!("{shown}: it has more than {limit} KiB of hooks or servers"));
        }
        // A plugin's `hooks/hooks.json` names its scripts from the folder above.
        let above = path.ancestors().skip(1).take(2).filter(|it| folder.holds(it));
        let scripts = scripts::in_project_file(folder, &runs, &Vec::from_iter(above));
        let scripts =
            scripts.ok_or_else(|| format!("{shown}: its commands name too many paths"))?;
        if is_set(&runs) {
            let kind = Kind::Settings { runs, text };
            self.items.push(Item { name: folder.name(path), hash: hash(bytes), kind });
        }
        Ok(scripts)
    }
}

/// The path by which a review knows a file that a config names, if it is the project's.
pub(super) fn gated_path(folder: &Folder, path: &Path) -> Option<PathBuf> {
    let path = folder.root.join(path);
    let is_fixed = !folder.is_home() && GATED.iter().any(|name| folder.root.join(name) == path);
    if is_fixed { Some(path) } else { folder.own_path(&path) }
}

/// A file that cannot be looked at is not missing.
pub(super) fn is_missing(path: &Path) -> bool {
    path.metadata()
        .is_err_and(|it| matches!(it.kind(), ErrorKind::NotFound | ErrorKind::NotADirectory))
}

fn read_bytes(project: &Project, path: &Path) -> io::Result<Vec<u8>> {
    let (file, metadata) = project.open_with_metadata(Origin::Project, path)?;
    Text::check_size(metadata.len())?;
    let mut bytes = Vec::new();
    file.take(metadata.len()).read_to_end(&mut bytes)?;
    Ok(bytes)
}

/// An error comes with its line, and quotes nothing, since the line may hold a secret.
fn parse(path: &Path, text: &str) -> Result<Value, (usize, String)> {
    if text.trim().is_empty() {
        return Ok(Value::Null);
    }
    if is_toml(path) {
        return toml::from_str(text).map_err(|error| {
            (line_at(text, error.span().map_or(0, |span| span.start)), error.message().to_owned())
        });
    }
    serde_json::from_str(text).map_err(|error| (error.line(), error.to_string()))
}

/// The part of a file that has an effect here.
fn applied(path: &Path, mut value: Value) -> Value {
    if let Value::Object(fields) = &mut value
        && !path.ends_with(MCP_FILE)
    {
        // DSH also takes events, such as `Stop`, with no `hooks` around them.
        let is_event = |key: &str| key.starts_with(char::is_uppercase);
        fields.retain(|key, _| APPLIED_KEYS.contains(&key.as_str()) || is_event(key));
    }
    value
}

fn is_toml(path: &Path) -> bool {
    path.extension().is_some_and(|it| it == "toml")
}

fn is_set(value: &Value) -> bool {
    match value {
        Value::Null | Value::Bool(false) => false,
        Value::Array(items) => items.iter().any(is_set),
        Value::Object(fields) => fields.values().any(is_set),
        _ => true,
    }
}
