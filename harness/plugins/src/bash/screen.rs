//! Follows the cursor as a terminal does, so that a line that is redrawn leaves only its last state.

use memchr::{memchr, memchr3, memrchr};

use super::escape::{BACKSPACE, Control, ESCAPE, Sequence};

/// How far back the cursor can always go, in bytes.
const REACH: usize = 16 << 10;

/// The newest output, which the command can still redraw. Bytes that redraw nothing pass unchanged,
/// even CRLF and what is not UTF-8.
#[derive(Default)]
pub(super) struct Screen {
    text: Vec<u8>,
    cursor: usize,
    saved_cursor: Option<usize>,
    /// Whether nothing but styles came since a carriage return, which may be half of a CRLF.
    after_return: bool,
    after_style: bool,
    sequence: Option<Sequence>,
}

impl Screen {
    /// Draws `bytes`, and gives the text that is now out of the cursor's reach.
    pub(super) fn push(&mut self, mut bytes: &[u8]) -> Vec<u8> {
        while let Some((&first, rest)) = bytes.split_first() {
            if let Some(sequence) = &mut self.sequence {
                if !sequence.can_take(first) {
                    self.abandon_sequence();
                    continue;
                }
                if let Some(control) = sequence.push(first) {
                    self.sequence = None;
                    self.apply(control);
                }
                bytes = rest;
                continue;
            }
            let plain = memchr3(b'\r', BACKSPACE, ESCAPE, bytes).unwrap_or(bytes.len());
            match first {
                b'\r' => self.apply(Control::Return),
                BACKSPACE => self.apply(Control::Left(1)),
                ESCAPE => self.sequence = Some(Sequence::new()),
                _ => self.write(&bytes[..plain]),
            }
            bytes = &bytes[plain.max(1)..];
        }
        self.remove_start(self.text.len().saturating_sub(REACH))
    }

    /// Gives all the text, but for a character that has not arrived whole.
    pub(super) fn take(&mut self) -> Vec<u8> {
        self.remove_start(self.text.len() - unfinished_character(&self.text))
    }

    /// Gives all the text, when no more can follow.
    pub(super) fn finish(&mut self) -> Vec<u8> {
        self.abandon_sequence();
        self.remove_start(self.text.len())
    }

    fn remove_start(&mut self, length: usize) -> Vec<u8> {
        self.cursor = self.cursor.saturating_sub(length);
        self.saved_cursor = self.saved_cursor.map(|saved| saved.saturating_sub(length));
        let rest = self.text.split_off(length);
        std::mem::replace(&mut self.text, rest)
    }

    /// What only began like an escape sequence is text.
    fn abandon_sequence(&mut self) {
        if let Some(sequence) = self.sequence.take() {
            self.write(&sequence.into_bytes());
        }
    }

    /// New text replaces the whole rest of its line. A terminal would leave the end of a longer
    /// frame, as in `doneloading 99%`.
    fn write(&mut self, mut bytes: &[u8]) {
        self.after_style = false;
        if std::mem::take(&mut self.after_return)
            && bytes.starts_with(b"\n")
            && self.line_end() == self.text.len()
        {
            self.text.push(b'\r');
        }
        while self.cursor < self.text.len() && !bytes.is_empty() {
            let (line, rest) = bytes.split_at(memchr(b'\n', bytes).unwrap_or(bytes.len()));
            if line.is_empty() {
                self.next_line();
                bytes = &rest[1..];
            } else {
                self.replace_rest_of_line(line);
                bytes = rest;
            }
        }
        self.text.extend_from_slice(bytes);
        self.cursor += bytes.len();
    }

    fn apply(&mut self, control: Control) {
        let after_style = std::mem::replace(&mut self.after_style, control == Control::Style);
        // `grep` and GCC follow each colour with an erase, even after the CR of a CRLF.
        if control == Control::Style || (after_style && control == Control::EraseRight) {
            return;
        }
        self.after_return = control == Control::Return;
        match control {
            Control::Return => self.cursor = self.line_start(),
            Control::Left(count) => self.left(count),
            Control::Right(count) => self.right(count),
            Control::Column(column) => {
                self.cursor = self.line_start();
                self.right(column - 1);
            }
            Control::Up(count) => self.up(count),
            Control::Down(count) => self.down(count),
            Control::EraseRight => self.replace_rest_of_line(b""),
            Control::EraseLine => {
                self.cursor = self.line_start();
                self.replace_rest_of_line(b"");
            }
            Control::EraseBelow => self.text.truncate(self.cursor),
            Control::Save => self.saved_cursor = Some(self.cursor),
            Control::Restore => {
                self.cursor = self.saved_cursor.unwrap_or(self.cursor).min(self.text.len());
            }
            Control::Style | Control::Other => {}
        }
    }

    fn replace_rest_of_line(&mut self, new: &[u8]) {
        let old = self.cursor..self.line_end();
        if let Some(saved) = self.saved_cursor.as_mut().filter(|saved| **saved > old.end) {
            *saved = *saved - old.len() + new.len();
        }
        self.text.splice(old, new.iter().copied());
        self.cursor += new.len();
    }

    fn next_line(&mut self) {
        let end = self.line_end();
        if end == self.text.len() {
            self.text.push(b'\n');
        }
        self.cursor = end + 1;
    }

    fn left(&mut self, count: usize) {
        let before = self.text[..self.cursor].iter().enumerate().rev();
        let starts = before.take_while(|it| *it.1 != b'\n').filter(|it| starts_character(*it.1));
        self.cursor = starts.take(count).last().map_or(self.cursor, |(index, _)| index);
    }

    /// Past the line's end it leaves one space, since some programs separate words by a move.
    fn right(&mut self, count: usize) {
        let end = self.line_end();
        let starts = (self.cursor..end).filter(|&index| starts_character(self.text[index]));
        match starts.chain([end]).nth(count) {
            Some(index) => self.cursor = index,
            None => {
                self.cursor = end;
                self.replace_rest_of_line(b" ");
            }
        }
    }

    fn up(&mut self, count: usize) {
        let mut line_ends = memchr::memrchr_iter(b'\n', &self.text[..self.cursor]);
        self.cursor = line_ends.nth(count).map_or(0, |end| end + 1);
    }

    /// It adds one line at most, so that a few bytes cannot make thousands.
    fn down(&mut self, count: usize) {
        let below = memchr::memchr_iter(b'\n', &self.text[self.cursor..]).nth(count - 1);
        match below {
            Some(offset) => self.cursor += offset + 1,
            None => {
                self.cursor = self.text.len();
                if self.line_start() < self.cursor {
                    self.next_line();
                }
            }
        }
    }

    fn line_start(&self) -> usize {
        memrchr(b'\n', &self.text[..self.cursor]).map_or(0, |end| end + 1)
    }

    fn line_end(&self) -> usize {
        memchr(b'\n', &self.text[self.cursor..]).map_or(self.text.len(), |end| self.cursor + end)
    }
}

fn starts_character(byte: u8) -> bool {
    byte & 0xc0 != 0x80
}

/// How many bytes at the end begin a character that has not arrived whole.
fn unfinished_character(bytes: &[u8]) -> usize {
    let last = bytes.utf8_chunks().last().map_or(&[][..], |chunk| chunk.invalid());
    let could_go_on = str::from_utf8(last).is_err_and(|error| error.error_len().is_none());
    if could_go_on { last.len() } else { 0 }
}

#[cfg(test)]
mod tests {
    use super::*;

    fn drawn(bytes: &[u8], read_size: usize) -> Vec<u8> {
        let mut screen = Screen::default();
        let mut text: Vec<u8> = bytes.chunks(read_size).flat_map(|it| screen.push(it)).collect();
        text.extend(screen.finish());
        text
    }

    #[track_caller]
    fn check(printed: &str, shown: &str) {
        for read_size in [1, 2, 3, printed.len()] {
            assert_eq!(String::from_utf8_lossy(&drawn(printed.as_bytes(), read_size)), shown);
        }
    }

    #[test]
    fn a_redrawn_line_leaves_its_last_state() {
        check("a\n\rloading 1%\rloading 99%\rdone\nb", "a\ndone\nb");
        check("1%\r2%\r", "2%");
        check("at 🦀\x08é\x08\x08\x08\x08\x08ok\x08", "ok");
        check("N\x08NA\x08A_\x08M", "NAM");
        check("at 10%\x1b[3D20%\x1b[4G30%", "at 30%");
        check("building\r\x1b[Kerror\nbuilding\x1b[2K", "error\n");
        check("at \x1b71\x1b82\x1b[u3", "at 3");
        check("one\x1b[5Ctwo", "one two");
    }

    #[test]
    fn redrawn_blocks_leave_their_last_state() {
        check("top\na 1\nb 1\n\x1b[2Aa 22\nb 22\nend", "top\na 22\nb 22\nend");
        check("a 1\nb 1\n\x1b[2A\x1b[2K\ra 2\r\x1b[2Bend", "a 2\nb 1\nend");
        check("top\na\nb\n\x1b[2F\x1b[Jc\n", "top\nc\n");
        check("a 1\n\x1b7\x1b[Aa 1000\x1b8end", "a 1000\nend");
        check("a\x1b[99Ab\x1b[99Bc", "b\nc");
    }

    #[test]
    fn styles_go_and_text_stays() {
        check("\x1b[1;31mred\x1b(B\x1b[m \x1b[38:5:1mé\x1b[?25l", "red é");
        check("\x1b]8;;file:///é\x1b\\link\x1b]8;;\x07.", "link.");
        check("first\n\x1b[2J\x1b[Hsecond", "first\nsecond");
        check("a\r\n\r\nb\t\0\r\n", "a\r\n\r\nb\t\0\r\n");
        check("\x1b[31m\x1b[Ka\r\x1b[m\x1b[K\n", "a\r\n");
        check("a\x1b]never ended\nb\x1b[", "a\x1b]never ended\nb\x1b[");
    }

    #[test]
    fn a_character_split_between_two_reads_arrives_whole() {
        let mut screen = Screen::default();
        screen.push(&"a🦀".as_bytes()[..3]);
        assert_eq!(screen.take(), b"a");
        screen.push(&"a🦀".as_bytes()[3..]);
        assert_eq!(screen.take(), "🦀".as_bytes());
    }

    #[test]
    fn arbitrary_bytes_never_grow() {
        let alphabet = b"\x1b\x1b\x1b[[[]\r\n\x08\x07\xf0\x9f0789;ABCDEFGJKmsu";
        let mut seed = 1_u32;
        let mut next = || {
            seed = seed.wrapping_mul(1_664_525).wrapping_add(1_013_904_223);
            alphabet[(seed >> 16) as usize % alphabet.len()]
        };
        let bytes: Vec<u8> = (0..500_000).map(|_| next()).collect();
        for read_size in [97, 64 << 10] {
            assert!(drawn(&bytes, read_size).len() < bytes.len());
        }
    }
}
