//! Pack files: contents laid end to end. Each record names and checks itself, so the index can be
//! rebuilt from the packs alone.
//!
//! ```text
//! "wd"  check: 4 bytes  body length: u32 LE  body: postcard Header, then the payload
//! ```

use std::collections::{BTreeSet, HashMap};
use std::fs::{self, File};
use std::io;
use std::path::{Path, PathBuf};
use std::sync::{Arc, Mutex, PoisonError};

use anyhow::{Context, Result};
use serde::{Deserialize, Serialize};

use super::folders::{Folders, unless_missing};
use crate::model::ContentHash;
use crate::platform;

/// Larger contents are stored in pieces of this size, which bounds the memory that any takes.
pub(super) const PIECE_BYTES: usize = 4 << 20;

/// No record is longer, even of a piece that compression made larger.
const LONGEST_RECORD: usize = 2 * PIECE_BYTES;

const MAGIC: &[u8; 2] = b"wd";

const FRAME_BYTES: usize = 10;

#[derive(Clone, Copy, Debug, PartialEq, Serialize, Deserialize)]
pub(super) struct Header {
    pub hash: ContentHash,
    /// The content's own length.
    pub size: u64,
    pub coding: Coding,
}

#[derive(Clone, Copy, Debug, PartialEq, Serialize, Deserialize)]
pub(super) enum Coding {
    /// A zstd frame.
    Whole,
    /// A zstd frame with `base` as its prefix, `depth` versions after a whole content.
    Delta { base: ContentHash, depth: u8 },
    /// The hashes of its pieces.
    Pieces,
}

/// Where a record lies.
#[derive(Clone, Copy, Debug, PartialEq, Serialize, Deserialize)]
pub struct Place {
    pub pack: u32,
    pub offset: u64,
    pub length: u32,
}

/// The end of the last record that the index knows.
#[derive(Clone, Copy, Debug, Default, PartialEq, Serialize, Deserialize)]
pub(super) struct Tail {
    pub pack: u32,
    pub length: u64,
}

pub(super) const FOLDER: &str = "packs";

/// A pack's path within the store.
pub(super) fn name(pack: u32) -> PathBuf {
    Path::new(FOLDER).join(format!("{pack:06}.pack"))
}

impl Header {
    /// `None` for a list of pieces.
    pub fn depth(&self) -> Option<u8> {
        match self.coding {
            Coding::Whole => Some(0),
            Coding::Delta { depth, .. } => Some(depth),
            Coding::Pieces => None,
        }
    }

    pub fn base(&self) -> Option<ContentHash> {
        match self.coding {
            Coding::Delta { base, .. } => Some(base),
            Coding::Whole | Coding::Pieces => None,
        }
    }
}

fn check(body: &[&[u8]]) -> [u8; 4] {
    let mut hasher = blake3::Hasher::new();
    let hash = body.iter().fold(&mut hasher, |hasher, part| hasher.update(part)).finalize();
    std::array::from_fn(|index| hash.as_bytes()[index])
}

/// The part of a record that comes before its payload.
pub(super) fn lead(header: &Header, payload: &[u8]) -> Result<Vec<u8>> {
    let header = postcard::to_stdvec(header)?;
    let length = u32::try_from(header.len() + payload.len())?.to_le_bytes();
    Ok([&MAGIC[..], &check(&[&header, payload]), &length, &header].concat())
}

pub(super) struct Record {
    pub header: Header,
    pub payload: Vec<u8>,
}

/// The intact record at the start of `bytes`, and its length.
pub(super) fn decode(bytes: &[u8]) -> Option<(Record, usize)> {
    let (expected, rest) = bytes.strip_prefix(MAGIC)?.split_first_chunk::<4>()?;
    let (length, rest) = rest.split_first_chunk::<4>()?;
    let body = rest.get(..u32::from_le_bytes(*length) as usize)?;
    let (header, payload) =
        postcard::take_from_bytes(body).ok().filter(|_| check(&[body]) == *expected)?;
    Some((Record { header, payload: payload.to_vec() }, FRAME_BYTES + body.len()))
}

/// Every intact record in a pack's bytes, on either side of any damage.
pub(super) fn records(pack: u32, bytes: &[u8]) -> impl Iterator<Item = (ContentHash, Place)> {
    let mut offset = 0;
    std::iter::from_fn(move || {
        loop {
            offset += memchr::memmem::find(&bytes[offset..], MAGIC)?;
            let rest = &bytes[offset..];
            if let Some((record, length)) = decode(&rest[..rest.len().min(LONGEST_RECORD)]) {
                let place = Place { pack, offset: offset as u64, length: length as u32 };
                offset += length;
                return Some((record.header.hash, place));
            }
            offset += 1;
        }
    })
}

/// The packs, opened for reading as they are needed.
pub(super) struct Packs {
    pub folders: Arc<Folders>,
    open: Mutex<HashMap<u32, Arc<File>>>,
}

impl Packs {
    pub fn new(folders: Arc<Folders>) -> Self {
        Self { folders, open: Mutex::default() }
    }

    pub fn numbers(&self) -> io::Result<BTreeSet<u32>> {
        let mut numbers = BTreeSet::new();
        for folder in self.folders.in_use() {
            let mut list = || {
                for entry in fs::read_dir(folder.join(FOLDER))? {
                    let name = entry?.file_name();
                    let number = name.to_str().and_then(|name| name.strip_suffix(".pack"));
                    numbers.extend(number.and_then(|number| number.parse::<u32>().ok()));
                }
                Ok(())
            };
            unless_missing(list())?;
        }
        Ok(numbers)
    }

    pub fn open(&self, pack: u32) -> io::Result<File> {
        self.folders.open(&name(pack), platform::private_file().read(true))
    }

    /// Zero for a pack that is not there.
    pub fn length(&self, pack: u32) -> io::Result<u64> {
        match self.open(pack) {
            Err(error) if error.kind() == io::ErrorKind::NotFound => Ok(0),
            file => Ok(file?.metadata()?.len()),
        }
    }

    pub fn read(&self, place: Place) -> Result<Record> {
        let read = || {
            let bytes = self.read_raw(place)?;
            decode(&bytes).map(|(record, _)| record).context("the record fails its check")
        };
        read().with_context(|| {
            let path = self.folders.current().join(name(place.pack));
            format!("{} at byte {}", path.display(), place.offset)
        })
    }

    pub fn read_raw(&self, place: Place) -> Result<Vec<u8>> {
        let mut bytes = vec![0; (place.length as usize).min(LONGEST_RECORD)];
        platform::read_exact_at(&*self.file(place.pack)?, &mut bytes, place.offset)?;
        Ok(bytes)
    }

    fn file(&self, pack: u32) -> Result<Arc<File>> {
        const MOST_OPEN: usize = 64;
        let mut open = self.open.lock().unwrap_or_else(PoisonError::into_inner);
        if let Some(file) = open.get(&pack) {
            return Ok(file.clone());
        }
        if open.len() >= MOST_OPEN {
            open.clear();
        }
        let file = self.open(pack)?;
        Ok(open.entry(pack).or_insert(Arc::new(file)).clone())
    }
}
