//! Sibling modules import in one direction, so that each can be read without those that use it.

use std::collections::BTreeMap;
use std::fs;
use std::path::{Path, PathBuf};

/// For each module, the siblings that it imports, and a file that does so.
type Imports = BTreeMap<String, BTreeMap<String, PathBuf>>;

#[test]
fn no_modules_import_each_other() {
    let harness = Path::new(env!("CARGO_MANIFEST_DIR")).parent().unwrap();
    for (source, parent) in
        [("plugins", ""), ("plugins", "tools"), ("plugins", "stores"), ("faces", "")]
    {
        let imports = imports_under(&harness.join(source).join("src"), parent);
        assert!(!imports.is_empty(), "no modules in {source}/src/{parent}");
        let cycles = in_cycles(imports);
        assert!(cycles.is_empty(), "an import cycle in {source}/src/{parent}: {cycles:#?}");
    }
}

#[test]
fn a_cycle_is_found_however_it_is_spelled() {
    for import in [
        "use crate::a::A;",
        "use super::super::a;",
        "use crate::{\n    c::{self, C},\n    a::A as Other,\n};",
        "fn make() { crate::A::new(); }",
    ] {
        let source = tempfile::tempdir().unwrap();
        let write = |file: &str, text: &str| fs::write(source.path().join(file), text).unwrap();
        fs::create_dir(source.path().join("b")).unwrap();
        write("lib.rs", "pub use self::a::A;");
        write("a.rs", "use crate::b::B;");
        write("c.rs", "// use crate::a::A;");
        write("d.rs", "use crate::a::A;");
        write("b/inner.rs", import);
        let cycles = in_cycles(imports_under(source.path(), ""));
        assert_eq!(Vec::from_iter(cycles.keys()), ["a", "b"], "{import}");
    }
}

/// Drops each module that imports none of the rest, or that none of them imports.
fn in_cycles(mut imports: Imports) -> Imports {
    loop {
        let before = imports.clone();
        imports.retain(|module, imported| {
            imported.retain(|other, _| before.contains_key(other));
            !imported.is_empty() && before.values().any(|others| others.contains_key(module))
        });
        if imports == before {
            return imports;
        }
    }
}

/// The imports among the children of `parent`, which is a top-level module, or empty for the crate.
fn imports_under(source: &Path, parent: &str) -> Imports {
    let root = source.join(parent).join(if parent.is_empty() { "lib.rs" } else { "mod.rs" });
    let exports = paths_after("use ", &code_of(&root));
    let mut imports = Imports::new();
    for file in files(&source.join(parent)).into_iter().filter(|file| *file != root) {
        let module = file.strip_prefix(source).unwrap().with_extension("");
        let module = if module.ends_with("mod") { module.parent().unwrap() } else { &module };
        let child = |path: &Path| {
            let name = path.strip_prefix(parent).ok()?.iter().next()?;
            // A name that the parent re-exports stands for the child that it comes from.
            let origin = exports.iter().find(|export| export.ends_with(name));
            let origin = origin.and_then(|export| export.iter().find(|step| *step != "self"));
            Some(origin.unwrap_or(name).to_str()?.to_owned())
        };
        let (own, code) = (child(module).unwrap(), code_of(&file));
        let relative = paths_after("super::", &code).into_iter().filter_map(|path| {
            let ups = path.iter().take_while(|step| *step == "super").count();
            Some(module.ancestors().nth(ups + 1)?.join(PathBuf::from_iter(path.iter().skip(ups))))
        });
        let paths = paths_after("crate::", &code).into_iter().chain(relative);
        let others = paths.filter_map(|path| child(&path)).filter(|other| *other != own);
        imports.entry(own.clone()).or_default().extend(others.map(|other| (other, file.clone())));
    }
    imports
}

fn files(folder: &Path) -> Vec<PathBuf> {
    let paths = fs::read_dir(folder).unwrap().map(|entry| entry.unwrap().path());
    let paths = paths.flat_map(|path| if path.is_dir() { files(&path) } else { vec![path] });
    paths.filter(|path| path.extension().is_some_and(|it| it == "rs")).collect()
}

/// A file without its comments and its inline tests.
fn code_of(file: &Path) -> String {
    let text = fs::read_to_string(file).unwrap();
    let lines = text.lines().take_while(|line| *line != "mod tests {");
    lines.filter(|line| !line.trim_start().starts_with("//")).flat_map(|it| [it, " "]).collect()
}

/// The paths that follow each `start`, with `a::b` as `a/b`.
fn paths_after(start: &str, code: &str) -> Vec<PathBuf> {
    let starts = code.match_indices(start).filter(|(at, _)| !code[..*at].ends_with(':'));
    starts.flat_map(|(at, _)| read_paths(&mut &code[at + start.len()..])).collect()
}

/// Takes one path from the start of `code`, or several if it has braces.
fn read_paths(code: &mut &str) -> Vec<PathBuf> {
    let end = code.find(|it: char| !it.is_alphanumeric() && !"_:".contains(it));
    let (start, rest) = code.split_at(end.unwrap_or(code.len()));
    let path = PathBuf::from_iter(start.split("::"));
    *code = rest;
    if !rest.starts_with('{') {
        return vec![path];
    }
    let mut paths = Vec::new();
    while !code.starts_with('}') {
        *code = code[1..].trim_start();
        paths.extend(read_paths(code).into_iter().map(|inner| path.join(inner)));
        *code = &code[code.find([',', '}']).unwrap()..];
    }
    *code = &code[1..];
    paths
}
