//! Numbers a range of a file's lines, in memory that does not depend on the file.

use std::fmt::Write;
use std::io::{self, BufRead, BufReader, Read};

use tokio_util::sync::CancellationToken;

/// A NUL among this many first bytes marks a binary file.
pub(super) const SNIFFED_BYTES: usize = 8192;
const BOM: &[u8] = "\u{feff}".as_bytes();

#[derive(Clone, Copy)]
pub(super) struct Window {
    /// The first line, from 1.
    pub(super) offset: usize,
    pub(super) max_lines: usize,
    pub(super) max_line_chars: usize,
    pub(super) max_bytes: usize,
}

pub(super) enum Refusal {
    Binary,
    NotUtf8 { line: usize },
    PastTheEnd { lines: usize },
    Io(io::Error),
}

impl From<io::Error> for Refusal {
    fn from(error: io::Error) -> Self {
        Self::Io(error)
    }
}

impl Window {
    /// The lines as `N: text`, then a note of what follows them.
    pub(super) fn render(
        self,
        file: impl Read,
        cancel: &CancellationToken,
    ) -> Result<String, Refusal> {
        let mut reader = BufReader::with_capacity(64 << 10, Cancellable { file, cancel });
        let start = reader.fill_buf()?;
        if start[..start.len().min(SNIFFED_BYTES)].contains(&0) {
            return Err(Refusal::Binary);
        }
        if start.starts_with(BOM) {
            reader.consume(BOM.len());
        }
        let mut passed = 0;
        while passed + 1 < self.offset && reader.skip_until(b'\n')? > 0 {
            passed += 1;
        }

        let mut shown = String::new();
        while !reader.fill_buf()?.is_empty() {
            let number = passed + 1;
            let line = if number - self.offset < self.max_lines {
                Some(self.line(&mut reader, number)?)
            } else {
                None
            };
            match line.filter(|line| shown.is_empty() || shown.len() + line.len() < self.max_bytes)
            {
                Some(line) => drop(writeln!(shown, "{number}: {line}")),
                None => {
                    return Ok(format!("{shown}\n(More follows: continue with offset={number})"));
                }
            }
            passed = number;
        }
        if shown.is_empty() && self.offset > 1 {
            return Err(Refusal::PastTheEnd { lines: passed });
        }
        Ok(format!("{shown}\n(End of file: {passed} lines)"))
    }

    fn line(self, reader: &mut impl BufRead, number: usize) -> Result<String, Refusal> {
        // Enough for one character more than is shown, however wide they are.
        let room = self.max_line_chars.saturating_add(2).saturating_mul(4);
        let mut bytes = Vec::new();
        reader.take(room as u64).read_until(b'\n', &mut bytes)?;
        if bytes.pop_if(|last| *last == b'\n').is_some() {
            bytes.pop_if(|last| *last == b'\r');
        } else {
            reader.skip_until(b'\n')?;
        }
        let text = bytes.utf8_chunks().next().map_or("", |chunk| chunk.valid());
        match text.char_indices().nth(self.max_line_chars) {
            Some((cut, _)) => Ok(format!("{}… (line cut)", &text[..cut])),
            None if text.len() < bytes.len() => Err(Refusal::NotUtf8 { line: number }),
            None => Ok(text.to_owned()),
        }
    }
}

/// A reader that fails once `cancel` fires, so that no file is too large to give up on.
pub(super) struct Cancellable<'a, R> {
    pub(super) file: R,
    pub(super) cancel: &'a CancellationToken,
}

impl<R: Read> Read for Cancellable<'_, R> {
    fn read(&mut self, buffer: &mut [u8]) -> io::Result<usize> {
        if self.cancel.is_cancelled() {
            return Err(io::Error::other("cancelled"));
        }
        self.file.read(buffer)
    }
}
