//! Source maps from a service's `.source.d.ts` to its Rust methods, for an editor's "go to definition".

use std::collections::HashMap;
use std::env;
use std::path::{Component, Path, PathBuf};

use serde_json::{Value, json};

use super::typescript::key;
use crate::contract::projection::Signature;

/// Finds the Rust sources, as seen from the client's folder.
pub(super) struct Sources {
    folder: PathBuf,
    /// The workspaces that the compiler's relative paths may start from, the likeliest first.
    workspaces: Vec<PathBuf>,
}

impl Sources {
    pub(super) fn new(folder: &Path) -> Self {
        let folder = resolve(folder);
        let package = env::var_os("CARGO_MANIFEST_DIR").map(PathBuf::from);
        let starts =
            [Some(folder.clone()), package, env::current_exe().ok(), env::current_dir().ok()];
        let ancestors = starts.iter().flatten().flat_map(|start| start.ancestors());
        let workspaces = ancestors.filter(|it| it.join("Cargo.lock").is_file()).map(Path::to_owned);
        Self { workspaces: workspaces.collect(), folder }
    }

    /// The map of `text`, which declares `methods` and is written at `path` in the client. There is
    /// none if no method's source has a place that is the same in every checkout.
    pub(super) fn map(&self, path: &str, text: &str, methods: &[&Signature]) -> Option<Value> {
        let (inner, file) = path.rsplit_once('/')?;
        let (mut sources, mut targets) = (Vec::new(), HashMap::new());
        let mut places = HashMap::new();
        for Signature { descriptor, .. } in methods {
            let location = descriptor.location;
            let source = places.entry(location.file()).or_insert_with(|| {
                sources.push(relative(&self.folder.join(inner), &self.find(location.file())?)?);
                Some(sources.len() - 1)
            });
            let [line, column] = [location.line(), location.column()].map(|it| i64::from(it) - 1);
            targets.extend(source.map(|it| (key(descriptor.name), [it as i64, line, column])));
        }

        let mut last = [0; 3];
        let lines = text.lines().map(|line| {
            // Only a method's line has its name before a colon.
            let name = line.trim_start().split_once(':').map_or("", |(name, _)| name);
            let Some(&target) = targets.get(name) else { return String::new() };
            let indent = (line.len() - line.trim_start().len()) as i64;
            let [source, line, column] = [0, 1, 2].map(|at| target[at] - last[at]);
            last = target;
            // Editors map both ends of the name.
            [segment([indent, source, line, column]), segment([name.len() as i64, 0, 0, 0])]
                .join(",")
        });
        let mappings = lines.collect::<Vec<_>>().join(";");
        (!sources.is_empty()).then(|| {
            json!({ "version": 3, "file": file, "sources": sources, "names": [], "mappings": mappings })
        })
    }

    fn find(&self, file: &str) -> Option<PathBuf> {
        let spelled = file.replace('\\', "/");
        if spelled.contains("/registry/src/") || spelled.contains("/git/checkouts/") {
            return None;
        }
        self.workspaces.iter().find_map(|workspace| workspace.join(file).canonicalize().ok())
    }
}

/// `path` as the file system will have it, though its last folders may not exist yet.
pub(super) fn resolve(path: &Path) -> PathBuf {
    let mut resolved = PathBuf::new();
    for part in std::path::absolute(path).as_deref().unwrap_or(path).components() {
        match part {
            Component::ParentDir => drop(resolved.pop()),
            _ => resolved.push(part),
        }
        resolved = resolved.canonicalize().unwrap_or(resolved);
    }
    resolved
}

/// None if the two are on different drives.
fn relative(folder: &Path, file: &Path) -> Option<String> {
    let shared = folder.components().zip(file.components()).take_while(|(a, b)| a == b).count();
    let up = folder.components().skip(shared).map(|_| Some(".."));
    let down = file.components().skip(shared).map(|part| part.as_os_str().to_str());
    Some(up.chain(down).collect::<Option<Vec<_>>>()?.join("/")).filter(|_| shared > 0)
}

/// Base64 VLQ: the sign in the lowest bit, then five bits to a letter, the sixth saying "more".
fn segment(numbers: [i64; 4]) -> String {
    const LETTERS: &[u8] = b"ABCDEFGHIJKLMNOPQRSTUVWXYZabcdefghijklmnopqrstuvwxyz0123456789+/";
    let mut text = String::new();
    for number in numbers {
        let mut rest = (number.unsigned_abs() << 1 | u64::from(number < 0)) as usize;
        while rest >= 32 {
            text.push(LETTERS[rest % 32 + 32].into());
            rest /= 32;
        }
        text.push(LETTERS[rest].into());
    }
    text
}
