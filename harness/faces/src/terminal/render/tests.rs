use std::path::Path;

use harness_kernel::tool::Diff;
use proptest::prelude::*;
use proptest::test_runner::RngSeed;

use super::*;
use crate::terminal::text::is_unsafe;

fn texts(lines: &[Line]) -> Vec<String> {
    lines.iter().map(Line::text).collect()
}

fn draw(source: &str, width: usize) -> Vec<Line> {
    let mut markdown = Markdown::default();
    [markdown.push(source, width), markdown.finish(width)].concat()
}

#[track_caller]
fn check(source: &str, width: usize, expected: &str) {
    assert_eq!(texts(&draw(source, width)).join("\n"), expected);
}

/// The pieces of text that have a style.
fn styled(lines: &[Line], style: Style) -> Vec<&str> {
    let spans = lines.iter().flat_map(|line| &line.0);
    spans.filter(|span| span.style == style).map(|span| span.text()).collect()
}

#[test]
fn plain_text_loses_whole_escape_sequences() {
    let text = "\x1b[1;31mred\x1b(B\x1b[m\r\n\x1b]8;;x\x1b\\link\x1b]0;t\x07\n1%\r9%\r\n\
                \u{9b}2Ja\x1b]never closed\nb\0\tc\n";
    assert_eq!(texts(&plain(text, Style::PLAIN)), ["red", "link", "9%", "a", "b�    c"]);
}

#[test]
fn blocks_are_laid_out() {
    check(
        "\n# Title\r\ntext\nmore\n\n\n---\n## Next\n\n",
        8,
        "Title\ntext\nmore\n\n────────\n\nNext",
    );
    check(
        "1. one two three\n  - four five six\nlazy\n\n   seven\n10. [x] done\n-\n- [ ] not",
        14,
        "1. one two\n   three\n   • four five\n     six\n     lazy\n\n   seven\n10. ✓ done\n• \n○ not",
    );
    check("> one two three\n>\n> - four\n\nfive", 10, "│ one two\n│ three\n│\n│ • four\n\nfive");
    check("a\n\n    x  *y*\n\n[1]: /b <T>", 20, "a\n\n    x  *y*\n\n[1]: /b <T>");
}

#[test]
fn inline_marks_become_styles() {
    let source = "3~5 and 10~20, [a](http://b), <http://c>, [d](d), 2 * 3, a_b_c, &#27;";
    check(source, 80, "3~5 and 10~20, a (http://b), http://c, d, 2 * 3, a_b_c, �");
    let lines = draw("**함수(function)**는 这是**“重点”**。**two\nlines** `*한`", 80);
    assert_eq!(styled(&lines, Style::BOLD), ["함수(function)", "“重点”", "two", "lines"]);
    assert_eq!(styled(&lines, Style::color(Color::Cyan)), ["*한"]);
}

#[test]
fn a_long_paragraph_is_drawn_as_if_it_had_come_whole() {
    let source = "a **b c** `d e` [f g](h) i_j [1] 你好**世界**。 ".repeat(200);
    let expected = "a b c d e f g (h) i_j [1] 你好世界。 ".repeat(200);
    assert_eq!(
        texts(&draw(&source, 37)),
        texts(&Line::new(expected.trim_end(), Style::PLAIN).wrap(37))
    );
}

#[test]
fn tables_fit_the_width() {
    let table = "Intro\n| Name | N |\n|---|--:|\n| `a\\|b` one two | 1 |\n| 你好 | 200 |\nEnd";
    let wide = "Name        │   N\n────────────┼────\na|b one two │   1\n你好        │ 200";
    check(table, 40, &format!("Intro\n\n{wide}\nEnd"));
    let wrapped = "Name     │   N\n─────────┼────\na|b one  │   1\ntwo      │\n你好     │ 200";
    check(table, 14, &format!("Intro\n\n{wrapped}\nEnd"));
    check(table, 12, "Intro\n\nName: a|b\none two\nN: 1\n\nName: 你好\nN: 200\nEnd");
    check("- item\na|b\n-|-\nc|d", 40, "• item\n\na │ b\n──┼──\nc │ d");
}

#[test]
fn code_is_neither_wrapped_nor_indented() {
    let source =
        "1. Run:\n   ````\n   if a:\n       **b** # a long line\n\n   ```\nc\n   ````\n2. End";
    check(source, 10, "1. Run:\n````\nif a:\n    **b** # a long line\n\n```\nc\n````\n2. End");
}

#[test]
fn common_languages_are_highlighted() {
    let cases = [
        ("ts", "const a: string = \"text\";"),
        ("jsx", "const a = <b c=\"text\" />;"),
        ("toml", "a = \"text\""),
        ("rust,ignore", "let a = \"text\";"),
        ("Python", "a = \"text\""),
        ("shell", "echo \"text\""),
        ("json", "{\"key\": \"text\"}"),
        ("yaml", "a: \"text\""),
        ("cmd/main.go", "var a = \"text\""),
    ];
    for (language, code) in cases {
        let lines = draw(&format!("```{language}\n{code}\n```"), 80);
        assert_eq!(styled(&lines, Style::color(Color::Green)), ["\"text\""], "{language}");
    }
    assert!(styled(&draw("```c\n/* a\nb */ int c;", 80), Style::DIM).contains(&"b */"));
    check("```unknown\nlet a\n```", 80, "```unknown\nlet a\n```");
}

/// What is drawn at the end is all that was still held, and `pending` works on just that.
#[test]
fn little_is_held_back_in_any_long_block() {
    let cases = [
        ("", "word "),
        ("", "x"),
        ("", "字"),
        ("a", "\u{301}"),
        ("a", " "),
        ("**", "[a `b` *"),
        ("", "line\n"),
        ("", "- item\n"),
        ("", "> "),
        ("# ", "word "),
        ("a|b\n-|-\n", "c|d\n"),
        ("a|b\n-|-\n", "c|"),
        ("```\n", "code\n"),
        ("```js\n", "(("),
        ("```json\n", "[\n"),
    ];
    for (start, unit) in cases {
        let mut markdown = Markdown::default();
        markdown.push(&(start.to_owned() + &unit.repeat(20_000 / unit.len())), 80);
        let held = texts(&markdown.finish(80)).concat().len();
        assert!(held < 6000, "{held} bytes of {unit:?}");
    }
}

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
        prop_assert!(!texts(&lines).concat().contains(is_unsafe));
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

#[test]
fn a_patch_is_coloured_by_its_hunks() {
    let lines = patch("diff --git a/f b/f\n--- a/f\n+++ b/f\n@@ -1 +1 @@\n--- a\r\n+\x1b[8mb\n");
    assert_eq!(styled(&lines, Style::color(Color::Red)), ["--- a"]);
    assert_eq!(styled(&lines, Style::color(Color::Green)), ["+�[8mb"]);
}

#[test]
fn a_tool_s_hunks_are_counted_and_bounded() {
    let hunk = |path: &str, old: Option<&str>, new: &str| Diff {
        path: path.into(),
        old_text: old.map(str::to_owned),
        new_text: new.to_owned(),
    };
    let edit = [hunk("/w/f", Some("a\nb\n"), "a\nc\n"), hunk("/w/f", Some("d"), "")];
    let expected = ["f +1 -2", "  a", "- b", "+ c", "⋮", "- d"];
    assert_eq!(texts(&diffs(&edit, Path::new("/w"))), expected);

    let lines = texts(&diffs(&[hunk("/g", None, &"x\n".repeat(100))], Path::new("/w")));
    assert_eq!((&*lines[0], &*lines[41]), ("/g +100 -0", "… 60 more lines"));
}

#[test]
fn a_plan_is_a_checklist() {
    let todos = [("Read", TodoStatus::Completed), ("Fix\nthe bug", TodoStatus::InProgress)];
    let todos = todos.map(|(content, status)| Todo { content: content.to_owned(), status });
    assert_eq!(texts(&plan(&todos, 12)), ["  ✓ Read", "  ▸ Fix the", "    bug"]);
}
