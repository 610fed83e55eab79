//! Adding records to the newest pack.

use std::collections::BTreeMap;
use std::fs::{self, File};
use std::io::{self, BufWriter, Read, Seek, SeekFrom, Write};
use std::path::Path;
use std::sync::Arc;

use anyhow::Result;

use super::dirs::{StoreDirs, ignore_not_found};
use super::layout::{PACKS_DIR, pack_path};
use super::pack::{self, RecordLocation, Tail};
use super::pack_reader::PackReader;
use crate::model::ContentHash;
use crate::platform::{self, Dir};

/// A pack is full at this size, which is small enough that repacking one needs little free space.
const FULL_PACK_BYTES: u64 = 64 << 20;
const BUFFER_BYTES: usize = 256 << 10;

/// The locations of records that are in the packs, and that the index does not know yet.
pub(super) type Unindexed = BTreeMap<ContentHash, RecordLocation>;

/// Writes records at the end of the newest pack, and starts the next pack when that one is full.
pub(super) struct Appender {
    dirs: Arc<StoreDirs>,
    file: BufWriter<File>,
    /// Where the next record goes.
    tail: Tail,
    unindexed: Unindexed,
}

impl Appender {
    /// Opens the newest pack, given the `tail` that the index knows.
    ///
    /// Whatever lies past that was left by a killed writer. Its whole records are kept, so that an
    /// interrupted scan need not store them again, and its half-written one is cut off.
    pub fn open(packs: &PackReader, mut tail: Tail) -> Result<Self> {
        // A pack that has lost its end takes no more: the index still points at the offsets that
        // would come next.
        if packs.length(tail.pack)? < tail.length {
            tail = tail.next_pack();
        }
        let file = open_pack(&packs.dirs, tail)?;
        let mut appender =
            Self { dirs: packs.dirs.clone(), file, tail, unindexed: Unindexed::new() };
        appender.adopt_leftovers()?;
        while packs.length(appender.tail.next_pack().pack)? > 0 {
            appender.start_next_pack()?;
            appender.adopt_leftovers()?;
        }
        Ok(appender)
    }

    /// Returns whether a blob has been appended or adopted since the last commit.
    pub fn contains(&self, hash: ContentHash) -> bool {
        self.unindexed.contains_key(&hash)
    }

    /// Adds one record, given in parts, unless [`Self::contains`] holds for its blob.
    pub fn append(&mut self, hash: ContentHash, record: &[&[u8]]) -> io::Result<()> {
        if self.contains(hash) {
            return Ok(());
        }
        if self.tail.length >= FULL_PACK_BYTES {
            self.start_next_pack()?;
        }
        for part in record {
            self.file.write_all(part)?;
        }
        self.advance_past(hash, record.iter().map(|part| part.len()).sum());
        Ok(())
    }

    /// Makes sure that nothing more is added to a pack.
    pub fn seal(&mut self, pack: u32) -> io::Result<()> {
        while self.tail.pack <= pack {
            self.start_next_pack()?;
        }
        Ok(())
    }

    /// Makes the records durable, and returns what the index must learn.
    pub fn finish(mut self) -> io::Result<(Tail, Unindexed)> {
        self.sync()?;
        Ok((self.tail, self.unindexed))
    }

    /// Takes over the whole records between the tail and the end of its pack, and cuts off the rest.
    fn adopt_leftovers(&mut self) -> io::Result<()> {
        let mut leftovers = Vec::new();
        self.file.get_mut().read_to_end(&mut leftovers)?;
        let mut rest = leftovers.as_slice();
        while let Some((record, length)) = pack::decode(rest) {
            self.advance_past(record.header.hash, length);
            rest = &rest[length..];
        }
        if !rest.is_empty() {
            self.file.get_ref().set_len(self.tail.length)?;
            self.file.seek(SeekFrom::Start(self.tail.length))?;
        }
        Ok(())
    }

    /// Remembers that a blob's record starts at the tail, and moves the tail past it.
    fn advance_past(&mut self, hash: ContentHash, length: usize) {
        let Tail { pack, length: offset } = self.tail;
        self.unindexed.insert(hash, RecordLocation { pack, offset, length: length as u32 });
        self.tail.length += length as u64;
    }

    fn start_next_pack(&mut self) -> io::Result<()> {
        self.sync()?;
        self.tail = self.tail.next_pack();
        self.file = open_pack(&self.dirs, self.tail)?;
        Ok(())
    }

    /// Makes the records in the newest pack durable.
    fn sync(&mut self) -> io::Result<()> {
        self.file.flush()?;
        self.file.get_ref().sync_data()
    }
}

/// Opens the pack of `tail` for writing there, creating it if need be.
///
/// A new pack gets its name in the spare first, so that deleting `.whydid/` cannot take it unseen.
fn open_pack(dirs: &StoreDirs, tail: Tail) -> io::Result<BufWriter<File>> {
    let path = pack_path(tail.pack);
    let in_use = dirs.in_use();
    let mut file = match dirs.open(&path, platform::private_file().read(true).write(true)) {
        Err(error) if error.kind() == io::ErrorKind::NotFound => {
            let spare_if_any = in_use[in_use.len() - 1];
            // A sandbox may keep this process from the spare.
            create_pack(spare_if_any, &path).or_else(|_| create_pack(in_use[0], &path))?
        }
        file => file?,
    };
    if tail.length == 0 {
        if let [own, spare] = in_use[..]
            && !own.join(&path).try_exists()?
        {
            ignore_not_found(fs::hard_link(spare.join(&path), own.join(&path)))?;
        }
        for dir in in_use {
            ignore_not_found(
                Dir::open(&dir.join(PACKS_DIR)).and_then(|packs_dir| packs_dir.sync()),
            )?;
        }
    }
    file.seek(SeekFrom::Start(tail.length))?;
    Ok(BufWriter::with_capacity(BUFFER_BYTES, file))
}

/// Creates the pack at `path` within `dir`.
fn create_pack(dir: &Path, path: &Path) -> io::Result<File> {
    let _ = fs::create_dir(dir.join(PACKS_DIR));
    platform::private_file().read(true).write(true).create(true).open(dir.join(path))
}
