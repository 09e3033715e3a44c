use std::fs;
use std::os::unix::fs::PermissionsExt;

use super::super::history_file::{HistoryFile, MAX_FILE_BYTES};
use super::*;

fn file(path: &Path) -> HistoryFile {
    HistoryFile::new(path.into(), |_, text| text.contains("private"))
}

#[test]
fn earlier_prompts_come_back_and_the_draft_is_kept() {
    let used = || {
        let mut editor = editor(".");
        press(&mut editor, "Fix a<Enter>two<C-j>rows<Enter>fix b<Enter>fix b<Enter>draft<Left>");
        editor
    };
    let cases = [
        ("<Up>", "fix b|"),
        ("<Up><Up><Up>", "two|\nrows"),
        ("<Up><Up><Up><Up><Up>", "Fix a|"),
        ("<Up><Down><Down>", "draf|t"),
        ("<Up>!<Down><Up>", "fix b!|"),
        ("<Up>!<Down><Enter><Up><Up>", "fix b|"),
        ("<Up><Enter><Up><Up>", "draft|"),
        ("<C-r>fix", "fix b|"),
        ("<C-r>fix<C-r><C-r><Enter>!", "Fix a!|"),
        ("<C-r>fix<C-r><C-s><C-a>", "|fix b"),
        ("<C-r>rowz<BS>s", "two\nrows|"),
        ("<C-r>fix<Esc>", "draf|t"),
    ];
    check(used, &cases);
    let editor = &mut used();
    press(editor, "<C-r>z");
    assert_eq!(rows(editor, 80, 9), ["› draft", "  no match in history: z"]);
}

#[test]
fn a_damaged_file_loses_only_its_damaged_lines() {
    let folder = tempfile::tempdir().unwrap();
    let path = &folder.path().join("history");
    fs::write(path, b"\xef\xbb\xbf\"one\"\r\n\xff\0\n{}\n\"two\"\n\"cut sh").unwrap();
    file(path).append(path, "three\nlines").unwrap();
    file(path).append(path, "private").unwrap();
    assert_eq!(file(path).read().unwrap(), ["one", "two", "three\nlines"]);
    assert_eq!(fs::metadata(path).unwrap().permissions().mode() & 0o777, 0o600);
}

#[test]
fn writers_share_a_file_that_stays_bounded() {
    let folder = tempfile::tempdir().unwrap();
    let path = &folder.path().join("data/history");
    let prompt = |number| format!("{number:>10000}");
    let write_all = |numbers: std::ops::Range<usize>| {
        std::thread::scope(|scope| {
            for number in numbers {
                scope.spawn(move || file(path).append(path, &prompt(number)).unwrap());
            }
        });
    };
    write_all(0..90);
    assert_eq!(file(path).read().unwrap().len(), 90);
    write_all(90..130);
    let stored = file(path).read().unwrap();
    assert!((90..130).all(|number| stored.contains(&prompt(number))));
    assert!(fs::metadata(path).unwrap().len() <= MAX_FILE_BYTES as u64);
}

#[test]
fn a_file_that_cannot_be_written_is_reported_once() {
    let folder = tempfile::tempdir().unwrap();
    let editor = &mut Editor::with_history(Some(file(folder.path())), ".".into());
    assert_eq!(press(editor, "one<Enter>"), Action::Submit("one".into()));
    assert!(rows(editor, 200, 9)[1].starts_with("History is not saved to /"));
    press(editor, "two<Enter>");
    assert_eq!(rows(editor, 200, 9), ["› "]);
    press(editor, "<Up><Up>");
    assert_eq!(editor.text(), "one");
}
