//! Moves sessions between stores, as the lines of their logs, one log after another.

use std::io::{self, BufRead, Read, Write};
use std::sync::Arc;

use anyhow::{Context, anyhow, bail, ensure};
use futures_util::TryStreamExt;
use harness_kernel::log::{Event, Header, SessionId, Store, StoreError};

use crate::stores::lines;

/// In an exported header, so that a file that was cut at the end of a line is noticed.
const COUNT: &str = "exportedEvents";
const MAX_LINE_BYTES: u64 = 512 << 20;
const ZSTD_MAGIC: [u8; 4] = [0x28, 0xb5, 0x2f, 0xfd];

/// A whole session.
pub struct Log {
    header: Header,
    events: Vec<Arc<Event>>,
}

impl Log {
    /// Reads a session as it is now, without locking it.
    pub async fn export(store: &dyn Store, id: &SessionId) -> Result<Self, StoreError> {
        let header = store.header(id).await?;
        Ok(Self { header, events: store.read(id, 0).await?.try_concat().await? })
    }

    /// The session's id.
    pub fn id(&self) -> &SessionId {
        &self.header.id
    }

    /// Writes the lines that [`Logs`] reads.
    pub fn write(mut self, out: &mut impl Write) -> io::Result<()> {
        self.header.rest.insert(COUNT.into(), self.events.len().into());
        out.write_all(&lines::header_line(&self.header)?)?;
        let (mut events, mut line) = (&self.events[..], Vec::new());
        while !events.is_empty() {
            line.clear();
            events = &events[lines::write_line(events, true, &mut line)?..];
            out.write_all(&line)?;
        }
        Ok(())
    }

    /// Stores the events that `store` lacks, in one write, and says whether anything changed.
    /// A session of the same id that is not the beginning of this one is left alone.
    pub async fn import(&self, store: &dyn Store) -> anyhow::Result<bool> {
        let id = self.id();
        let (mut writer, stored) = match store.create(&self.header).await {
            Err(StoreError::Exists(_)) => {
                let present = Self::export(store, id).await?;
                ensure!(present.begins(self), "session `{id}` already exists, with another log");
                if present.events.len() == self.events.len() {
                    return Ok(false);
                }
                (store.acquire(id).await?.writer, present.events.len())
            }
            created => (created?, 0),
        };
        let written = writer.append(&self.events[stored..]).await;
        writer.release().await;
        Ok(written.map(|()| true)?)
    }

    fn begins(&self, other: &Self) -> bool {
        let same = |(a, b): (&Arc<Event>, &Arc<Event>)| (a.time, a.body()) == (b.time, b.body());
        self.header == other.header
            && self.events.len() <= other.events.len()
            && self.events.iter().zip(&other.events).all(same)
    }
}

/// The sessions in an export, or in a log file of the JSONL store.
pub struct Logs<'a> {
    name: &'a str,
    input: Box<dyn BufRead + 'a>,
    line: Vec<u8>,
    line_number: u64,
    /// The header that ended the last log.
    next: Option<Header>,
}

impl<'a> Logs<'a> {
    /// Reads `input`, which may be compressed with zstd. Messages call it `name`.
    pub fn new(name: &'a str, mut input: impl BufRead + 'a) -> anyhow::Result<Self> {
        let start = input.fill_buf().with_context(|| format!("cannot read {name}"))?;
        let input: Box<dyn BufRead> = if start.starts_with(&ZSTD_MAGIC) {
            Box::new(io::BufReader::new(zstd::Decoder::with_buffer(input)?))
        } else {
            Box::new(input)
        };
        let mut logs = Self { name, input, line: Vec::new(), line_number: 0, next: None };
        ensure!(logs.advance()?, "{name} holds no session");
        logs.next = Some(lines::parse_header(&logs.line).map_err(|cause| logs.wrong(cause))?);
        Ok(logs)
    }

    /// The next session, checked to its end.
    pub fn next_log(&mut self) -> anyhow::Result<Option<Log>> {
        let Some(mut header) = self.next.take() else { return Ok(None) };
        let mut events = Vec::new();
        while self.next.is_none() && self.advance()? {
            match lines::parse_line(&self.line) {
                Ok(line) => {
                    let due = events.len() as u64;
                    if let Some(first) = line.first().filter(|first| first.seq != due) {
                        bail!(self.wrong(format!("event {} stands where {due} is due", first.seq)));
                    }
                    events.extend(line.into_iter().map(Arc::new));
                }
                Err(cause) => {
                    self.next =
                        Some(lines::parse_header(&self.line).map_err(|_| self.wrong(cause))?);
                }
            }
        }
        if let Some(count) = header.rest.remove(COUNT).filter(|count| *count != events.len()) {
            let (id, found) = (&header.id, events.len());
            bail!(self.wrong(format!("session `{id}` ends after {found} of its {count} events")));
        }
        Ok(Some(Log { header, events }))
    }

    /// Reads the next line that is not blank, and says whether there was one.
    fn advance(&mut self) -> anyhow::Result<bool> {
        loop {
            self.line.clear();
            let read = self.input.by_ref().take(MAX_LINE_BYTES).read_until(b'\n', &mut self.line);
            if read.with_context(|| format!("cannot read {}", self.name))? == 0 {
                return Ok(false);
            }
            self.line_number += 1;
            if self.line.len() as u64 == MAX_LINE_BYTES {
                bail!(self.wrong(format!("the line passes {} MiB", MAX_LINE_BYTES >> 20)));
            }
            if !self
                .line
                .strip_prefix("\u{feff}".as_bytes())
                .unwrap_or(&self.line)
                .trim_ascii()
                .is_empty()
            {
                return Ok(true);
            }
        }
    }

    fn wrong(&self, cause: String) -> anyhow::Error {
        anyhow!("{}:{}: {cause}", self.name, self.line_number)
    }
}
