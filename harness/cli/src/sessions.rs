//! `harness sessions`: stored logs, which only `import` and `delete` lock or change.

use std::io::{self, BufWriter, Write};
use std::path::PathBuf;

use clap::{Args, Subcommand, ValueHint};
use cordis::{Loader, Tree};
use futures_util::TryStreamExt;
use harness_faces::{Status, printable};
use harness_kernel::hosting::Agents;
use harness_kernel::log::{Body, EndReason, Event, SessionId, SessionSummary, SurfaceOp, now_ms};
use harness_kernel::model::{Block, Source};
use serde_json::json;

use crate::report::Fatal;
use crate::{boot, transfer};

const RESULT_LINES: usize = 10;
/// Lets `--root` win over `DSH_DATABASE_URL`.
const USE_FILES: &str = "[{id: sessions, disabled: false}, {id: database, disabled: true}]";

#[derive(Args)]
pub(crate) struct SessionsArgs {
    #[command(subcommand)]
    command: Command,
    /// A folder of logs, such as ~/.dsh/sessions [default: $DSH_DATABASE_URL, else
    /// $DSH_SESSION_ROOT, else our own]
    #[arg(long, global = true, value_name = "DIR", value_hint = ValueHint::DirPath)]
    root: Option<String>,
    /// Apply the patches in this file to the built-in config; can be repeated
    #[arg(long = "patch", global = true, value_name = "FILE")]
    pub(crate) patches: Vec<PathBuf>,
}

#[derive(Subcommand)]
enum Command {
    /// List the sessions, the most recent first
    List {
        /// Include those of subagents
        #[arg(long)]
        all: bool,
        /// Print a line of JSON for each
        #[arg(long)]
        json: bool,
    },
    /// Print a session's conversation
    Show {
        /// The session
        id: SessionId,
        /// Print each event as a line of JSON
        #[arg(long)]
        json: bool,
    },
    /// Copy a session's finished turns into a new one, and print its id
    Fork {
        /// The session to copy
        id: SessionId,
        /// The id of the copy [default: a random one]
        new_id: Option<SessionId>,
    },
    /// Delete a session and those of its subagents, for good. Its forks stay
    Delete {
        /// The session
        id: SessionId,
    },
    /// Print whole sessions, with those of their subagents, for `import`
    Export {
        /// The sessions [default: all]
        #[arg(value_name = "ID")]
        ids: Vec<SessionId>,
    },
    /// Store the sessions of an export or a log file, and print their ids
    Import {
        /// Exports, or files named session.jsonl[.zstd] [default: stdin]
        #[arg(value_name = "FILE")]
        files: Vec<PathBuf>,
    },
}

impl SessionsArgs {
    /// `loader` holds the kernel's config, with no face.
    pub(crate) fn run(self, mut loader: Loader) -> Result<Status, Fatal> {
        if let Some(root) = self.root {
            loader.builtin("root.yml", USE_FILES).patch("builtin:root.yml");
            loader.set("--root", "session-persistence-jsonl", "root", root.into());
        }
        let config = loader.only_sections(&[]).load()?;
        boot::block_on(async {
            let tree = Tree::new();
            tree.apply(&config).await?;
            let done =
                self.command.run(&*tree.context().require()?, BufWriter::new(io::stdout())).await;
            tree.shutdown().await;
            let reader_left = |error: &anyhow::Error| {
                error
                    .downcast_ref()
                    .is_some_and(|error: &io::Error| error.kind() == io::ErrorKind::BrokenPipe)
            };
            match done {
                Err(error) if !reader_left(&error) => Err(error.into()),
                _ => Ok(Status::Success),
            }
        })
    }
}

impl Command {
    async fn run(self, agents: &Agents, mut out: impl Write) -> anyhow::Result<()> {
        match self {
            Self::List { all, json } => {
                let mut sessions = agents.list().await?;
                sessions.retain(|session| all || session.header.delegation_depth == 0);
                if json {
                    list_as_json(&sessions, &mut out)
                } else {
                    list_as_table(&sessions, &mut out)
                }?;
            }
            Self::Show { id, json } => {
                let mut pages = agents.store().read(&id, 0).await?;
                while let Some(page) = pages.try_next().await? {
                    for event in page {
                        if json {
                            writeln!(out, "{}", serde_json::to_string(&event)?)?;
                        } else if let Some(text) = transcript(&event) {
                            writeln!(out, "{}", printable(&text))?;
                        }
                    }
                }
            }
            Self::Fork { id, new_id } => {
                let header = agents.fork(&id, &new_id.unwrap_or_else(SessionId::fresh)).await?;
                writeln!(out, "{}", header.id)?;
            }
            Self::Delete { id } => agents.delete(&id).await?,
            Self::Export { ids } => transfer::export(agents, ids, &mut out).await?,
            Self::Import { files } => transfer::import(agents, &files, &mut out).await?,
        }
        Ok(out.flush()?)
    }
}

fn list_as_json(sessions: &[SessionSummary], out: &mut impl Write) -> io::Result<()> {
    sessions.iter().try_for_each(|SessionSummary { header, title, updated_at, .. }| {
        let line = json!({
            "id": header.id,
            "title": title,
            "cwd": header.cwd,
            "parentSession": header.parent_session,
            "createdAt": header.created_at,
            "updatedAt": updated_at,
        });
        writeln!(out, "{line}")
    })
}

fn list_as_table(sessions: &[SessionSummary], out: &mut impl Write) -> io::Result<()> {
    if sessions.is_empty() {
        return writeln!(io::stderr(), "There are no sessions yet.");
    }
    let rows = sessions.iter().map(|SessionSummary { header, title, updated_at, .. }| {
        let cwd = header.cwd.clone().unwrap_or_default().display().to_string();
        let cells =
            [header.id.to_string(), age(*updated_at), cwd, title.clone().unwrap_or_default()];
        cells.map(|cell| printable(&cell).replace(['\n', '\t'], " "))
    });
    let rows: Vec<_> =
        [["ID", "UPDATED", "FOLDER", "TITLE"].map(String::from)].into_iter().chain(rows).collect();
    let [a, b, c] = [0, 1, 2].map(|column| {
        rows.iter().map(|row| row[column].chars().count()).max().unwrap_or(0).min(100)
    });
    rows.iter()
        .try_for_each(|[id, age, cwd, title]| writeln!(out, "{id:a$}  {age:b$}  {cwd:c$}  {title}"))
}

fn age(time: u64) -> String {
    match now_ms().saturating_sub(time) / 60_000 {
        0 => "just now".into(),
        minutes @ ..120 => format!("{minutes} min ago"),
        minutes @ ..2880 => format!("{} hours ago", minutes / 60),
        minutes => format!("{} days ago", minutes / 1440),
    }
}

/// What a person wants to read of an event.
fn transcript(event: &Event) -> Option<String> {
    let replaces = matches!(event.surface_op, Some(SurfaceOp::Replace { .. }));
    Some(match event.body() {
        Body::UserMessage(message) if message.is_from("content-filter") => {
            "[a turn that the content filter refused was left out from here on]".into()
        }
        Body::UserMessage(_) if replaces => "[earlier messages were summarized]".into(),
        Body::UserMessage(message) if message.source == Source::User => {
            quoted("> ", message.text().lines())
        }
        Body::AssistantMessage(answer) => {
            let parts = answer.message.content.iter().filter_map(|block| match block {
                Block::Text { text } => Some(text.trim_end().to_owned()),
                Block::ToolCall { name, arguments, .. } => Some(format!("* {name} {arguments}")),
                _ => None,
            });
            Some(parts.collect::<Vec<_>>().join("\n")).filter(|text| !text.is_empty())?
        }
        Body::ToolResult(result) if !replaces => {
            let text = result.message.text();
            let more = text.lines().count().saturating_sub(RESULT_LINES);
            let note = (more > 0).then(|| format!("[{more} more lines]"));
            quoted("  | ", text.lines().take(RESULT_LINES).chain(note.as_deref()))
        }
        Body::TurnEnd(end) => match &end.reason {
            EndReason::Completed => String::new(),
            EndReason::Error { error } => format!("[{error}]\n"),
            other => format!("[{}]\n", other.kind()),
        },
        _ => return None,
    })
}

fn quoted<'a>(mark: &str, lines: impl Iterator<Item = &'a str>) -> String {
    lines.map(|line| format!("{mark}{line}")).collect::<Vec<_>>().join("\n")
}
