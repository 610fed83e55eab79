//! Reading one file into the store during a scan.

use std::io::{self, Read};

use anyhow::Result;

use super::entries::PendingEntry;
use super::lazy_dir::LazyDir;
use super::missed::{Missed, Scanned};
use super::observer::ScanObserver;
use super::store::ScanStore;
use crate::model::{Entry, FileKind, ScanEntry, SkipReason, Time};
use crate::platform::{Dir, NodeKind, Stat};
use crate::worktree::database;

/// How often a file that keeps changing is read before the last read is taken as it is.
const MAX_READS: usize = 3;

/// Holds what a scan has found at one name.
#[derive(Clone, Copy)]
pub(super) struct Found {
    pub seen: ScanEntry,
    /// When it came to be so.
    pub changed: Time,
}

/// Reads changed files and stores their content.
pub(super) struct FileReader<'a> {
    pub store: &'a dyn ScanStore,
    pub observer: &'a dyn ScanObserver,
    pub max_file_bytes: u64,
    /// The filesystem's clock before the scan began.
    pub clock: Time,
}

impl FileReader<'_> {
    /// Returns the file as it is. It is read and stored only if `stat` differs from the cached one.
    pub fn scan(&self, dir: &LazyDir, file: &PendingEntry, stat: Stat) -> Result<Scanned<Found>> {
        if let Some(seen) = file.last_seen()
            && file.is_unchanged_file(&stat)
        {
            return Ok(Ok(Found { seen, changed: stat.changed }));
        }
        let previous = file.last_seen().and_then(|seen| seen.slot().entry());
        if let Some(scanned) = self.scan_if_database(dir, file.name, &stat, previous)? {
            return Ok(scanned.map(|seen| Found { seen, changed: stat.changed }));
        }
        self.store_until_stable(dir, file, stat, previous)
    }

    /// Stores a file, and does so again if it changed meanwhile, so as not to record half of two
    /// versions. A file that never held still gets no stamp, so the next scan reads it again.
    fn store_until_stable(
        &self,
        dir: &LazyDir,
        file: &PendingEntry,
        mut stat: Stat,
        previous: Option<Entry>,
    ) -> Result<Scanned<Found>> {
        let mut scanned = Err(Missed::Absent);
        for _ in 0..MAX_READS {
            let stored = self.store_file(dir, file.name, &stat, previous)?;
            let stat_after = match file.stat(dir) {
                Ok(stat_after) => stat_after,
                Err(error) => return Ok(Err(Missed::from_error(error)?)),
            };
            let held_still = stat_after.stamp == stat.stamp;
            let stamp = if held_still { stat.settled_stamp(self.clock) } else { None };
            scanned = stored.map(|entry| Found {
                seen: ScanEntry::File { entry, stamp },
                changed: stat.changed,
            });
            // A file that was replaced was read whole all the same. The next scan reads the new one.
            let was_replaced = stat_after.inode != stat.inode;
            if held_still || (scanned.is_ok() && was_replaced) {
                break;
            }
            stat = stat_after;
        }
        Ok(scanned)
    }

    /// Stores a file's bytes, or a symlink's target, as one read finds them.
    fn store_file(
        &self,
        dir: &LazyDir,
        name: &[u8],
        stat: &Stat,
        previous: Option<Entry>,
    ) -> Result<Scanned<Entry>> {
        let kind = match stat.kind {
            NodeKind::File(kind) => kind,
            NodeKind::Special => return Ok(Err(Missed::Skipped(SkipReason::Special))),
            NodeKind::Dir => return Ok(Err(Missed::Absent)),
        };
        if stat.size > self.max_file_bytes {
            return Ok(Err(Missed::Skipped(SkipReason::TooLarge)));
        }
        // The file may have grown since its stat. One byte more than the limit shows that.
        let mut source = match open_content(dir, name, kind) {
            Ok(source) => source.take(self.max_file_bytes.saturating_add(1)),
            Err(error) => return Ok(Err(Missed::from_error(error)?)),
        };
        match self.store.put_blob(&mut source, stat.size, previous.map(|entry| entry.hash))? {
            Ok(_) if source.limit() == 0 => Ok(Err(Missed::Skipped(SkipReason::TooLarge))),
            Ok(hash) => {
                self.observer.on_file_stored(stat.size);
                Ok(Ok(Entry { hash, kind }))
            }
            Err(error) => Ok(Err(Missed::from_error(error)?)),
        }
    }

    /// Stores a database with its log folded in. Returns `None` for any other file.
    fn scan_if_database(
        &self,
        dir: &LazyDir,
        name: &[u8],
        stat: &Stat,
        previous: Option<Entry>,
    ) -> Result<Option<Scanned<ScanEntry>>> {
        let NodeKind::File(kind @ FileKind::File { .. }) = stat.kind else { return Ok(None) };
        if !database::is_paged(stat.size) || stat.size > self.max_file_bytes {
            return Ok(None);
        }
        let Ok(dir) = dir.open() else { return Ok(None) };
        if database::is_database(&database::read_header(dir, name)) {
            return self.store_database(dir, name, stat, kind, previous).map(Some);
        }
        // This may be an encrypted database, which is of no use without the rows in its log.
        if database::has_wal(dir, name) {
            return Ok(Some(Err(Missed::Skipped(SkipReason::Unreadable))));
        }
        Ok(None)
    }

    fn store_database(
        &self,
        dir: &Dir,
        name: &[u8],
        stat: &Stat,
        kind: FileKind,
        previous: Option<Entry>,
    ) -> Result<Scanned<ScanEntry>> {
        let copy = dir
            .open_file(name)
            .and_then(|file| database::copy_committed(dir, name, &file, self.max_file_bytes));
        let copy = match (copy, previous) {
            (Ok(copy), _) => copy,
            // The last version stands for now. The writer that kept the database changing will bring
            // on another scan.
            (Err(error), Some(entry)) if error.kind() == io::ErrorKind::WouldBlock => {
                return Ok(Ok(ScanEntry::File { entry, stamp: None }));
            }
            (Err(error), _) => return Ok(Err(Missed::from_error(error)?)),
        };
        let size = copy.bytes.len() as u64;
        let previous_hash = previous.map(|entry| entry.hash);
        let hash = match self.store.put_blob(&mut &copy.bytes[..], size, previous_hash)? {
            Ok(hash) => hash,
            Err(error) => return Ok(Err(Missed::from_error(error)?)),
        };
        self.observer.on_file_stored(size);
        let stamp = if copy.is_provisional { None } else { stat.settled_stamp(self.clock) };
        Ok(Ok(ScanEntry::File { entry: Entry { hash, kind }, stamp }))
    }
}

/// Opens what is recorded of a file: its bytes, or for a symlink its target.
fn open_content(dir: &LazyDir, name: &[u8], kind: FileKind) -> io::Result<Box<dyn Read>> {
    let dir = dir.open()?;
    match kind {
        FileKind::Symlink => Ok(Box::new(io::Cursor::new(dir.read_link(name)?))),
        FileKind::File { .. } => Ok(Box::new(dir.open_file(name)?)),
    }
}
