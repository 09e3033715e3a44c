//! Makes the bytes of a frame.
//!
//! Finished lines are written once, and scroll away as any program's do. Below them is the live
//! region, whose rows are rewritten in place. All moves are relative to the cursor, so the terminal
//! is never asked where that is.

use super::text::{Line, Styling};

/// Terminals that know synchronized output show a frame whole. The cursor is hidden for the rest.
const BEGIN: &[u8] = b"\x1b[?2026h\x1b[?25l";
const END: &[u8] = b"\x1b[?25h\x1b[?2026l";
/// From the cursor's row down. tmux takes an erase from the top left corner for a cleared screen,
/// which it would copy to the scrollback, so this starts one column in.
const ERASE_DOWN: &[u8] = b"\r\x1b[C\x1b[J\r\x1b[K";

/// The live region. No row is wider than the terminal, and together they fit its height.
#[derive(Default, PartialEq)]
pub(super) struct Live {
    pub(super) rows: Vec<Line>,
    /// Row and column.
    pub(super) cursor: (usize, usize),
}

pub(super) struct Screen {
    styling: Styling,
    shown: Live,
    size: (usize, usize),
}

impl Screen {
    pub(super) fn new(styling: Styling) -> Self {
        Self { styling, shown: Live::default(), size: (0, 0) }
    }

    /// Adds `finished` to the scrollback, and shows `live` below it.
    pub(super) fn draw(&mut self, finished: &[Line], live: Live, size: (usize, usize)) -> Vec<u8> {
        let mut out = Vec::new();
        let is_resized = std::mem::replace(&mut self.size, size) != size;
        if finished.is_empty() && live == self.shown && !is_resized {
            return out;
        }
        out.extend(BEGIN);
        move_cursor(&mut out, self.rows_above_cursor(), 'A');
        if is_resized || !finished.is_empty() || live.rows.len() < self.shown.rows.len() {
            out.extend(ERASE_DOWN);
            self.shown.rows.clear();
        }
        for line in finished {
            line.write(&mut out, self.styling);
            out.extend(b"\r\n");
        }
        for (index, row) in live.rows.iter().enumerate() {
            out.extend(if index == 0 { &b"\r"[..] } else { b"\r\n" });
            if self.shown.rows.get(index) != Some(row) {
                out.extend(b"\x1b[K");
                row.write(&mut out, self.styling);
            }
        }
        out.push(b'\r');
        move_cursor(&mut out, live.rows.len().saturating_sub(live.cursor.0 + 1), 'A');
        move_cursor(&mut out, live.cursor.1, 'C');
        out.extend(END);
        self.shown = live;
        out
    }

    /// Blanks the screen, so that the next frame starts at its top.
    pub(super) fn clear(&mut self) -> Vec<u8> {
        self.shown = Live::default();
        b"\x1b[H\x1b[2J".into()
    }

    /// A terminal that has become narrower has wrapped the rows that no longer fit.
    fn rows_above_cursor(&self) -> usize {
        let (Live { rows, cursor: (row, column) }, width) = (&self.shown, self.size.0);
        let above: usize = rows.iter().take(*row).map(|line| line.rows(width).len().max(1)).sum();
        let own = rows.get(*row).map_or(0, |line| line.rows(width).len().saturating_sub(1));
        above + own.min(column / width)
    }
}

/// A count of 0 would move by one.
fn move_cursor(out: &mut Vec<u8>, count: usize, direction: char) {
    if count > 0 {
        out.extend(format!("\x1b[{count}{direction}").as_bytes());
    }
}

/// What a dumb terminal gets: the finished lines, and then a prompt that the user's Enter ends.
#[derive(Default)]
pub(super) struct Printer {
    open_prompt: Option<String>,
}

impl Printer {
    pub(super) fn print(&mut self, finished: &[Line], prompt: Option<String>) -> Vec<u8> {
        let mut out = Vec::new();
        if finished.is_empty() && prompt == self.open_prompt {
            return out;
        }
        out.extend(self.open_prompt.take().map(|_| b'\n'));
        for line in finished {
            line.write(&mut out, Styling::None);
            out.push(b'\n');
        }
        out.extend(prompt.as_deref().unwrap_or_default().as_bytes());
        self.open_prompt = prompt;
        out
    }

    /// The terminal has echoed the user's Enter.
    pub(super) fn line_was_read(&mut self) {
        self.open_prompt = None;
    }
}
