//! Copying a database that may be in use, without SQLite and without taking a lock.

use std::fs::File;
use std::io::{self, BufReader, Read, Seek};
use std::time::{Duration, Instant};

use super::format::{self, WAL_HEADER_BYTES};
use super::side_files::{JOURNAL_SUFFIX, WAL_SUFFIX};
use crate::model::{Refused, SkipReason};
use crate::platform::Dir;

/// How long to go on trying for a copy that no writer has disturbed.
const RETRY_TIMEOUT: Duration = Duration::from_millis(250);
const MIN_ATTEMPTS: u32 = 3;
const RETRY_PAUSE: Duration = Duration::from_millis(1);

/// Holds a database's committed rows at one moment.
pub struct CommittedCopy {
    pub bytes: Vec<u8>,
    /// Whether a transaction was under way, which may commit without touching the database's file again.
    pub is_provisional: bool,
}

/// Returns as much of a file as tells what it is, or nothing if it cannot be read.
pub fn read_header(dir: &Dir, name: &[u8]) -> Vec<u8> {
    let mut header = Vec::new();
    if let Ok(file) = dir.open_file(name) {
        let _ = file.take(format::HEADER_BYTES as u64).read_to_end(&mut header);
    }
    header
}

/// Returns whether a file has a write-ahead log with anything in it.
pub fn has_wal(dir: &Dir, name: &[u8]) -> bool {
    format::is_log(&read_header(dir, &[name, WAL_SUFFIX].concat()))
}

/// Copies the database that is open as `file`, with its log folded in. It fails with `WouldBlock` if
/// the database never held still, and refuses one of more than `limit` bytes.
///
/// The database's own file is not opened a second time, since on Unix closing that would release any
/// lock that this process holds on it.
pub fn copy_committed(
    dir: &Dir,
    name: &[u8],
    file: &File,
    limit: u64,
) -> io::Result<CommittedCopy> {
    let copier = Copier { dir, name, file, limit };
    let started = Instant::now();
    let mut attempts = 0;
    while attempts < MIN_ATTEMPTS || started.elapsed() < RETRY_TIMEOUT {
        if let Some(copy) = copier.attempt()? {
            return Ok(copy);
        }
        attempts += 1;
        std::thread::sleep(RETRY_PAUSE);
    }
    Err(io::Error::new(io::ErrorKind::WouldBlock, "it keeps changing"))
}

/// Holds the args of [`copy_committed`] between its attempts.
struct Copier<'a> {
    dir: &'a Dir,
    name: &'a [u8],
    file: &'a File,
    limit: u64,
}

impl Copier<'_> {
    /// Makes one copy. Returns `None` if a writer disturbed it.
    fn attempt(&self) -> io::Result<Option<CommittedCopy>> {
        let wal_header = self.read_side_file(WAL_SUFFIX, WAL_HEADER_BYTES as u64)?;
        let mut bytes = self.read_database()?;
        let mut is_provisional = false;
        if wal_header.len() == WAL_HEADER_BYTES {
            // The log may grow meanwhile, and be copied into the database: read after the database,
            // it holds every page that a checkpoint can have torn there. Only starting it afresh
            // does harm, and that changes its header.
            let Some(wal) = self.open_side_file(WAL_SUFFIX)? else { return Ok(None) };
            format::fold_wal(&mut bytes, BufReader::with_capacity(1 << 18, wal), self.limit)?;
        } else {
            let journal = self.read_journal()?;
            if self.read_database()? != bytes || self.read_journal()? != journal {
                return Ok(None);
            }
            is_provisional = !journal.is_empty();
            if is_provisional && !format::roll_back(&mut bytes, &journal, self.limit)? {
                return Ok(None);
            }
        }
        let held_still = self.read_side_file(WAL_SUFFIX, WAL_HEADER_BYTES as u64)? == wal_header;
        Ok(held_still.then_some(CommittedCopy { bytes, is_provisional }))
    }

    fn read_database(&self) -> io::Result<Vec<u8>> {
        let mut file = self.file;
        let mut bytes = Vec::with_capacity(file.metadata()?.len().min(self.limit) as usize);
        file.rewind()?;
        file.take(self.limit + 1).read_to_end(&mut bytes)?;
        if bytes.len() as u64 > self.limit {
            return Err(io::Error::other(Refused(SkipReason::TooLarge)));
        }
        Ok(bytes)
    }

    /// Returns the journal of an unfinished transaction, or nothing if there is none.
    fn read_journal(&self) -> io::Result<Vec<u8>> {
        if !format::is_journal(&self.read_side_file(JOURNAL_SUFFIX, format::HEADER_BYTES as u64)?) {
            return Ok(Vec::new());
        }
        // It holds each page of the database at most once, with a little more for each.
        self.read_side_file(JOURNAL_SUFFIX, self.limit * 2)
    }

    /// Returns the start of a side file, or nothing if there is no such file.
    fn read_side_file(&self, suffix: &[u8], max_bytes: u64) -> io::Result<Vec<u8>> {
        let mut bytes = Vec::new();
        if let Some(file) = self.open_side_file(suffix)? {
            file.take(max_bytes).read_to_end(&mut bytes)?;
        }
        Ok(bytes)
    }

    fn open_side_file(&self, suffix: &[u8]) -> io::Result<Option<File>> {
        use io::ErrorKind::{InvalidFilename, NotFound};
        match self.dir.open_file(&[self.name, suffix].concat()) {
            Err(error) if matches!(error.kind(), NotFound | InvalidFilename) => Ok(None),
            file => file.map(Some),
        }
    }
}
