use proptest::prelude::*;
use proptest::test_runner::RngSeed;

use super::*;
use crate::terminal::text::is_unsafe;

const PARTS: &[&str] = &[
    "\n",
    "\n",
    "\n",
    "\n\n",
    "\r\n",
    " ",
    "  ",
    "    ",
    "\t",
    "word ",
    "- ",
    "1. ",
    "> ",
    "# ",
    "*",
    "**",
    "_",
    "`",
    "```",
    "```toml\n",
    "~~~",
    "```md\n",
    "$$\n",
    "---",
    "|",
    "a|b\n-|-\n",
    "[",
    "](x)",
    "[x] ",
    "<br>",
    "\\",
    "&#8233;",
    "你好",
    "。",
    "👨‍👩‍👧",
    "\u{301}",
    "\x1b",
    "\x1b[31m",
    "\x1b]0;t\x07",
    "\u{9b}",
    "\u{202e}",
    "\u{2029}",
    "\u{1}",
    "\0",
];

fn answers() -> impl Strategy<Value = String> {
    let part = (prop::sample::select(PARTS), prop_oneof![30 => Just(1), 1 => 1..150_usize]);
    let parts = prop::collection::vec(part.prop_map(|(part, count)| part.repeat(count)), 0..60);
    parts.prop_map(|parts| parts.concat())
}

proptest! {
    #![proptest_config(ProptestConfig {
        rng_seed: RngSeed::Fixed(20),
        failure_persistence: None,
        ..ProptestConfig::default()
    })]

    #[test]
    fn chunks_do_not_change_the_result(
        answer in answers(),
        sizes in prop::collection::vec(1..40_usize, 1..8),
        width in 0..100_usize,
    ) {
        let (mut markdown, mut lines) = (Markdown::default(), Vec::new());
        let (mut rest, mut sizes) = (answer.chars().peekable(), sizes.into_iter().cycle());
        while let Some(size) = rest.peek().and(sizes.next()) {
            lines.extend(markdown.push(&String::from_iter(rest.by_ref().take(size)), width));
            if size % 4 == 0 {
                let pending = markdown.pending(width);
                prop_assert!(pending.len() <= 12);
                prop_assert!(pending.iter().all(|row| row.width() <= width.max(2)));
            }
        }
        lines.extend(markdown.finish(width));
        prop_assert!(!texts(&lines).concat().contains(|c| c != '\t' && is_unsafe(c)));
        prop_assert_eq!(lines, draw(&answer, width));
    }

    #[test]
    fn no_word_is_lost(answer in answers(), width in 20..100_usize) {
        // An escape sequence may hide a word, and a narrow table repeats its head.
        let answer = answer.replace(['\x1b', '\u{9b}'], "");
        let drawn = texts(&draw(&answer, width)).concat();
        prop_assert!(drawn.matches('w').count() >= answer.matches('w').count());
    }
}
