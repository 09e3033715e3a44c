//! The one writer of a log file: it locks, repairs, appends and syncs.

use std::fs::{DirBuilder, File, TryLockError};
use std::io::{self, Read, Seek, SeekFrom, Write};
use std::os::unix::fs::{DirBuilderExt, MetadataExt, OpenOptionsExt};
use std::path::{Path, PathBuf};
use std::sync::Arc;

use async_trait::async_trait;
use harness_kernel::log::{Acquired, Event, Header, SessionId, StoreError, Writer, now_ms};
use parking_lot::Mutex;

use super::reader::{End, Reader};
use super::{Compression, Config, blocking, failed, layout, segments};
use crate::stores::lines;

/// A large batch is split into frames of about this size, so that readers hold little at once.
const FRAME_BYTES: usize = 1 << 20;

/// A log file that this process has locked.
pub(super) struct LogFile {
    file: File,
    id: SessionId,
    path: PathBuf,
    pack: bool,
    /// The size of what has been stored.
    length: u64,
    next_seq: u64,
    /// A write failed, and part of it may still follow `length`.
    dirty: bool,
    /// Folders whose entries lead to the file, until they have been synced.
    unsynced: Vec<PathBuf>,
}

impl LogFile {
    pub(super) fn create(config: &Config, header: &Header) -> Result<Self, StoreError> {
        let exists = || StoreError::Exists(header.id.clone());
        if !layout::logs_of(&config.root, &header.id)?.is_empty() {
            return Err(exists());
        }
        let path = layout::path_for(&config.root, header, config.compression);
        let missing = path.ancestors().skip(1).take_while(|folder| !folder.exists()).count();
        let folder = path.parent().unwrap_or(&config.root);
        DirBuilder::new()
            .recursive(true)
            .mode(0o700)
            .create(folder)
            .map_err(failed("create", folder))?;
        let mut log = Self::lock(config, &header.id, path, missing)?;
        if log.length > 0 {
            return Err(exists());
        }
        let line = lines::header_line(header).map_err(io::Error::from);
        line.and_then(|line| log.write(line)).map_err(|error| log.roll_back(0, error))?;
        // Another process may have made the same id under another project just now.
        if layout::logs_of(&config.root, &header.id)?.len() > 1 {
            std::fs::remove_file(&log.path).map_err(failed("remove", &log.path))?;
            return Err(exists());
        }
        Ok(log)
    }

    pub(super) fn acquire(config: &Config, id: &SessionId) -> Result<Acquired, StoreError> {
        let mut log = Self::lock(config, id, layout::locate(&config.root, id)?, 0)?;
        let mut reader = Reader::open(&log.path)?;
        if reader.header.id != *id {
            return Err(
                reader.damaged(format!("this is the log of `{}`, not of `{id}`", reader.header.id))
            );
        }
        let (mut events, mut check) = (Vec::new(), harness_kernel::log::Snapshot::default());
        let mut last_time = 0;
        while let Some(line) = reader.next_line()? {
            last_time = line.last().map_or(last_time, |event| event.time);
            for event in line.into_iter().filter(|event| !event.is_chunk()) {
                check.apply(&event).map_err(|cause| reader.damaged(cause))?;
                events.push(Arc::new(event));
            }
        }
        let header = reader.header.clone();
        log.next_seq = reader.next_seq;
        if let Some(end) = reader.into_end().filter(|end| end.length < log.length) {
            log.repair(end).map_err(failed("repair", &log.path))?;
        }
        Ok(Acquired {
            header,
            events,
            next_seq: log.next_seq,
            last_time,
            writer: log.into_writer(),
        })
    }

    /// `new_folders` of those that hold the file have just been made.
    fn lock(
        config: &Config,
        id: &SessionId,
        path: PathBuf,
        new_folders: usize,
    ) -> Result<Self, StoreError> {
        let file = File::options().read(true).append(true).create(true).mode(0o600).open(&path);
        let file = file.map_err(failed("open", &path))?;
        file.try_lock().map_err(|error| match error {
            TryLockError::WouldBlock => StoreError::Busy(id.clone()),
            TryLockError::Error(error) => failed("lock", &path)(error),
        })?;
        Ok(Self {
            length: file.metadata().map_err(failed("open", &path))?.len(),
            // The session's, the project's and the root, at least.
            unsynced: path
                .ancestors()
                .skip(1)
                .take(new_folders.max(2) + 1)
                .map(Path::to_owned)
                .collect(),
            file,
            id: id.clone(),
            path,
            pack: config.pack_chunks,
            next_seq: 0,
            dirty: false,
        })
    }

    fn repair(&mut self, end: End) -> io::Result<()> {
        if let Some(bad_line) = end.bad_line {
            let copy = self.path.with_file_name(format!("dropped-{}", now_ms()));
            let mut kept = File::options().write(true).create_new(true).mode(0o600).open(&copy)?;
            self.file.seek(SeekFrom::Start(end.length))?;
            io::copy(Read::by_ref(&mut self.file), &mut kept)?;
            kept.sync_all()?;
            tracing::warn!(
                "{bad_line}; the rest of that unfinished turn was moved to {}",
                copy.display()
            );
        }
        self.file.set_len(end.length)?;
        self.length = end.length;
        self.write(end.salvage)?;
        self.file.sync_data()
    }

    fn append(&mut self, events: &[Arc<Event>]) -> Result<(), StoreError> {
        StoreError::unless_contiguous(self.next_seq, events)?;
        if self.dirty {
            self.file.set_len(self.length).map_err(failed("write", &self.path))?;
            self.dirty = false;
        }
        // The lock is advisory: DSH does not take it, and nor does `rm`.
        let now = self.file.metadata().map_err(failed("write", &self.path))?;
        if now.len() != self.length || now.nlink() == 0 {
            return Err(StoreError::Lost(self.id.clone()));
        }
        let before = self.length;
        self.write_events(events)
            .and_then(|()| self.sync())
            .map_err(|error| self.roll_back(before, error))?;
        self.next_seq += events.len() as u64;
        Ok(())
    }

    fn write_events(&mut self, mut events: &[Arc<Event>]) -> io::Result<()> {
        let mut lines = Vec::new();
        while !events.is_empty() {
            let earlier = lines.len();
            events = &events[lines::write_line(events, self.pack, &mut lines)?..];
            // A long line gets a frame of its own, so a frame passes the limit only if its line does.
            if lines.len() > FRAME_BYTES {
                self.write(lines.drain(..earlier).collect())?;
            }
        }
        self.write(lines)
    }

    fn write(&mut self, lines: Vec<u8>) -> io::Result<()> {
        if !lines.is_empty() {
            let bytes = segments::encode(lines, Compression::of(&self.path))?;
            self.file.write_all(&bytes)?;
            self.length += bytes.len() as u64;
        }
        Ok(())
    }

    fn sync(&mut self) -> io::Result<()> {
        self.file.sync_data()?;
        while let Some(folder) = self.unsynced.last() {
            File::open(folder)?.sync_all()?;
            self.unsynced.pop();
        }
        Ok(())
    }

    fn roll_back(&mut self, length: u64, error: io::Error) -> StoreError {
        self.length = length;
        self.dirty = self.file.set_len(length).is_err();
        failed("write", &self.path)(error)
    }

    pub(super) fn into_writer(self) -> Box<dyn Writer> {
        let epoch = uuid::Uuid::new_v4().as_u128() as u64 % (1 << 53);
        Box::new(FileWriter { epoch, path: self.path.clone(), file: Arc::new(Mutex::new(self)) })
    }
}

impl Drop for LogFile {
    fn drop(&mut self) {
        // Closing is not enough while a child that is being spawned shares the descriptor.
        drop(self.file.unlock());
    }
}

struct FileWriter {
    epoch: u64,
    path: PathBuf,
    file: Arc<Mutex<LogFile>>,
}

#[async_trait]
impl Writer for FileWriter {
    fn epoch(&self) -> u64 {
        self.epoch
    }

    fn path(&self) -> Option<PathBuf> {
        Some(self.path.clone())
    }

    async fn append(&mut self, events: &[Arc<Event>]) -> Result<(), StoreError> {
        let (file, events) = (self.file.clone(), events.to_vec());
        blocking(move || file.lock().append(&events)).await
    }
}
