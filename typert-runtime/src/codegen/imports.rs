//! How the client's files name each other, which each toolchain wants its own way.

use std::path::{Path, PathBuf};
use std::{fs, io};

use serde_json::{Map, Value};

use super::Error;

/// A chain of `extends` that is longer is a ring.
const MAX_EXTENDS: usize = 32;

/// The ending of the relative imports in a generated client.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
#[cfg_attr(feature = "cli", derive(clap::ValueEnum))]
#[non_exhaustive]
pub enum Imports {
    /// `./core.js`, for code that tsc compiles and Node runs
    Js,
    /// `./core.ts`, for Deno, and for Node running TypeScript itself
    Ts,
    /// `./core`, for bundlers, as in Next.js and React Native
    Bare,
}

impl Imports {
    /// What suits the project that `folder` is in.
    pub(super) fn suiting(folder: &Path) -> Result<Self, Error> {
        let folder = super::declaration_map::resolve(folder);
        for parent in folder.ancestors() {
            let find = |names: [&str; 2]| {
                names.map(|it| parent.join(it)).into_iter().find(|it| it.is_file())
            };
            if find(["deno.json", "deno.jsonc"]).is_some() {
                return Ok(Self::Ts);
            }
            if let Some(path) = find(["tsconfig.json", "jsconfig.json"]) {
                let config = Config::of_project(&path)?;
                // A checkout with no `node_modules` must not change the client.
                let in_use = config.is_partial.then(|| Self::in_use(&folder)).flatten();
                return Ok(in_use.or(config.imports()).unwrap_or(Self::Js));
            }
        }
        Ok(Self::Js)
    }

    /// What the client that is in `folder` now has.
    fn in_use(folder: &Path) -> Option<Self> {
        let index = fs::read_to_string(folder.join("index.ts")).ok()?;
        let is_used = |it: &Self| index.contains(&format!("from \"./core{}\";", it.ending()));
        [Self::Js, Self::Ts, Self::Bare].into_iter().find(is_used)
    }

    fn ending(self) -> &'static str {
        match self {
            Self::Js => ".js",
            Self::Ts => ".ts",
            Self::Bare => "",
        }
    }

    /// `script`, whose relative imports end in `.js`, with this ending.
    pub(super) fn apply(self, script: &str) -> String {
        let line = |line: &str| {
            let is_statement =
                ["import ", "export ", "} from "].iter().any(|it| line.starts_with(it));
            let is_import = is_statement && line.contains(" from \".")
                || line.starts_with("declare module \".");
            match line.rsplit_once(".js\"").filter(|_| is_import) {
                // A file of declarations has a longer ending of its own.
                Some((start, end)) if self == Self::Ts && start.ends_with(".source") => {
                    format!("{start}.d.ts\"{end}\n")
                }
                Some((start, end)) => format!("{start}{}\"{end}\n", self.ending()),
                None => format!("{line}\n"),
            }
        };
        script.lines().map(line).collect()
    }
}

/// A `tsconfig.json`, with the options that it inherits.
#[derive(Default)]
struct Config {
    options: Map<String, Value>,
    /// Whether it extends a file that is not there.
    is_partial: bool,
}

impl Config {
    /// A file that only lists other projects, as Vite's does, gives way to the first that decides.
    fn of_project(path: &Path) -> Result<Self, Error> {
        let own = Self::read(path, 0)?;
        let references =
            if own.imports().is_none() { parse(path)?["references"].take() } else { Value::Null };
        for reference in
            references.as_array().into_iter().flatten().filter_map(|it| it["path"].as_str())
        {
            let Some(path) = locate(&path.with_file_name(reference)) else { continue };
            let config = Self::read(&path, 0)?;
            if config.is_partial || config.imports().is_some() {
                return Ok(config);
            }
        }
        Ok(own)
    }

    fn read(path: &Path, depth: usize) -> Result<Self, Error> {
        if depth == MAX_EXTENDS {
            return Err(Error::Config {
                path: path.to_owned(),
                reason: "it extends itself".into(),
            });
        }
        let (json, mut config) = (parse(path)?, Self::default());
        let bases = json["extends"]
            .as_array()
            .map_or(std::slice::from_ref(&json["extends"]), Vec::as_slice);
        for base in bases.iter().filter_map(Value::as_str) {
            let mut packages =
                path.ancestors().skip(1).map(|it| it.join("node_modules").join(base));
            let found =
                locate(&path.with_file_name(base)).or_else(|| packages.find_map(|it| locate(&it)));
            let base = found.map(|it| Self::read(&it, depth + 1)).transpose()?;
            config.is_partial |= base.as_ref().is_none_or(|it| it.is_partial);
            config.options.extend(base.into_iter().flat_map(|it| it.options));
        }
        config.options.extend(json["compilerOptions"].as_object().cloned().unwrap_or_default());
        Ok(config)
    }

    /// `None` if it says nothing of modules.
    fn imports(&self) -> Option<Imports> {
        let is_on = |name: &str| self.options.get(name).is_some_and(|it| *it == true);
        let text = |name: &str| self.options.get(name)?.as_str().map(str::to_lowercase);
        if is_on("allowImportingTsExtensions") || is_on("rewriteRelativeImportExtensions") {
            return Some(Imports::Ts);
        }
        // What tsc writes may be run by Node, which needs the ending.
        let is_compiled =
            text("outDir").is_some() && !is_on("noEmit") && !is_on("emitDeclarationOnly");
        match text("moduleResolution").or(text("module"))?.as_str() {
            "node16" | "node18" | "node20" | "nodenext" => Some(Imports::Js),
            _ => Some(if is_compiled { Imports::Js } else { Imports::Bare }),
        }
    }
}

/// The file that a config means by `path`.
fn locate(path: &Path) -> Option<PathBuf> {
    [path.to_owned(), path.with_added_extension("json"), path.join("tsconfig.json")]
        .into_iter()
        .find(|it| it.is_file())
}

fn parse(path: &Path) -> Result<Value, Error> {
    let read = || -> io::Result<Value> {
        let mut text = fs::read_to_string(path)?.trim_start_matches('\u{feff}').to_owned();
        json_strip_comments::strip(&mut text)?;
        let options: Map<String, Value> =
            if text.trim().is_empty() { Map::new() } else { serde_json::from_str(&text)? };
        Ok(options.into())
    };
    read().map_err(|error| Error::Config { path: path.to_owned(), reason: error.to_string() })
}
