//! The `write` and `edit` tools.

use std::fs::File;
use std::io::{ErrorKind, Read};
use std::path::{Path, PathBuf};
use std::sync::Arc;

use async_trait::async_trait;
use harness_kernel::{Call, Presentation, Tool, ToolError, ToolKind, ToolOutput};
use schemars::JsonSchema;
use serde::Deserialize;
use serde_json::Value;

use super::diff::diff;
use super::disk::{Version, publish, read_small_text};
use super::replace::{Miss, Occurrences, replace};
use super::window::SNIFFED_BYTES;
use super::{Files, ReadBeforeWrite, Seen, file_report, io_failure, not_text, on_disk};
use crate::path::Resolved;
use crate::sandbox::{Escalation, FileGuard};
use crate::secrets::REDACTED;
use crate::tool_support::schema_without;

const MAX_EDITED_BYTES: usize = 32 << 20;

pub(super) struct Write(pub(super) Arc<Files>);

#[derive(Deserialize, JsonSchema)]
pub(super) struct WriteArgs {
    /// Absolute, or from the working folder.
    file_path: PathBuf,
    /// The whole text of the file.
    content: String,
    #[serde(flatten)]
    escalation: Escalation,
}

#[async_trait]
impl Tool for Write {
    type Args = WriteArgs;

    fn name(&self) -> &str {
        "write"
    }

    fn description(&self) -> String {
        "Creates a file and its folders, or replaces the whole of one that you have read. To change \
         a part, use edit."
            .into()
    }

    fn parameters(&self) -> Value {
        self.0.parameters::<WriteArgs>()
    }

    fn present(&self, args: &WriteArgs, cwd: &Path) -> Presentation {
        presentation("Write", &args.file_path, cwd)
    }

    async fn run(&self, args: WriteArgs, call: &Call) -> Result<ToolOutput, ToolError> {
        let (content, diff_limit) = (args.content, self.0.config.diff_basis_max_bytes);
        let compose = move |path: &Path, file: Option<File>| {
            let (verb, diff) = match file {
                None => ("Created", diff(path, None, &content)),
                Some(file) => {
                    let old = read_text(path, file, diff_limit).ok();
                    ("Updated", old.and_then(|old| diff(path, Some(&old), &content)))
                }
            };
            let mut output = ToolOutput::from(file_report(path, &format!("{verb} file")));
            output.diffs.extend(diff);
            Ok((content, output))
        };
        self.0.change(call, &args.file_path, &args.escalation, compose).await
    }
}

pub(super) struct Edit(pub(super) Arc<Files>);

#[derive(Deserialize, JsonSchema)]
pub(super) struct EditArgs {
    /// Absolute, or from the working folder.
    file_path: PathBuf,
    /// The exact text to replace, without line numbers, and long enough to occur only once.
    old_string: String,
    /// What takes its place.
    new_string: String,
    /// Replaces every occurrence.
    replace_all: Option<bool>,
    #[serde(flatten)]
    escalation: Escalation,
}

#[async_trait]
impl Tool for Edit {
    type Args = EditArgs;

    fn name(&self) -> &str {
        "edit"
    }

    fn description(&self) -> String {
        "Replaces a piece of text in a file that you have read. The file keeps its line endings."
            .into()
    }

    fn parameters(&self) -> Value {
        self.0.parameters::<EditArgs>()
    }

    fn present(&self, args: &EditArgs, cwd: &Path) -> Presentation {
        presentation("Edit", &args.file_path, cwd)
    }

    async fn run(&self, args: EditArgs, call: &Call) -> Result<ToolOutput, ToolError> {
        let EditArgs { file_path, old_string, new_string, replace_all, escalation } = args;
        if old_string.is_empty() || old_string == new_string {
            return Err(ToolError::invalid_args(
                "old_string must not be empty, and must differ from new_string",
            ));
        }
        let occurrences =
            if replace_all == Some(true) { Occurrences::All } else { Occurrences::OnlyOne };
        let compose = move |path: &Path, file: Option<File>| {
            let file = file.ok_or_else(|| io_failure(path, &ErrorKind::NotFound.into()))?;
            let old = read_text(path, file, MAX_EDITED_BYTES as u64)?;
            let (new, count) =
                replace(&old, (&old_string, &new_string), occurrences, MAX_EDITED_BYTES)
                    .map_err(|miss| explain(path, &miss))?;
            let mut output =
                ToolOutput::from(format!("Edited {}: {count} replaced.", path.display()));
            output.diffs.extend(diff(path, Some(&old), &new));
            Ok((new, output))
        };
        self.0.change(call, &file_path, &escalation, compose).await
    }
}

impl Files {
    fn parameters<T: JsonSchema>(&self) -> Value {
        schema_without::<T>(if self.policy.is_some() { &[] } else { Escalation::KEYS })
    }

    /// Replaces a file with what `compose` makes of it, if the agent may and has seen it.
    async fn change(
        self: &Arc<Self>,
        call: &Call,
        path: &Path,
        escalation: &Escalation,
        compose: impl FnOnce(&Path, Option<File>) -> Result<(String, ToolOutput), ToolError>
        + Send
        + 'static,
    ) -> Result<ToolOutput, ToolError> {
        if path.as_os_str().as_encoded_bytes().ends_with(b"/") {
            return Err(io_failure(path, &ErrorKind::IsADirectory.into()));
        }
        let file = self.resolve(call, path)?;
        let mut guard = match &self.policy {
            Some(policy) => policy.for_writing(call, escalation).await?,
            None => FileGuard::default(),
        };
        guard.check_write(&file)?;
        guard.ask_if_private(call, &file).await?;
        let path = file.path;
        let must_have_seen = call.agent().context().get::<ReadBeforeWrite>().is_some();
        let (files, seen) = (Arc::clone(self), call.agent().local::<Seen>());
        on_disk(move || {
            let _alone = files.changing.lock();
            let (file, previous) = match guard.open(&path) {
                Err(error) if error.kind() == ErrorKind::NotFound => (None, None),
                opened => Some(opened.map_err(|error| io_failure(&path, &error))?).unzip(),
            };
            if must_have_seen && let Some(previous) = &previous {
                check_seen(&path, seen.0.lock().get(&path), previous.into())?;
            }
            let (content, output) = compose(&path, file)?;
            check_nothing_redacted(&path, &content, &guard)?;
            let version = publish(&path, content.as_bytes(), previous.as_ref())
                .map_err(|it| io_failure(&path, &it))?;
            seen.0.lock().insert(path, version);
            Ok(output)
        })
        .await
    }
}

/// The model has seen a mark in each secret's place, and writing that back would lose the secret.
fn check_nothing_redacted(path: &Path, content: &str, guard: &FileGuard) -> Result<(), ToolError> {
    let marks = |text: &str| text.matches(REDACTED).count();
    if guard.redacts() && marks(content) > marks(&read_small_text(path).unwrap_or_default()) {
        let problem =
            format!("{REDACTED} stands for a value in a .env file; use edit on the text around it");
        return Err(ToolError::new("FS_SANDBOX_DENIED", format!("{}: {problem}", path.display())));
    }
    Ok(())
}

fn check_seen(path: &Path, seen: Option<&Version>, now: Version) -> Result<(), ToolError> {
    let (code, problem) = match seen {
        Some(seen) if *seen == now => return Ok(()),
        Some(_) => ("FS_STALE_VERSION", "has changed since you read it; read it again"),
        None => ("FS_NOT_OBSERVED", "exists, and you have not read it; read it first"),
    };
    Err(ToolError::new(code, format!("{} {problem}", path.display())))
}

fn read_text(path: &Path, file: File, max_bytes: u64) -> Result<String, ToolError> {
    let mut bytes = Vec::new();
    file.take(max_bytes.saturating_add(1))
        .read_to_end(&mut bytes)
        .map_err(|it| io_failure(path, &it))?;
    if bytes.len() as u64 > max_bytes {
        return Err(explain(path, &Miss::TooLarge));
    }
    if bytes[..bytes.len().min(SNIFFED_BYTES)].contains(&0) {
        return Err(not_text(path, "it holds NUL bytes"));
    }
    String::from_utf8(bytes).map_err(|error| not_text(path, &error.to_string()))
}

fn explain(path: &Path, miss: &Miss) -> ToolError {
    let (code, problem) = match miss {
        Miss::NotFound => (
            "FS_EDIT_NOT_FOUND",
            "old_string does not occur; copy it exactly, with its spaces".into(),
        ),
        Miss::Ambiguous(count) => (
            "FS_AMBIGUOUS_EDIT",
            format!("old_string occurs {count} times; make it longer, or set replace_all"),
        ),
        Miss::TooLarge => (
            "FS_TOO_LARGE",
            format!("edit handles up to {} MiB; use a command", MAX_EDITED_BYTES >> 20),
        ),
    };
    ToolError::new(code, format!("{}: {problem}", path.display()))
}

/// Names the file that a link leads to as well, since a person approves what the title says.
fn presentation(verb: &str, path: &Path, cwd: &Path) -> Presentation {
    let full = cwd.join(path);
    let title = match Resolved::new(&full) {
        Ok(real) if !real.links.is_empty() => {
            format!("{verb} {} ({})", path.display(), real.path.display())
        }
        _ => format!("{verb} {}", path.display()),
    };
    Presentation::new(ToolKind::Edit, title).at(full, None)
}
