//! A diff by file, cut to what a page can hold.

use harness_plugins::checkpoints::{Changes, FileDiff, FileStatus, Omission};

/// The most files, and the most omissions, that one answer names.
pub(super) const MAX_NAMED: usize = 1000;
/// A list holds the patches of up to this size, until they add up to `LIST_BYTES`.
const SMALL_PATCH_BYTES: usize = 32 << 10;
const LIST_BYTES: usize = 256 << 10;
const MAX_PATCH_BYTES: usize = 1 << 20;

#[typert::wire(output)]
#[serde(rename_all = "camelCase")]
pub(super) struct ChangedFiles {
    /// By path, and at most 1,000.
    files: Vec<ChangedFile>,
    /// How many there are.
    file_count: usize,
    /// The lines that were added to all of them.
    added: usize,
    removed: usize,
    /// What changed too, and is not in the diff. At most 1,000.
    left_out: Vec<Omission>,
    left_out_count: usize,
}

#[typert::wire(output)]
#[serde(rename_all = "camelCase")]
struct ChangedFile {
    /// From the working folder.
    path: String,
    status: FileStatus,
    /// In lines.
    added: usize,
    removed: usize,
    is_binary: bool,
    /// In Git's form, with one part for each stretch that nobody else interrupted. If it is left
    /// out for its size, `changes/patch` has it.
    #[serde(skip_serializing_if = "Option::is_none")]
    patch: Option<String>,
}

#[typert::wire(output)]
#[serde(rename_all = "camelCase")]
pub(super) struct FilePatch {
    patch: String,
    /// Whether it was cut at 1 MiB. `sessions/diff` has the rest.
    is_cut: bool,
}

impl From<Changes> for ChangedFiles {
    fn from(Changes { files, mut left_out }: Changes) -> Self {
        let mut room = LIST_BYTES;
        let by_path = files.chunk_by(|one, next| one.path == next.path);
        let mut files: Vec<_> = by_path.map(|parts| ChangedFile::of(parts, &mut room)).collect();
        let (file_count, left_out_count) = (files.len(), left_out.len());
        let added = files.iter().map(|file| file.added).sum();
        let removed = files.iter().map(|file| file.removed).sum();
        files.truncate(MAX_NAMED);
        left_out.truncate(MAX_NAMED);
        Self { files, file_count, added, removed, left_out, left_out_count }
    }
}

impl ChangedFile {
    /// `parts` are the stretches of one path. Its patch is kept if there is `room`.
    fn of(parts: &[FileDiff], room: &mut usize) -> Self {
        let status = match (parts[0].status, parts[parts.len() - 1].status) {
            (_, FileStatus::Removed) => FileStatus::Removed,
            (FileStatus::Added, _) => FileStatus::Added,
            _ => FileStatus::Modified,
        };
        let patch: String = parts.iter().map(|part| &*part.patch).collect();
        let (mut added, mut removed, mut is_binary, mut is_in_hunk) = (0, 0, false, false);
        // The names of the two sides also start with `+` and `-`, but come before any hunk.
        for line in patch.lines() {
            match line.bytes().next() {
                Some(b'@') => is_in_hunk = true,
                Some(b'd') => is_in_hunk = false,
                Some(b'+') if is_in_hunk => added += 1,
                Some(b'-') if is_in_hunk => removed += 1,
                _ => is_binary |= line.starts_with("Binary files "),
            }
        }
        let patch = Some(patch).filter(|patch| patch.len() <= SMALL_PATCH_BYTES.min(*room));
        *room -= patch.as_ref().map_or(0, String::len);
        Self { path: parts[0].path.clone(), status, added, removed, is_binary, patch }
    }
}

impl From<Changes> for FilePatch {
    fn from(changes: Changes) -> Self {
        let mut patch = changes.patch();
        let is_cut = patch.len() > MAX_PATCH_BYTES;
        patch.truncate(patch.floor_char_boundary(MAX_PATCH_BYTES));
        Self { patch, is_cut }
    }
}
