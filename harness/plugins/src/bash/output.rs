//! Keeps the end of a stream in memory, and its beginning in a file.

use std::collections::VecDeque;
use std::fs::File;
use std::io::Write;
use std::path::PathBuf;
use std::sync::Arc;

use super::spill::Spills;

/// One output stream of a command.
pub(super) struct Capture {
    tail: VecDeque<u8>,
    tail_limit: usize,
    /// Bytes that fell out of `tail` since the last `take`.
    omitted: u64,
    spills: Arc<Spills>,
    spill: Spill,
    spill_room: usize,
}

enum Spill {
    NotNeeded,
    Open(File, PathBuf),
    /// The limit was reached, or the disk is full.
    Partial(PathBuf),
    Failed,
}

/// Whether more bytes can follow.
#[derive(Clone, Copy, PartialEq)]
pub(super) enum Stream {
    Open,
    Ended,
}

impl Capture {
    pub(super) fn new(tail_limit: usize, spill_limit: usize, spills: Arc<Spills>) -> Self {
        let (tail, spill) = (VecDeque::new(), Spill::NotNeeded);
        Self { tail, tail_limit, omitted: 0, spills, spill, spill_room: spill_limit }
    }

    pub(super) fn push(&mut self, bytes: &[u8]) {
        self.tail.extend(bytes);
        let excess = self.tail.len().saturating_sub(self.tail_limit);
        if excess > 0 && matches!(self.spill, Spill::NotNeeded) {
            let created = self.spills.create();
            self.spill = created.map_or(Spill::Failed, |(file, path)| Spill::Open(file, path));
            self.save(&Vec::from(self.tail.clone()));
        } else {
            self.save(bytes);
        }
        self.tail.drain(..excess);
        self.omitted += excess as u64;
    }

    fn save(&mut self, bytes: &[u8]) {
        let Spill::Open(file, path) = &mut self.spill else { return };
        let fitting = &bytes[..bytes.len().min(self.spill_room)];
        self.spill_room -= fitting.len();
        if file.write_all(fitting).is_err() || fitting.len() < bytes.len() {
            self.spill = Spill::Partial(std::mem::take(path));
        }
    }

    /// The text that came since the last call, cut only between characters.
    pub(super) fn take(&mut self, stream: Stream) -> String {
        let mut omitted = std::mem::take(&mut self.omitted);
        if omitted > 0 {
            let partial = self.tail.iter().take(3).take_while(|&&byte| byte & 0xc0 == 0x80).count();
            self.tail.drain(..partial);
            omitted += partial as u64;
        }
        let bytes = &*self.tail.make_contiguous();
        let held_back = if stream == Stream::Open { unfinished_character(bytes) } else { 0 };
        let whole = bytes.len() - held_back;
        let text = String::from_utf8_lossy(&bytes[..whole]).into_owned();
        self.tail.drain(..whole);
        if omitted == 0 {
            return text;
        }
        let saved = match &self.spill {
            Spill::Open(_, path) => format!("; full output: {}", path.display()),
            Spill::Partial(path) => format!("; start of the output: {}", path.display()),
            Spill::NotNeeded | Spill::Failed => String::new(),
        };
        format!("[{omitted} earlier bytes omitted{saved} ]\n{text}")
    }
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

    #[test]
    fn a_character_split_between_two_reads_arrives_whole() {
        let mut capture = Capture::new(100, 0, Arc::default());
        capture.push(&"a🦀".as_bytes()[..3]);
        assert_eq!(capture.take(Stream::Open), "a");
        capture.push(&"a🦀".as_bytes()[3..]);
        assert_eq!(capture.take(Stream::Open), "🦀");
    }

    #[tokio::test]
    async fn the_tail_starts_at_a_character_and_the_file_holds_everything() {
        let mut capture = Capture::new(6, 100, Arc::default());
        capture.push("🦀".as_bytes());
        capture.push("🦀🦀".as_bytes());
        let text = capture.take(Stream::Ended);
        assert!(text.starts_with("[8 earlier bytes") && text.ends_with("]\n🦀"), "{text}");
        let Spill::Open(_, path) = &capture.spill else { panic!("nothing was saved") };
        assert_eq!(std::fs::read_to_string(path).unwrap(), "🦀🦀🦀");
    }
}
