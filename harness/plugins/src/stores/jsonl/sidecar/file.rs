//! The sidecar's file, and when it can be trusted.
//!
//! It holds the log's [`Stamp`], three lengths, and three checksummed zstd frames: the [`Prefix`],
//! the view and the history. Each frame is read only by those who need it.
//!
//! It is trusted on any of these grounds, the cheapest first:
//! 1. The log has that stamp.
//! 2. The log's writer holds a lock on the sidecar, which says that it has only appended since.
//!    So an append need not write here.
//! 3. The log is the same file, and begins with the prefix by its checksum. The stamp is then
//!    renewed.

use std::fs::{self, File, TryLockError};
use std::io::{self, Read, Write};
use std::os::unix::fs::FileExt;
use std::path::Path;

use harness_kernel::log::{SessionView, Snapshot};

use super::Prefix;
use crate::stores::jsonl::disk::{self, Locked};
use crate::stores::jsonl::segments::{self, MAX_SEGMENT_BYTES};
use crate::stores::jsonl::{Compression, stamp::Stamp};

const NAME: &str = "session.cache";
const TEMPORARY_NAME: &str = "session.cache.tmp";
pub(in crate::stores::jsonl) const NAMES: [&str; 2] = [NAME, TEMPORARY_NAME];
/// Its last byte counts the changes to this layout.
const MAGIC: [u8; 8] = *b"sidecar1";
/// The magic, the stamp and the lengths.
type Head = [[u8; 8]; 8];

#[derive(Clone, Copy)]
enum Part {
    Prefix,
    View,
    History,
}

/// A sidecar that fits its log.
pub(super) struct Sidecar {
    file: File,
    lengths: [u64; 3],
}

impl Sidecar {
    /// The sidecar of `log`, which lies at `path` and had the stamp `now` when it was opened.
    pub(super) fn open(path: &Path, log: &File, now: Stamp) -> Option<(Self, Prefix)> {
        let open = |write| disk::own_file().read(true).write(write).open(path.with_file_name(NAME));
        let (file, mut head) = (open(true).or_else(|_| open(false)).ok()?, Head::default());
        file.read_exact_at(head.as_flattened_mut(), 0).ok()?;
        let [MAGIC, a, b, c, d, lengths @ ..] = head else { return None };
        let (stamp, own) = (Stamp::from_bytes([a, b, c, d]), Stamp::of(&file).ok()?);
        let lengths = lengths.map(u64::from_le_bytes);
        if lengths.iter().try_fold(size_of::<Head>() as u64, |sum, it| sum.checked_add(*it))
            != Some(own.length)
        {
            return None;
        }
        let sidecar = Self { file, lengths };
        let prefix: Prefix = serde_json::from_slice(&sidecar.part(Part::Prefix)?).ok()?;
        // Where file times are coarse, a change in the tick of the stamp leaves the stamp the same.
        let is_unchanged = stamp == now && own.modified > now.changed;
        if is_unchanged || (stamp.inode == now.inode && sidecar.is_held()) {
            return prefix.end_matches(log).then_some((sidecar, prefix));
        }
        // One that was copied here with its log could claim anything, such as a wider mode.
        if stamp.inode != now.inode || !prefix.matches(log) {
            // It may hold text that was edited out of the log.
            drop(fs::remove_file(path.with_file_name(NAME)));
            return None;
        }
        set_stamp(&sidecar.file, now);
        Some((sidecar, prefix))
    }

    /// The view after `count` events.
    pub(super) fn view(&self, count: u64) -> Option<SessionView> {
        SessionView::decode(&self.part(Part::View)?).filter(|view| view.next_seq == count)
    }

    pub(super) fn snapshot(&self, count: u64) -> Option<Snapshot> {
        Snapshot::decode(self.view(count)?, &self.part(Part::History)?)
    }

    pub(super) fn size(&self) -> u64 {
        self.lengths.iter().sum()
    }

    /// Whether the log's writer keeps it up to date.
    pub(super) fn is_held(&self) -> bool {
        let probe = self.file.try_lock_shared().map(|()| self.file.unlock());
        matches!(probe, Err(TryLockError::WouldBlock))
    }

    pub(super) fn hold(self) -> Option<Held> {
        Locked::try_exclusive(self.file).ok()?.map(Held)
    }

    fn part(&self, part: Part) -> Option<Vec<u8>> {
        let offset = size_of::<Head>() as u64 + self.lengths[..part as usize].iter().sum::<u64>();
        let length = self.lengths[part as usize];
        let mut frame = vec![0; (length <= MAX_SEGMENT_BYTES as u64).then_some(length as usize)?];
        self.file.read_exact_at(&mut frame, offset).ok()?;
        let (decoder, mut bytes) = (zstd::Decoder::with_buffer(&frame[..]).ok()?, Vec::new());
        decoder.take(MAX_SEGMENT_BYTES as u64).read_to_end(&mut bytes).ok()?;
        Some(bytes)
    }
}

/// A sidecar that is trusted for as long as this lives, however its log grows.
pub(in crate::stores::jsonl) struct Held(Locked);

impl Held {
    /// Replaces the sidecar of `log`, whose `prefix` amounts to `view` and `history`.
    /// Without a history, the next writer folds the whole log.
    pub(in crate::stores::jsonl) fn save(
        (path, log, stamp): (&Path, &File, Stamp),
        prefix: &mut Prefix,
        view: &SessionView,
        history: Vec<u8>,
    ) -> Option<Self> {
        let temporary = path.with_file_name(TEMPORARY_NAME);
        let save = || {
            // With one name and a lock, crashes leave one file at most, and rivals save only once.
            let file = disk::own_file().write(true).create(true).open(&temporary)?;
            let Some(file) = Locked::try_exclusive(file)?.filter(|it| it.is_at(&temporary)) else {
                return Ok(None);
            };
            let written = prefix.update_checksums(log).and_then(|()| {
                // Else the checksums may be of other bytes than those that were folded.
                if Stamp::of(log)? != stamp {
                    return Err(io::Error::other("the log has changed"));
                }
                write(&file, stamp, [serde_json::to_vec(prefix)?, view.encode(), history])?;
                fs::rename(&temporary, path.with_file_name(NAME))
            });
            written.map(|()| Some(Self(file))).inspect_err(|_| drop(fs::remove_file(&temporary)))
        };
        save()
            .inspect_err(|error| tracing::debug!("cannot cache {}: {error}", path.display()))
            .ok()?
    }

    pub(in crate::stores::jsonl) fn size(&self) -> u64 {
        self.0.metadata().map_or(0, |file| file.len())
    }

    /// Leaves the sidecar trusted for as long as its log has this stamp.
    pub(in crate::stores::jsonl) fn release(self, stamp: Stamp) {
        set_stamp(&self.0, stamp);
    }
}

fn write(mut file: &File, stamp: Stamp, parts: [Vec<u8>; 3]) -> io::Result<()> {
    let (mut bytes, mut frames) = ([&MAGIC, stamp.to_bytes().as_flattened()].concat(), Vec::new());
    for part in parts {
        let frame = segments::encode(part, Compression::Zstd)?;
        bytes.extend((frame.len() as u64).to_le_bytes());
        frames.extend(frame);
    }
    bytes.extend(frames);
    file.set_len(0)?;
    file.write_all(&bytes)
}

/// This one field is written in place. If that fails or is torn, it just matches no log.
fn set_stamp(file: &File, stamp: Stamp) {
    drop(file.write_all_at(stamp.to_bytes().as_flattened(), MAGIC.len() as u64));
}
