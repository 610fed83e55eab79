//! Adding records to the newest pack.

use std::collections::BTreeMap;
use std::fs::{self, File};
use std::io::{self, BufWriter, Read, Seek, SeekFrom, Write};
use std::sync::Arc;

use anyhow::Result;

use super::folders::Folders;
use super::pack::{self, Packs, Place, Tail};
use crate::model::ContentHash;
use crate::platform;

/// Small enough that repacking one needs little spare room.
const PACK_BYTES: u64 = 64 << 20;

pub(super) struct Appender {
    folders: Arc<Folders>,
    file: BufWriter<File>,
    tail: Tail,
    /// Records that the index does not know yet.
    pub added: BTreeMap<ContentHash, Place>,
}

impl Appender {
    /// Takes over whatever lies past `tail`: a killed writer's whole records are kept, so that an
    /// interrupted scan need not store them again, and its half-written one is cut off.
    pub fn open(packs: &Packs, tail: Tail) -> Result<Self> {
        let length = packs.length(tail.pack)?;
        // In a pack that lost its end, the index still points at the offsets that would come next.
        let tail = if length < tail.length { next_pack(tail) } else { tail };
        let (file, added) = (open_pack(&packs.folders, tail)?, BTreeMap::new());
        let mut appender = Self { folders: packs.folders.clone(), file, tail, added };
        appender.adopt_leftovers()?;
        while packs.length(next_pack(appender.tail).pack)? > 0 {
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

    /// Adds one record, given in parts.
    pub fn append(&mut self, hash: ContentHash, record: &[&[u8]]) -> io::Result<()> {
        if self.added.contains_key(&hash) {
            return Ok(());
        }
        if self.tail.length >= PACK_BYTES {
            self.start_next_pack()?;
        }
        record.iter().try_for_each(|part| self.file.write_all(part))?;
        self.note(hash, record.iter().map(|part| part.len()).sum());
        Ok(())
    }

    fn note(&mut self, hash: ContentHash, length: usize) {
        let place = Place { pack: self.tail.pack, offset: self.tail.length, length: length as u32 };
        self.added.insert(hash, place);
        self.tail.length += length as u64;
    }

    /// Makes sure that nothing more is added to this pack.
    pub fn leave(&mut self, pack: u32) -> io::Result<()> {
        while self.tail.pack <= pack {
            self.start_next_pack()?;
        }
        Ok(())
    }

    fn start_next_pack(&mut self) -> io::Result<()> {
        self.sync()?;
        self.tail = next_pack(self.tail);
        self.file = open_pack(&self.folders, self.tail)?;
        Ok(())
    }

    /// Hands the records to the OS, and returns the pack, for syncing.
    fn sync(&mut self) -> io::Result<()> {
        self.file.flush()?;
        self.file.get_ref().sync_data()
    }

    /// Makes the records durable, and returns what the index must learn.
    pub fn finish(mut self) -> io::Result<(Tail, BTreeMap<ContentHash, Place>)> {
        self.sync()?;
        Ok((self.tail, self.added))
    }
}

fn next_pack(tail: Tail) -> Tail {
    Tail { pack: tail.pack.saturating_add(1), length: 0 }
}

/// A new pack gets its name in the spare first, so that deleting `.whydid/` cannot take it unseen.
fn open_pack(folders: &Folders, tail: Tail) -> io::Result<BufWriter<File>> {
    let (name, in_use) = (pack::name(tail.pack), folders.in_use());
    let mut options = platform::private_file();
    let mut file = match folders.open(&name, options.read(true).write(true)) {
        Err(error) if error.kind() == io::ErrorKind::NotFound => {
            let mut create = |folder: &std::path::Path| {
                let _ = fs::create_dir(folder.join(pack::FOLDER));
                options.create(true).open(folder.join(&name))
            };
            // A sandbox may keep this process from the spare.
            create(in_use[in_use.len() - 1]).or_else(|_| create(in_use[0]))?
        }
        file => file?,
    };
    if tail.length == 0 {
        if let [own, spare] = in_use[..]
            && !own.join(&name).try_exists()?
        {
            super::folders::unless_missing(fs::hard_link(spare.join(&name), own.join(&name)))?;
        }
        for folder in in_use {
            let folder = platform::Dir::open(&folder.join(pack::FOLDER));
            super::folders::unless_missing(folder.and_then(|folder| folder.sync()))?;
        }
    }
    file.seek(SeekFrom::Start(tail.length))?;
    Ok(BufWriter::with_capacity(256 << 10, file))
}
