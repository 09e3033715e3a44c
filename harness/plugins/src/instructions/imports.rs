//! Claude Code's `@path`, with which one instruction file takes in another.

use std::path::{Path, PathBuf};

use crate::path::{configured_from, real_or_given};

/// Most words that start with `@` name people or packages, and each costs a look at the disk.
const MAX_WORDS: usize = 500;

/// The files that `text`, which is at `path`, names outside its code.
pub(super) fn named_in(path: &Path, text: &str) -> Vec<PathBuf> {
    let mut in_block = false;
    let prose = text.lines().filter(|line| {
        let is_fence = ["```", "~~~"].iter().any(|fence| line.trim_start().starts_with(fence));
        in_block ^= is_fence;
        !in_block && !is_fence
    });
    let words = prose.flat_map(|line| line.split('`').step_by(2)).flat_map(str::split_whitespace);
    let names = words.filter_map(|word| word.trim_start_matches(['(', '*']).strip_prefix('@'));
    let found = names.take(MAX_WORDS).filter_map(|name| {
        let name = Path::new(name.trim_end_matches(['.', ',', ':', ';', '!', '?', ')', '*']));
        let beside =
            |file: &Path| Some(configured_from(file.parent()?, name)).filter(|it| it.is_file());
        // A file that is a link into a repository of dotfiles may name its neighbours there.
        beside(path).or_else(|| beside(&real_or_given(path)))
    });
    found.collect()
}
