//! Styled text, which is all that the terminal face draws.
//!
//! A [`Span`] cannot hold a control character, so nothing from a model, a tool or a file reaches
//! the terminal as an escape sequence.

/// One of the terminal's own colours, so that it suits the user's theme.
#[derive(Debug, Clone, Copy, PartialEq, Eq)]
pub(super) enum Color {
    Red,
    Green,
    Yellow,
    Blue,
    Magenta,
    Cyan,
}

#[derive(Debug, Clone, Copy, Default, PartialEq, Eq)]
pub(super) struct Style {
    pub(super) color: Option<Color>,
    pub(super) bold: bool,
    pub(super) dim: bool,
    pub(super) italic: bool,
    pub(super) underline: bool,
    pub(super) reverse: bool,
}

#[derive(Debug, Clone, PartialEq, Eq)]
pub(super) struct Span {
    text: String,
    pub(super) style: Style,
}

impl Span {
    pub(super) fn new(text: &str, style: Style) -> Self {
        Self { text: text.replace(char::is_control, "\u{fffd}"), style }
    }

    pub(super) fn text(&self) -> &str {
        &self.text
    }
}

/// One line, which may be wider than the terminal.
#[derive(Debug, Clone, Default, PartialEq, Eq)]
pub(super) struct Line(pub(super) Vec<Span>);
