//! Copying a database that may be in use, without SQLite and without taking a lock.

use std::fs::File;
use std::io::{self, BufReader, Read, Seek};
use std::time::{Duration, Instant};

use super::format::{self, WAL_HEADER};
use super::{JOURNAL, WAL};
use crate::model::{Gap, Refused};
use crate::platform::Dir;

/// How long to go on trying for a copy that no writer has disturbed.
const PATIENCE: Duration = Duration::from_millis(250);
const LEAST_ATTEMPTS: u32 = 3;
const PAUSE: Duration = Duration::from_millis(1);

/// A database's committed rows at one moment.
pub struct Snapshot {
    pub bytes: Vec<u8>,
    /// A transaction was under way, and may commit without touching the database's file again.
    pub is_provisional: bool,
}

/// Copies the database that is open as `file`, with its log folded in. Fails with `WouldBlock` if it
/// never held still. It opens the database's own file no further time: on Unix, closing that would drop
/// any lock that this process holds on it.
pub fn snapshot(dir: &Dir, name: &[u8], file: &File, limit: u64) -> io::Result<Snapshot> {
    let copier = Copier { dir, name, file, limit };
    let started = Instant::now();
    let mut attempts = 0;
    while attempts < LEAST_ATTEMPTS || started.elapsed() < PATIENCE {
        if let Some(snapshot) = copier.attempt()? {
            return Ok(snapshot);
        }
        attempts += 1;
        std::thread::sleep(PAUSE);
    }
    Err(io::Error::new(io::ErrorKind::WouldBlock, "it keeps changing"))
}

struct Copier<'a> {
    dir: &'a Dir,
    name: &'a [u8],
    file: &'a File,
    limit: u64,
}

impl Copier<'_> {
    fn attempt(&self) -> io::Result<Option<Snapshot>> {
        let wal_header = self.side_file(WAL, WAL_HEADER as u64)?;
        let mut bytes = self.database()?;
        let mut is_provisional = false;
        if wal_header.len() == WAL_HEADER {
            // The log may grow meanwhile, and be copied into the database: read after the database,
            // it holds every page that a checkpoint can have torn there. Only starting it afresh
            // does harm, and that changes its header.
            let Some(wal) = self.open_side_file(WAL)? else { return Ok(None) };
            format::fold_wal(&mut bytes, BufReader::with_capacity(1 << 18, wal), self.limit)?;
        } else {
            let journal = self.journal()?;
            if self.database()? != bytes || self.journal()? != journal {
                return Ok(None);
            }
            is_provisional = !journal.is_empty();
            if is_provisional && !format::roll_back(&mut bytes, &journal, self.limit)? {
                return Ok(None);
            }
        }
        let held_still = self.side_file(WAL, WAL_HEADER as u64)? == wal_header;
        Ok(held_still.then_some(Snapshot { bytes, is_provisional }))
    }

    fn database(&self) -> io::Result<Vec<u8>> {
        let mut file = self.file;
        let mut bytes = Vec::with_capacity(file.metadata()?.len().min(self.limit) as usize);
        file.rewind()?;
        file.take(self.limit + 1).read_to_end(&mut bytes)?;
        if bytes.len() as u64 > self.limit {
            return Err(io::Error::other(Refused(Gap::TooLarge)));
        }
        Ok(bytes)
    }

    /// Returns the journal of an unfinished transaction, or nothing if there is none.
    fn journal(&self) -> io::Result<Vec<u8>> {
        if !format::is_journal(&self.side_file(JOURNAL, format::HEADER as u64)?) {
            return Ok(Vec::new());
        }
        // It holds each page of the database at most once, with a little more for each.
        self.side_file(JOURNAL, self.limit * 2)
    }

    fn side_file(&self, ending: &[u8], most: u64) -> io::Result<Vec<u8>> {
        let mut bytes = Vec::new();
        if let Some(file) = self.open_side_file(ending)? {
            file.take(most).read_to_end(&mut bytes)?;
        }
        Ok(bytes)
    }

    fn open_side_file(&self, ending: &[u8]) -> io::Result<Option<File>> {
        use io::ErrorKind::{InvalidFilename, NotFound};
        match self.dir.open_file(&[self.name, ending].concat()) {
            Err(error) if matches!(error.kind(), NotFound | InvalidFilename) => Ok(None),
            file => file.map(Some),
        }
    }
}
