//! How the client's files name each other, which each toolchain wants its own way.

use std::fs;
use std::path::Path;

use super::Error;
use super::tsconfig::Config;

/// The ending of the relative imports in a generated client.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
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
                let mut configs = Config::with_references(&path)?;
                configs.retain(|it| it.is_partial || Self::needed_by(it).is_some());
                let including = configs.iter().find(|it| it.includes(&folder));
                let Some(config) = including.or(configs.first()) else { break };
                // A checkout with no `node_modules` must not change the client.
                let in_use = config.is_partial.then(|| Self::in_use(&folder)).flatten();
                return Ok(in_use.or(Self::needed_by(config)).unwrap_or(Self::Js));
            }
        }
        Ok(Self::Js)
    }

    /// `None` if `config` says nothing of modules.
    fn needed_by(config: &Config) -> Option<Self> {
        if config.is_on("allowImportingTsExtensions")
            || config.is_on("rewriteRelativeImportExtensions")
        {
            return Some(Self::Ts);
        }
        let module = config.text("module");
        // What tsc writes may be run by Node, which needs the ending in an ES module.
        let is_run = match config.text("moduleResolution").or(module.clone())?.as_str() {
            "node16" | "node18" | "node20" | "nodenext" => return Some(Self::Js),
            _ if module.as_deref() == Some("commonjs") => false,
            "bundler" | "preserve" => config.emits() && config.text("outDir").is_some(),
            _ => config.emits(),
        };
        Some(if is_run { Self::Js } else { Self::Bare })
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
