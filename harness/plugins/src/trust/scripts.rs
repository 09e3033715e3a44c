//! Finds the files of a project that a command would run, and tells them from its data and output.

use std::collections::BTreeSet;
use std::os::unix::fs::PermissionsExt;
use std::path::{Path, PathBuf};

use globset::Glob;
use serde_json::Value;

use super::folder::Folder;
use super::shell::{self, UNKNOWN};
use crate::path::{configured_from, real_or_given};

/// Words that come before the program of a command.
const PREFIXES: &str = "! { command do elif else env exec if nice nohup setsid sudo then time
    timeout until while xargs";
const SHELLS: &str = ". ash bash dash eval fish ksh sh source zsh";
/// Without a version at the end, as in `python3.12`.
const INTERPRETERS: &str =
    "bun deno lua node nodejs osascript perl php pwsh python ruby ts-node tsx";
/// Programs that read or write the files that they are given, and run none.
const DATA_PROGRAMS: &str =
    "[ [[ biome black cat chmod cp diff echo eslint git gofmt grep head isort
    jq ls mkdir mv prettier printf rg rm ruff sed shellcheck shfmt stat tail tee test touch wc";
const CODE_EXTENSIONS: &str =
    "awk bash cjs cts fish jar js lua mjs mk mts php pl ps1 py pyz rb sh ts wasm zsh";
/// Some disks mark every file as executable.
const DATA_EXTENSIONS: &str = "csv db json jsonl lock log md out sqlite toml txt yaml yml";

/// How deep `sh -c "sh -c …"` is followed, and how many folders a relative path is tried in.
const MAX_DEPTH: usize = 4;
const MAX_BASES: usize = 16;

/// The project's scripts that the commands in a file of settings name. `folders` are those, beside
/// the project's, that a variable such as `$CLAUDE_PLUGIN_ROOT` may stand for.
pub(super) fn in_settings(folder: &Folder, value: &Value, folders: &[&Path]) -> BTreeSet<PathBuf> {
    let mut search = Search::new(folder);
    search.bases.extend(folders.iter().map(PathBuf::from));
    search.settings(value);
    search.found
}

/// The project's scripts that a shell's command line names.
pub(super) fn in_line(folder: &Folder, line: &str) -> BTreeSet<PathBuf> {
    let mut search = Search::new(folder);
    search.line(line, 0);
    search.found
}

struct Search<'a> {
    folder: &'a Folder,
    /// Where a relative path, or one that starts with a variable, may start.
    bases: BTreeSet<PathBuf>,
    found: BTreeSet<PathBuf>,
}

impl<'a> Search<'a> {
    fn new(folder: &'a Folder) -> Self {
        let bases = BTreeSet::from([folder.cwd.clone(), folder.root.clone()]);
        Self { folder, bases, found: BTreeSet::new() }
    }

    fn settings(&mut self, value: &Value) {
        let children = match value {
            Value::Array(items) => Vec::from_iter(items),
            Value::Object(fields) => Vec::from_iter(fields.values()),
            _ => return,
        };
        let bases = self.bases.clone();
        // A server's words reach no shell, but they can have variables.
        let word = |value: &Value| value.as_str().map(with_unknown_variable);
        word(&value["cwd"]).inspect(|cwd| self.enter(cwd));
        if let Some(program) = word(&value["command"]) {
            let args = value["args"].as_array().into_iter().flatten().filter_map(word);
            self.command(&Vec::from_iter([program].into_iter().chain(args)), false, 0);
        }
        for key in ["command", "headersHelper"] {
            value[key].as_str().inspect(|line| self.line(line, 0));
        }
        let variables = value["env"].as_object().into_iter().flat_map(|it| it.values());
        variables.filter_map(word).for_each(|text| self.mentioned_in(&text));
        self.bases = bases;
        children.into_iter().for_each(|child| self.settings(child));
    }

    fn line(&mut self, line: &str, depth: usize) {
        let commands = shell::commands(line);
        // As in `cat setup | sh` and `eval "$(cat setup)"`.
        let runs_text = commands.iter().any(|words| {
            let is_computed = |it: &String| it.starts_with('-') || *it == UNKNOWN.to_string();
            let split = words.split_first();
            split.is_some_and(|(first, rest)| is_interpreter(first) && rest.iter().all(is_computed))
        });
        commands.iter().for_each(|words| self.command(words, runs_text, depth));
    }

    fn command(&mut self, words: &[String], runs_text: bool, depth: usize) {
        let is_prefix = |word: &&String| {
            let is_option = word.starts_with(|it: char| it == '-' || it.is_ascii_digit());
            lists(PREFIXES, word) || word.contains('=') || (is_option && !word.contains('/'))
        };
        let (prefix, rest) = words.split_at(words.iter().take_while(is_prefix).count());
        prefix.iter().for_each(|word| self.add_if_code(word));
        let Some((program, args)) = rest.split_first() else { return };
        if program.contains('/') {
            self.add(program);
        }
        match name_of(program) {
            "cd" | "pushd" => args.iter().for_each(|folder| self.enter(folder)),
            "cat" if runs_text => args.iter().for_each(|file| _ = self.add(file)),
            name if lists(DATA_PROGRAMS, name) && !runs_text => {}
            _ => {
                args.iter().for_each(|word| self.add_if_code(word));
                // The interpreter may follow a runner, as in `uv run python hook`.
                if let Some(at) = rest.iter().position(|word| is_interpreter(word))
                    && (at == 0 || rest[at] != ".")
                {
                    self.interpreted(name_of(&rest[at]), &rest[at + 1..], depth);
                }
            }
        }
    }

    /// An interpreter runs its first argument that is a file, whatever that is called.
    fn interpreted(&mut self, interpreter: &str, args: &[String], depth: usize) {
        let is_shell = lists(SHELLS, interpreter);
        if interpreter == "eval" && depth < MAX_DEPTH {
            return self.line(&args.join(" "), depth + 1);
        }
        for (at, word) in args.iter().enumerate() {
            let next = args.get(at + 1).map_or("", String::as_str);
            match word.as_str() {
                flags if is_shell && flags.starts_with('-') && flags.ends_with('c') => {
                    if depth < MAX_DEPTH {
                        return self.line(next, depth + 1);
                    }
                }
                "-c" | "-e" | "--eval" if !is_shell => return self.mentioned_in(next),
                "-m" if !is_shell => {
                    let module = next.replace('.', "/");
                    let files = [".py", "/__init__.py", "/__main__.py"];
                    return files.iter().for_each(|end| _ = self.add(&format!("{module}{end}")));
                }
                option if option.starts_with('-') => {}
                file if self.add(file) || file.contains(['/', '.']) => return,
                _ => {}
            }
        }
    }

    /// Looks for scripts in text that is not for a shell, such as `require('./hook.js')`.
    fn mentioned_in(&mut self, text: &str) {
        let words = text.split(|it: char| it.is_whitespace() || "'\"`(),;:".contains(it));
        words.for_each(|word| self.add_if_code(word));
    }

    fn enter(&mut self, folder: &str) {
        let folders = self.paths(folder).into_iter().filter(|path| path.is_dir());
        let room = MAX_BASES.saturating_sub(self.bases.len());
        self.bases.extend(folders.map(|it| real_or_given(&it)).take(room));
    }

    /// Returns whether the word names a file, in the project or not.
    fn add(&mut self, word: &str) -> bool {
        let mut files = self.paths(word);
        files.retain(|path| path.metadata().is_ok_and(|it| !it.is_dir()));
        self.found.extend(files.iter().filter_map(|path| self.folder.own_path(path)));
        !files.is_empty()
    }

    fn add_if_code(&mut self, word: &str) {
        let value = word.split_once('=').map(|(_, value)| value);
        let paths = value.into_iter().chain([word]).flat_map(|word| self.paths(word));
        let code = Vec::from_iter(paths.filter(|path| is_code(path)));
        self.found.extend(code.iter().filter_map(|path| self.folder.own_path(path)));
    }

    /// Each path that a word may stand for. Its last part may be a pattern, such as `*.sh`.
    fn paths(&self, word: &str) -> Vec<PathBuf> {
        let word = word.rsplit_once(UNKNOWN).map_or(word, |(_, end)| end.trim_start_matches('/'));
        let paths = self.bases.iter().map(|base| configured_from(base, Path::new(word)));
        paths.flat_map(|path| matches_of(&path).unwrap_or_else(|| vec![path])).collect()
    }
}

fn matches_of(pattern: &Path) -> Option<Vec<PathBuf>> {
    let name = pattern.file_name()?.to_str().filter(|it| it.contains('*') && it.len() < 256)?;
    let matcher = Glob::new(name).ok()?.compile_matcher();
    let entries = pattern.parent()?.read_dir().ok()?.flatten();
    Some(entries.filter(|it| matcher.is_match(it.file_name())).map(|it| it.path()).collect())
}

fn is_code(path: &Path) -> bool {
    let extension = path.extension().and_then(|it| it.to_str()).unwrap_or_default();
    let is_executable = |mode: u32| mode & 0o111 != 0 && !lists(DATA_EXTENSIONS, extension);
    path.metadata().is_ok_and(|it| {
        it.is_file()
            && (lists(CODE_EXTENSIONS, extension) || is_executable(it.permissions().mode()))
    })
}

fn with_unknown_variable(word: &str) -> String {
    match word.rsplit_once('}') {
        Some(("${HOME", rest)) => format!("~{rest}"),
        Some((start, rest)) if start.contains("${") => format!("{UNKNOWN}{rest}"),
        _ => word.to_owned(),
    }
}

fn is_interpreter(program: &str) -> bool {
    let name = name_of(program);
    let unversioned = name.trim_end_matches(|it: char| it.is_ascii_digit() || it == '.');
    lists(SHELLS, name) || lists(INTERPRETERS, unversioned)
}

fn name_of(program: &str) -> &str {
    program.rsplit('/').next().unwrap_or(program)
}

fn lists(list: &str, word: &str) -> bool {
    list.split_whitespace().any(|it| it == word)
}
