//! A block of code. It gets no margin and no marks, even in a list, so that it copies cleanly.

use super::Piece;
use super::page::Page;
use crate::terminal::render::highlight::Highlighter;
use crate::terminal::text::{Line, Style};

/// The default is a line of indented code.
#[derive(Clone, Default)]
pub(super) struct Code {
    pub(super) highlighter: Highlighter,
    /// The backticks or tildes that opened the block, and the spaces before them.
    fence: String,
    indent: usize,
    /// The last row so far of a line that comes in pieces.
    rest: String,
}

impl Code {
    pub(super) fn fenced(line: &str, info: &str, page: &mut Page) -> Self {
        let text = line.trim_start_matches(' ');
        let fence = text.chars().take_while(|&c| text.starts_with(c)).collect();
        page.draw_markers();
        page.bare_row(Line::new(text, Style::DIM));
        let indent = line.len() - text.len();
        Self { highlighter: Highlighter::new(info), fence, indent, rest: String::new() }
    }

    pub(super) fn is_fenced(&self) -> bool {
        !self.fence.is_empty()
    }

    /// Takes the first piece of a line, and tells whether the block goes on after it.
    pub(super) fn start_line(&mut self, line: &str, piece: Piece, page: &mut Page) -> bool {
        let spaces = line.len() - line.trim_start_matches(' ').len();
        let text = line.trim_matches(' ');
        let closes = spaces < self.indent + 4
            && text.starts_with(&self.fence)
            && text.chars().all(|c| self.fence.starts_with(c));
        if closes {
            page.bare_row(Line::new(text, Style::DIM));
        } else {
            self.push(&line[spaces.min(self.indent)..], piece, page);
        }
        !closes
    }

    /// A line that is too long to wait for is drawn plain, and broken at the terminal's width.
    pub(super) fn push(&mut self, text: &str, piece: Piece, page: &mut Page) {
        if piece == Piece::Last && self.rest.is_empty() {
            return page.bare_row(self.highlighter.line(text));
        }
        let text = std::mem::take(&mut self.rest) + text;
        let mut rows = Line::new(&text, Style::PLAIN).rows(page.width);
        if piece == Piece::Partial && rows.len() > 1 {
            self.rest = rows.pop().unwrap_or_default().text();
        }
        rows.into_iter().for_each(|row| page.bare_row(row));
    }
}
