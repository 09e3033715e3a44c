use super::*;

#[test]
fn lines_wrap_at_words_and_never_inside_a_grapheme() {
    let wrap = |text, width| {
        Vec::from_iter(Line::new(text, Style::PLAIN).wrap(width).iter().map(Line::text))
    };
    assert_eq!(wrap("", 5), [""]);
    assert_eq!(wrap("  one two   three", 9), ["  one two", "three"]);
    assert_eq!(wrap("a abcdefghij b", 4), ["a", "abcd", "efgh", "ij b"]);
    assert_eq!(wrap("你好世界。再见", 8), ["你好世", "界。再见"]);
    assert_eq!(wrap("한국어 문장입니다", 12), ["한국어", "문장입니다"]);
    assert_eq!(wrap("👨‍👩‍👧🇰🇷e\u{301}e\u{301}", 3), ["👨‍👩‍👧", "🇰🇷e\u{301}", "e\u{301}"]);
    assert_eq!(wrap("你好", 0), ["你", "好"]);
    assert_eq!(Line::new("你好世界", Style::PLAIN).truncate(6).text(), "你好…");
}

#[test]
fn a_line_is_written_with_as_much_style_as_is_asked_for() {
    let line = Line::new("a\x1b\u{9b}\u{202e}", Style::color(Color::Red).bold());
    let written = [Styling::Color, Styling::NoColor, Styling::None].map(|styling| {
        let mut bytes = Vec::new();
        line.write(&mut bytes, styling);
        String::from_utf8(bytes).unwrap()
    });
    assert_eq!(written, ["\x1b[1;31ma���\x1b[0m", "\x1b[1ma���\x1b[0m", "a���"]);
}
