//! Adding records to the newest pack.

use std::collections::HashMap;
use std::fs::{self, File};
use std::io::{self, BufWriter, Read, Seek, SeekFrom, Write};
use std::path::{Path, PathBuf};

use anyhow::Result;

use super::pack::{self, Place, Tail};
use crate::model::ContentHash;
use crate::platform;

/// Small enough that repacking one needs little spare room.
const PACK_BYTES: u64 = 64 << 20;

pub(super) struct Appender {
    dir: PathBuf,
    file: BufWriter<File>,
    tail: Tail,
    /// Records that the index does not know yet.
    pub added: HashMap<ContentHash, Place>,
}

impl Appender {
    /// Takes over whatever lies past `tail`: a killed writer's whole records are kept, so that an
    /// interrupted scan need not store them again, and its half-written one is cut off.
    pub fn open(dir: &Path, tail: Tail) -> Result<Self> {
        let length = fs::metadata(pack::path(dir, tail.pack)).map_or(0, |file| file.len());
        // In a pack that lost its end, the index still points at the offsets that would come next.
        let tail = if length < tail.length { next_pack(tail) } else { tail };
        let (file, added) = (open_pack(dir, tail)?, HashMap::new());
        let mut appender = Self { dir: dir.to_owned(), file, tail, added };
        appender.adopt_leftovers()?;
        while pack::path(dir, next_pack(appender.tail).pack).exists() {
            appender.start_next_pack()?;
            appender.adopt_leftovers()?;
        }
        Ok(appender)
    }

    fn adopt_leftovers(&mut self) -> io::Result<()> {
        let mut leftovers = Vec::new();
        self.file.get_mut().read_to_end(&mut leftovers)?;
        let mut rest = leftovers.as_slice();
        while let Some((record, length)) = pack::decode(rest) {
            self.note(record.header.hash, length);
            rest = &rest[length..];
        }
        if !rest.is_empty() {
            self.file.get_ref().set_len(self.tail.length)?;
            self.file.seek(SeekFrom::Start(self.tail.length))?;
        }
        Ok(())
    }

    pub fn append(&mut self, hash: ContentHash, record: &[u8]) -> io::Result<()> {
        if self.added.contains_key(&hash) {
            return Ok(());
        }
        if self.tail.length >= PACK_BYTES {
            self.start_next_pack()?;
        }
        self.file.write_all(record)?;
        self.note(hash, record.len());
        Ok(())
    }

    fn note(&mut self, hash: ContentHash, length: usize) {
        let place = Place { pack: self.tail.pack, offset: self.tail.length, length: length as u32 };
        self.added.insert(hash, place);
        self.tail.length += length as u64;
    }

    fn start_next_pack(&mut self) -> io::Result<()> {
        self.sync()?;
        self.tail = next_pack(self.tail);
        self.file = open_pack(&self.dir, self.tail)?;
        Ok(())
    }

    fn sync(&mut self) -> io::Result<()> {
        self.file.flush()?;
        self.file.get_ref().sync_data()
    }

    /// Makes the records durable, and returns what the index must learn.
    pub fn finish(mut self) -> io::Result<(Tail, HashMap<ContentHash, Place>)> {
        self.sync()?;
        Ok((self.tail, self.added))
    }
}

fn next_pack(tail: Tail) -> Tail {
    Tail { pack: tail.pack.saturating_add(1), length: 0 }
}

fn open_pack(dir: &Path, tail: Tail) -> io::Result<BufWriter<File>> {
    let path = pack::path(dir, tail.pack);
    if tail.length == 0 {
        platform::create_private_folder(&pack::folder(dir))?;
    }
    let mut file = platform::private_file().read(true).write(true).create(true).open(path)?;
    if tail.length == 0 {
        platform::Dir::open(&pack::folder(dir))?.sync()?;
    }
    file.seek(SeekFrom::Start(tail.length))?;
    Ok(BufWriter::with_capacity(256 << 10, file))
}
