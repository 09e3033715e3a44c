//! `AGENTS.md` and its kin: the project's instructions, told to the model as they are now.
//!
//! Each message records which files it told of, so the history itself says what the model knows.
//! A file is told again when it changes, or when compaction has removed its message.

mod files;

use std::collections::{BTreeMap, BTreeSet};
use std::num::NonZeroUsize;
use std::path::{Path, PathBuf};

use cordis::{Context, Next, Plugin};
use harness_kernel::agent::{Agent, Remind, ToolFinished};
use harness_kernel::log::Entry;
use harness_kernel::model::{Message, Source};
use harness_kernel::tool::ToolKind;
use parking_lot::Mutex;
use schemars::JsonSchema;
use serde::{Deserialize, Serialize};
use serde_json::json;

use self::files::Instructions;
use crate::sandbox::Policy;

const KIND: &str = "agent-instructions";

pub(crate) struct AgentInstructions;

#[derive(Debug, Clone, Serialize, Deserialize, JsonSchema)]
#[serde(default, rename_all = "camelCase")]
pub(crate) struct Config {
    /// The most bytes of instructions in one message.
    max_bytes: NonZeroUsize,
}

impl Default for Config {
    fn default() -> Self {
        Self { max_bytes: positive!(65_536) }
    }
}

/// The folders in which an agent has read or changed a file.
#[derive(Default)]
struct Visited(Mutex<BTreeSet<PathBuf>>);

/// What a message told of one file.
#[derive(Serialize, Deserialize)]
struct Change {
    path: PathBuf,
    /// Absent if the file is gone.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    fingerprint: Option<String>,
}

impl Plugin for AgentInstructions {
    const NAME: &'static str = KIND;
    const ABOUT: &'static str =
        "Gives the model the AGENTS.md and CLAUDE.md files that apply to its work.";
    type Config = Config;

    async fn mount(ctx: Context, config: Config) -> anyhow::Result<()> {
        ctx.on(|call: &ToolFinished| {
            if !call.is_error && matches!(call.presentation.kind, ToolKind::Read | ToolKind::Edit) {
                let folders =
                    call.presentation.locations.iter().filter_map(|file| file.path.parent());
                call.agent.local::<Visited>().0.lock().extend(folders.map(Path::to_owned));
            }
        });
        let home = cordis::home();
        ctx.wrap(move |request: Remind, next: Next<Remind>| {
            let news = news(request.agent.clone(), home.clone(), config.max_bytes.get());
            async move { news.await.into_iter().chain(next.run(request).await).collect() }
        });
        Ok(())
    }
}

/// A message with all that differs from what the history holds.
async fn news(agent: Agent, home: Option<PathBuf>, max_bytes: usize) -> Option<Message> {
    let mut told = agent.with_history(told_in);
    let mut visited = agent.local::<Visited>().0.lock().clone();
    visited.extend(told.keys().filter_map(|file| file.parent().map(Path::to_owned)));
    let found = tokio::task::spawn_blocking(move || {
        let policy = agent.context().get::<Policy>();
        let guard = || policy.map(|policy| policy.for_instructions(&agent)).unwrap_or_default();
        files::find(home, agent.cwd(), &visited, guard)
    });
    let mut files = found.await.ok()?;
    files.retain(|file| told.remove(&file.path) != Some(file.fingerprint()));
    let gone: Vec<_> = told.into_keys().collect();
    if files.is_empty() && gone.is_empty() {
        return None;
    }
    for Instructions { path, flaw, .. } in &files {
        flaw.iter().for_each(|flaw| tracing::warn!("{}: {flaw}", path.display()));
    }
    let mut message = Message::reminder(KIND, &render(&files, &gone, max_bytes));
    let present = files
        .iter()
        .map(|file| Change { path: file.path.clone(), fingerprint: Some(file.fingerprint()) });
    let changes: Vec<_> =
        present.chain(gone.into_iter().map(|path| Change { path, fingerprint: None })).collect();
    message.source = Source::Other(json!({ "kind": KIND, "files": changes }));
    Some(message)
}

fn told_in(history: &[Entry]) -> BTreeMap<PathBuf, String> {
    let mut told = BTreeMap::new();
    for entry in history {
        let Source::Other(source) = &entry.message.source else { continue };
        let changes =
            Vec::<Change>::deserialize(&source["files"]).ok().filter(|_| source["kind"] == KIND);
        for Change { path, fingerprint } in changes.into_iter().flatten() {
            match fingerprint {
                Some(fingerprint) => told.insert(path, fingerprint),
                None => told.remove(&path),
            };
        }
    }
    told
}

/// `files` come broadest first, and that is the order in which they are left out.
fn render(files: &[Instructions], gone: &[PathBuf], max_bytes: usize) -> String {
    let mut parts = vec![
        "Follow these instructions from the workspace. Each file applies to its folder and those below, a deeper \
         file outranks a broader one, and the user outranks them all. A file that you have seen before has changed."
            .to_owned(),
    ];
    parts.extend(
        gone.iter()
            .map(|path| format!("The instructions from {} no longer apply.", path.display())),
    );
    let mut remaining: usize = files.iter().map(|file| file.text.len()).sum();
    for (position, Instructions { path, text, .. }) in files.iter().enumerate() {
        let path = path.display();
        parts.push(if remaining <= max_bytes {
            format!("# {path}\n\n{text}")
        } else if position + 1 < files.len() {
            format!("[{path} was left out for its size; read it if you need it.]")
        } else {
            let kept = &text[..text.floor_char_boundary(max_bytes)];
            format!(
                "# {path}\n\n{kept}\n[Cut after {} of {} bytes; read the rest if you need it.]",
                kept.len(),
                text.len()
            )
        });
        remaining -= text.len();
    }
    parts.join("\n\n")
}
