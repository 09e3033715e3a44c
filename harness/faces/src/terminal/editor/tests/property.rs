use proptest::prelude::*;
use proptest::sample::select;
use proptest::test_runner::RngSeed;

use super::completion::with_commands;
use super::*;

const KEYS: &str = "<Up> <Down> <Left> <Right> <Home> <End> <C-Home> <BS> <Del> <Enter> <Tab> <Esc> \
                    <C-j> <C-k> <C-u> <C-w> <C-y> <C-t> <C-7> <C-r> <C-s> <C-g> <M-b> <M-f> <M-d>";
const TEXTS: &str = "a|word | |/|/mo|@|@\"|\\|日本|e\u{301}|\u{301}|\u{200d}|👩|🇩|\u{fe0f}|\u{600}|\t|\r\n|\
                     \x1b[2J|\u{202e}|\u{100000}|\n\n\n\n\n\n\n\n\n\n\n\n";

proptest! {
    #![proptest_config(ProptestConfig {
        rng_seed: RngSeed::Fixed(20),
        failure_persistence: None,
        ..ProptestConfig::default()
    })]

    #[test]
    fn no_input_puts_the_cursor_outside_the_drawing(steps in prop::collection::vec((
        0..10,
        select(KEYS.split(' ').collect::<Vec<_>>()),
        select(TEXTS.split('|').collect::<Vec<_>>()),
        1..30_usize,
        1..8_usize,
    ), 0..100)) {
        let folder = tempfile::tempdir().unwrap();
        std::fs::write(folder.path().join("a 日本\n"), "").unwrap();
        let editor = &mut with_commands(&folder);
        for (kind, key, text, width, max_rows) in steps {
            match kind {
                0 => editor.paste(text),
                1..5 => drop(press(editor, text)),
                _ => drop(press(editor, key)),
            }
            let (lines, (row, column)) = editor.draw(width, max_rows);
            prop_assert!(row < lines.len() && lines.len() <= max_rows);
            prop_assert!(column < width && column <= lines[row].width() + 1);
            prop_assert!(lines.iter().all(|line| line.width() <= width));
        }
    }
}
