//! Reads a log file, and tells a torn end from damage.
//!
//! Whatever is wrong after the last `turn/end` belongs to a turn that a crash cut short, so the
//! log ends there. Anything wrong before it is damage.

use std::fs::File;
use std::io::{self, ErrorKind};
use std::ops::Range;
use std::path::{Path, PathBuf};
use std::sync::Arc;

use harness_kernel::log::{Body, Event, Header, StoreError};
use memchr::memmem::{self, Finder};

use super::segments::{Segment, Segments};
use super::{Compression, Stamp, failed, stamp};
use crate::stores::lines;

/// A page ends with the line that passes either limit.
const PAGE_EVENTS: usize = 1024;
const PAGE_BYTES: usize = 1 << 20;
/// Inside a JSON string the closing quote would be escaped.
const TURN_END: &str = "\"turn/end\"";

pub(super) struct Reader {
    pub(super) header: Header,
    pub(super) next_seq: u64,
    lines: Lines,
    /// The `seq` of the first event in the current segment.
    segment_seq: u64,
    /// Set once the sound part of the file has been read.
    end: Option<End>,
    /// The file, when the pass that is under way began.
    seen: Stamp,
}

/// The start of a segment, from which a file can be read on.
#[derive(Clone, Copy)]
pub(super) struct Place {
    /// How many bytes, lines and events come before it.
    offset: u64,
    lines: u64,
    pub(super) seq: u64,
}

/// How a log ends.
pub(super) struct End {
    /// The length of its sound segments.
    pub(super) length: u64,
    /// The sound lines after those.
    pub(super) salvage: Vec<u8>,
    /// Names a whole line that is unsound; it and all after it are lost.
    pub(super) bad_line: Option<String>,
    lines: u64,
}

impl Reader {
    pub(super) fn open(path: &Path) -> Result<Self, StoreError> {
        let seen = stamp(path)?;
        let segments = File::open(path).and_then(|file| Segments::new(file, Compression::of(path)));
        let mut lines = Lines {
            path: path.to_owned(),
            segments: segments.map_err(failed("read", path))?,
            segment: Segment::default(),
            segment_offset: 0,
            segment_line: 0,
            current: 0..0,
            number: 0,
        };
        let header = if lines.advance()? {
            lines::parse_header(lines.current())
        } else {
            Err("the log has no header".into())
        };
        let header = header.map_err(|cause| lines.damaged(lines.number.max(1), cause))?;
        Ok(Self { header, next_seq: 0, lines, segment_seq: 0, end: None, seen })
    }

    /// The next events with a `seq` of at least `from`. It is empty at the end.
    pub(super) fn page(&mut self, from: u64) -> Result<Vec<Arc<Event>>, StoreError> {
        let (mut page, mut bytes) = (Vec::new(), 0);
        while page.len() < PAGE_EVENTS
            && bytes < PAGE_BYTES
            && let Some(events) = self.next_line()?
        {
            page.extend(events.into_iter().filter(|event| event.seq >= from).map(Arc::new));
            bytes += if page.is_empty() { 0 } else { self.lines.current.len() };
        }
        Ok(page)
    }

    /// The events on the next line.
    pub(super) fn next_line(&mut self) -> Result<Option<Vec<Event>>, StoreError> {
        if self.end.is_some() {
            return Ok(None);
        }
        let before = self.lines.segment_offset;
        let found = self.lines.advance()?;
        if self.lines.segment_offset != before {
            self.segment_seq = self.next_seq;
        }
        if !found {
            self.end = Some(self.lines.end_before(self.lines.segment.text.len()));
            return Ok(None);
        }
        match lines::parse_line(self.lines.current()).and_then(|events| self.in_order(events)) {
            Ok(events) => Ok(Some(events)),
            Err(cause) => self.end_at_bad_line(cause).map(|()| None),
        }
    }

    fn in_order(&mut self, events: Vec<Event>) -> Result<Vec<Event>, String> {
        if let Some(first) = events.first().filter(|first| first.seq != self.next_seq) {
            return Err(format!("found event {} where {} is due", first.seq, self.next_seq));
        }
        self.next_seq += events.len() as u64;
        Ok(events)
    }

    fn end_at_bad_line(&mut self, cause: String) -> Result<(), StoreError> {
        let (number, lines) = (self.lines.number, &mut self.lines);
        let mut end = lines.end_before(lines.current.start);
        if lines.current().ends_with(b"\n") {
            end.bad_line = Some(format!("{}:{number}: {cause}", lines.path.display()));
            loop {
                if memmem::find(lines.current(), TURN_END.as_bytes()).is_some() {
                    return Err(lines.damaged(number, cause));
                }
                if !lines.advance()? {
                    break;
                }
            }
        }
        self.end = Some(end);
        Ok(())
    }

    /// Blames the line that was read last.
    pub(super) fn damaged(&self, cause: String) -> StoreError {
        self.lines.damaged(self.lines.number, cause)
    }

    /// How the file ends, once it has been read.
    pub(super) fn into_end(self) -> Option<End> {
        self.end
    }

    /// After the end, starts again from the last sound segment if the file has changed.
    pub(super) fn go_on_if_changed(&mut self) -> Result<(), StoreError> {
        let Some(end) = &self.end else { return Ok(()) };
        let now = stamp(&self.lines.path)?;
        if now != self.seen {
            self.lines.restart(end.length, end.lines)?;
            if end.length == 0 {
                self.lines.advance()?;
            }
            (self.next_seq, self.end, self.seen) = (self.segment_seq, None, now);
        }
        Ok(())
    }

    /// Its file, as that was when the pass began.
    pub(super) fn file(&self) -> (&Path, Stamp) {
        (&self.lines.path, self.seen)
    }

    /// The start of the segment that was read last, unless that holds the header.
    pub(super) fn place(&self) -> Option<Place> {
        let here = (self.lines.segment_offset, self.lines.segment_line);
        let (offset, lines) = self.end.as_ref().map_or(here, |end| (end.length, end.lines));
        (offset > 0).then_some(Place { offset, lines, seq: self.segment_seq })
    }

    pub(super) fn go_to(&mut self, place: Place) -> Result<(), StoreError> {
        (self.next_seq, self.segment_seq, self.end) = (place.seq, place.seq, None);
        self.lines.restart(place.offset, place.lines)
    }

    /// The newest title in the part of the file that can be read, and whether that ends in a turn.
    /// The header gets the folder that the session has moved to.
    pub(super) fn outline(&mut self) -> (Option<String>, bool) {
        let (mut title, mut in_turn) = (None, false);
        let wanted =
            ["\"session/title\"", "\"turn/start\"", TURN_END, "\"session/moved\""].map(Finder::new);
        while self.lines.advance() == Ok(true) {
            if wanted.iter().any(|name| name.find(self.lines.current()).is_some())
                && let Ok([event]) = lines::parse_line(self.lines.current()).as_deref()
            {
                match event.body() {
                    Body::Title(data) => title = Some(data.title.clone()),
                    Body::TurnStart(_) => in_turn = true,
                    Body::TurnEnd(_) => in_turn = false,
                    Body::Moved(moved) => self.header.cwd = Some(moved.cwd.clone()),
                    _ => {}
                }
            }
        }
        (title, in_turn)
    }
}

/// The lines of a file that are not blank.
struct Lines {
    path: PathBuf,
    segments: Segments,
    segment: Segment,
    /// How many bytes and lines of the file come before `segment`.
    segment_offset: u64,
    segment_line: u64,
    current: Range<usize>,
    number: u64,
}

impl Lines {
    fn advance(&mut self) -> Result<bool, StoreError> {
        loop {
            let start = self.current.end;
            let rest = &self.segment.text[start..];
            if !rest.is_empty() {
                let length = memchr::memchr(b'\n', rest).map_or(rest.len(), |at| at + 1);
                self.current = start..start + length;
                self.number += 1;
                if !self.current().trim_ascii().is_empty() {
                    return Ok(true);
                }
            } else if self.segment.torn {
                return Ok(false);
            } else {
                (self.segment_offset, self.segment_line) = (self.segments.offset, self.number);
                let segment = self.segments.next().map_err(|error| self.unreadable(error))?;
                self.segment = segment.unwrap_or(Segment { text: Vec::new(), torn: true });
                self.current = 0..0;
            }
        }
    }

    fn current(&self) -> &[u8] {
        &self.segment.text[self.current.clone()]
    }

    /// The end of a log whose current segment is sound for its first `length` bytes.
    fn end_before(&self, length: usize) -> End {
        let mut salvage = self.segment.text[..length].to_vec();
        if salvage.last().is_some_and(|last| *last != b'\n') {
            salvage.push(b'\n');
        }
        End { length: self.segment_offset, salvage, bad_line: None, lines: self.segment_line }
    }

    fn restart(&mut self, offset: u64, lines: u64) -> Result<(), StoreError> {
        (self.segment, self.current) = (Segment::default(), 0..0);
        (self.segment_offset, self.segment_line, self.number) = (offset, lines, lines);
        self.segments.seek(offset).map_err(failed("read", &self.path))
    }

    fn unreadable(&self, error: io::Error) -> StoreError {
        match error.kind() {
            ErrorKind::InvalidData => self.damaged(self.number + 1, error.to_string()),
            _ => failed("read", &self.path)(error),
        }
    }

    fn damaged(&self, line: u64, cause: String) -> StoreError {
        StoreError::Damaged { place: format!("{}:{line}", self.path.display()), cause }
    }
}
