//! The `glob` and `grep` tools, on ripgrep's libraries.

use std::cmp::Reverse;
use std::collections::BinaryHeap;
use std::num::NonZeroUsize;
use std::path::{Path, PathBuf};
use std::sync::Arc;
use std::time::Duration;

use async_trait::async_trait;
use cordis::{Context, Plugin};
use globset::{GlobBuilder, GlobSet};
use grep_regex::RegexMatcherBuilder;
use grep_searcher::{BinaryDetection, SearcherBuilder, sinks};
use harness_kernel::{Call, Presentation, Register, Tool, ToolError, ToolKind, ToolOutput};
use ignore::{DirEntry, WalkBuilder};
use schemars::JsonSchema;
use serde::{Deserialize, Serialize};
use tokio_util::sync::CancellationToken;

use super::window::Cancellable;
use super::{io_failure, on_disk, read_guard};
use crate::path::Resolved;
use crate::sandbox::{FileGuard, Policy};

const VERSION_CONTROL: [&str; 6] = [".git", ".hg", ".svn", ".bzr", ".jj", ".sl"];
const MAX_LINE_BYTES: usize = 64 << 20;

/// The `tool-fs-search` plugin.
pub(crate) struct ToolFsSearch;

/// The config of [`ToolFsSearch`].
#[derive(Clone, Copy, Deserialize, Serialize, JsonSchema)]
#[serde(default, rename_all = "camelCase")]
pub(crate) struct Config {
    /// The most files that `glob` lists.
    glob_max_results: NonZeroUsize,
    /// The most lines that `grep` shows.
    grep_max_matches: NonZeroUsize,
    /// The bytes of each line that it shows.
    grep_max_line_bytes: NonZeroUsize,
    /// The time limit of a search.
    timeout_ms: u64,
}

impl Default for Config {
    fn default() -> Self {
        Self {
            glob_max_results: positive!(100),
            grep_max_matches: positive!(250),
            grep_max_line_bytes: positive!(2000),
            timeout_ms: 30_000,
        }
    }
}

impl Plugin for ToolFsSearch {
    const NAME: &'static str = "tool-fs-search";
    const ABOUT: &'static str = "Adds the `glob` and `grep` tools.";
    const IGNORED_KEYS: &'static [&'static str] = &[
        "graceMs",
        "rawOutputMaxBytes",
        "sampleOverCapGlobResults",
        "searchMetaMaxBytes",
        "stderrMaxBytes",
    ];
    type Config = Config;

    async fn mount(ctx: Context, config: Config) -> anyhow::Result<()> {
        ctx.add_tool(Glob(config));
        ctx.add_tool(Grep(config));
        Ok(())
    }
}

struct Glob(Config);

#[derive(Deserialize, JsonSchema)]
struct GlobArgs {
    /// Such as `src/**/*.{ts,tsx}`. With no `/`, it matches names at any depth.
    pattern: String,
    /// The folder to search, if not the working folder.
    path: Option<PathBuf>,
}

#[async_trait]
impl Tool for Glob {
    type Args = GlobArgs;

    fn name(&self) -> &str {
        "glob"
    }

    fn description(&self) -> String {
        "Finds files by name, the most recently changed first, hidden and git-ignored ones too."
            .into()
    }

    fn present(&self, args: &GlobArgs, _: &Path) -> Presentation {
        Presentation::new(ToolKind::Search, format!("Find {}", args.pattern))
    }

    async fn run(&self, args: GlobArgs, call: &Call) -> Result<ToolOutput, ToolError> {
        let most = self.0.glob_max_results.get();
        Search::run(call, self.0, args.path, move |search| {
            let pattern = NamePattern::new(&args.pattern)?;
            let (mut newest, mut total) = (BinaryHeap::new(), 0);
            let files = search.files(WalkBuilder::new(&search.root).standard_filters(false));
            for file in files.filter(|file| pattern.matches(search, file.path())) {
                let modified = file.metadata().ok().and_then(|metadata| metadata.modified().ok());
                newest.push((Reverse(modified), file.into_path()));
                total += 1;
                if newest.len() > most {
                    newest.pop();
                }
            }
            let mut lines: Vec<_> =
                newest.into_sorted_vec().iter().map(|(_, path)| search.name(path)).collect();
            if total > most {
                lines.push(format!(
                    "\n(The newest {most} of {total} files. Narrow the search to see others.)"
                ));
            }
            Ok(lines.join("\n"))
        })
        .await
    }
}

struct Grep(Config);

#[derive(Deserialize, JsonSchema)]
struct GrepArgs {
    /// A regular expression in ripgrep's syntax, matched within each line.
    pattern: String,
    /// The file or folder to search, if not the working folder.
    path: Option<PathBuf>,
    /// One glob that files must match, such as `*.{c,h}`.
    include: Option<String>,
}

#[async_trait]
impl Tool for Grep {
    type Args = GrepArgs;

    fn name(&self) -> &str {
        "grep"
    }

    fn description(&self) -> String {
        "Finds lines in files. Binary and git-ignored files are skipped.".into()
    }

    fn present(&self, args: &GrepArgs, _: &Path) -> Presentation {
        Presentation::new(ToolKind::Search, format!("Search for {}", args.pattern))
    }

    async fn run(&self, args: GrepArgs, call: &Call) -> Result<ToolOutput, ToolError> {
        let config = self.0;
        Search::run(call, config, args.path.clone(), move |search| grep(search, &args, config))
            .await
    }
}

fn grep(search: &Search, args: &GrepArgs, config: Config) -> Result<String, ToolError> {
    let matcher = RegexMatcherBuilder::new().multi_line(true).crlf(true).build(&args.pattern);
    let matcher = matcher.map_err(|error| ToolError::invalid_args(format!("pattern: {error}")))?;
    let include = args.include.as_deref().map(NamePattern::new).transpose()?;
    let mut searcher = SearcherBuilder::new()
        .line_terminator(grep_matcher::LineTerminator::crlf())
        .binary_detection(BinaryDetection::quit(0))
        .heap_limit(Some(MAX_LINE_BYTES))
        .build();
    let mut walk = WalkBuilder::new(&search.root);
    let has_usable_lists = search.root.ancestors().all(has_usable_ignore_files);
    walk.standard_filters(has_usable_lists)
        .hidden(false)
        .require_git(false)
        .sort_by_file_name(Ord::cmp);

    let (most, mut count) = (config.grep_max_matches.get(), 0);
    let (mut groups, mut unread, mut private) = (Vec::new(), 0, 0);
    for file in search.files(&mut walk) {
        if include.as_ref().is_some_and(|include| !include.matches(search, file.path())) {
            continue;
        }
        if search.guard.is_private(&search.real(file.path())) {
            private += 1;
            continue;
        }
        let mut lines = String::new();
        let sink = sinks::Lossy(|number, line: &str| {
            count += 1;
            if count <= most {
                let line = search.guard.redact(line.trim_end_matches(['\r', '\n']).into());
                let shown = &line[..line.floor_char_boundary(config.grep_max_line_bytes.get())];
                let note = if shown.len() < line.len() { "… (line cut)" } else { "" };
                lines.push_str(&format!("\nLine {number}: {shown}{note}"));
            }
            Ok(count <= most)
        });
        let searched = search.guard.open(&search.real(file.path())).and_then(|(file, _)| {
            searcher.search_reader(&matcher, Cancellable { file, cancel: &search.stop }, sink)
        });
        match searched {
            Err(error) if file.depth() == 0 => return Err(io_failure(file.path(), &error)),
            searched => unread += usize::from(searched.is_err()),
        }
        if !lines.is_empty() {
            groups.push(search.name(file.path()) + &lines);
        }
        if count > most {
            groups.push(format!("(The first {most} matches. Narrow the search to see others.)"));
            break;
        }
    }
    if private > 0 {
        groups.push(format!("({private} private .env files were skipped; read asks the user.)"));
    }
    if unread > 0 {
        groups.push(format!("({unread} files could not be read to their end.)"));
    }
    Ok(groups.join("\n\n"))
}

#[derive(Clone)]
struct Search {
    cwd: PathBuf,
    root: PathBuf,
    /// Where `root` leads. The walk follows no link below it.
    real_root: PathBuf,
    guard: Arc<FileGuard>,
    stop: CancellationToken,
}

impl Search {
    async fn run(
        call: &Call,
        config: Config,
        path: Option<PathBuf>,
        find: impl FnOnce(&Self) -> Result<String, ToolError> + Send + 'static,
    ) -> Result<ToolOutput, ToolError> {
        let (cwd, stop) = (call.cwd().to_owned(), call.cancellation().child_token());
        let _stop_on_timeout = stop.clone().drop_guard();
        let root: PathBuf = cwd.join(path.unwrap_or_default()).components().collect();
        let resolved = Resolved::new(&root).map_err(|error| io_failure(&root, &error))?;
        let guard =
            Arc::new(read_guard(call.agent().context().get::<Policy>().as_ref(), call).await);
        guard.check_read(&resolved)?;
        let search = Self { cwd, root, real_root: resolved.path, guard, stop };
        let found = on_disk(move || {
            search.root.metadata().map_err(|error| io_failure(&search.root, &error))?;
            find(&search)
        });
        match tokio::time::timeout(Duration::from_millis(config.timeout_ms), found).await {
            _ if call.cancellation().is_cancelled() => Err(ToolError::aborted()),
            Ok(found) => {
                found.map(|text| if text.is_empty() { "(no matches)".into() } else { text.into() })
            }
            Err(_) => {
                let message =
                    format!("the search took over {}ms; give a narrower path", config.timeout_ms);
                Err(ToolError::new("SEARCH_TIMEOUT", message))
            }
        }
    }

    fn files(&self, walk: &mut WalkBuilder) -> impl Iterator<Item = DirEntry> + use<'_> {
        let search = self.clone();
        let is_wanted = move |entry: &DirEntry| {
            !VERSION_CONTROL.iter().any(|name| entry.file_name() == *name)
                && (!entry.file_type().is_some_and(|it| it.is_dir())
                    || has_usable_ignore_files(entry.path()))
                && !search.guard.is_hidden(&search.real(entry.path()))
        };
        walk.filter_entry(is_wanted)
            .build()
            .take_while(|_| !self.stop.is_cancelled())
            .flatten()
            .filter(|entry| entry.file_type().is_some_and(|kind| kind.is_file()))
    }

    fn real(&self, found: &Path) -> PathBuf {
        let below = found.strip_prefix(&self.root).unwrap_or(found);
        self.real_root.components().chain(below.components()).collect()
    }

    fn name(&self, path: &Path) -> String {
        path.strip_prefix(&self.cwd).unwrap_or(path).display().to_string()
    }
}

/// The walk reads these to their end, which a pipe or a link to `/dev/zero` does not have.
fn has_usable_ignore_files(folder: &Path) -> bool {
    [".gitignore", ".ignore"].map(|name| folder.join(name)).iter().all(|file| {
        let Ok(target) = file.metadata() else { return true };
        // Files in `/proc` claim to be empty.
        target.is_file() && (target.len() > 0 || !file.is_symlink())
    })
}

struct NamePattern(GlobSet);

impl NamePattern {
    fn new(pattern: &str) -> Result<Self, ToolError> {
        if pattern.is_empty() || pattern.starts_with('!') {
            return Err(ToolError::invalid_args("a glob cannot be empty or start with `!`"));
        }
        let anchored = if pattern.contains('/') {
            pattern.trim_start_matches("./").into()
        } else {
            format!("**/{pattern}")
        };
        let glob = GlobBuilder::new(&anchored).literal_separator(true).build();
        let set = glob.and_then(|glob| GlobSet::new([glob]));
        set.map(Self).map_err(|error| ToolError::invalid_args(error.to_string()))
    }

    /// A pattern can start at the searched folder, at the working folder, or at `/`.
    fn matches(&self, search: &Search, path: &Path) -> bool {
        let relative = [&search.root, &search.cwd].map(|base| path.strip_prefix(base).ok());
        relative.into_iter().flatten().chain([path]).any(|path| self.0.is_match(path))
    }
}
