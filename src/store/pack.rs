//! The format of pack files, in which blobs are laid end to end as records. Each record names and
//! checks itself, so the index can be rebuilt from the packs alone.
//!
//! ```text
//! "wd"  checksum: 4 bytes  body length: u32 LE  body: postcard Header, then the payload
//! ```

use anyhow::Result;
use serde::{Deserialize, Serialize};

use crate::model::ContentHash;

/// Larger blobs are stored in pieces of this size, which bounds the memory that any takes.
pub(super) const PIECE_BYTES: usize = 4 << 20;
/// No record is longer than this, even of a piece that compression made larger.
pub(super) const MAX_RECORD_BYTES: usize = 2 * PIECE_BYTES;

const MAGIC: &[u8; 2] = b"wd";
/// The length of what comes before a record's body: the magic, the checksum and the body's length.
const FRAME_BYTES: usize = 10;

/// One blob, or one piece of a blob, as a pack holds it.
pub(super) struct Record {
    pub header: Header,
    pub payload: Vec<u8>,
}

/// Says which blob a record holds, and how.
#[derive(Clone, Copy, Debug, PartialEq, Serialize, Deserialize)]
pub(super) struct Header {
    pub hash: ContentHash,
    /// The length of the blob once it is decoded.
    pub size: u64,
    pub coding: Coding,
}

impl Header {
    /// Returns how many versions after a whole blob this one comes, or `None` for a list of pieces.
    pub fn depth(&self) -> Option<u8> {
        match self.coding {
            Coding::Whole => Some(0),
            Coding::Delta { depth, .. } => Some(depth),
            Coding::Pieces => None,
        }
    }

    /// Returns the blob that this one is a delta on, if it is a delta.
    pub fn base(&self) -> Option<ContentHash> {
        match self.coding {
            Coding::Delta { base, .. } => Some(base),
            Coding::Whole | Coding::Pieces => None,
        }
    }
}

/// What a record's payload is.
#[derive(Clone, Copy, Debug, PartialEq, Serialize, Deserialize)]
pub(super) enum Coding {
    /// A zstd frame.
    Whole,
    /// A zstd frame with `base` as its prefix, `depth` versions after a whole blob.
    Delta { base: ContentHash, depth: u8 },
    /// The hashes of the blob's pieces.
    Pieces,
}

/// Says where a record lies.
#[derive(Clone, Copy, Debug, PartialEq, Serialize, Deserialize)]
#[serde(rename = "Place")]
pub struct RecordLocation {
    pub pack: u32,
    pub offset: u64,
    pub length: u32,
}

/// Says where the last record that the index knows ends.
#[derive(Clone, Copy, Debug, Default, PartialEq, Serialize, Deserialize)]
pub(super) struct Tail {
    pub pack: u32,
    pub length: u64,
}

impl Tail {
    /// Returns the start of the pack after this one.
    pub fn next_pack(self) -> Self {
        Self { pack: self.pack.saturating_add(1), length: 0 }
    }
}

/// Returns the part of a record that comes before its payload.
pub(super) fn encode_prefix(header: &Header, payload: &[u8]) -> Result<Vec<u8>> {
    let header = postcard::to_stdvec(header)?;
    let length = u32::try_from(header.len() + payload.len())?.to_le_bytes();
    Ok([&MAGIC[..], &checksum(&[&header, payload]), &length, &header].concat())
}

/// Returns the record at the start of `bytes` and its length, or `None` unless it is intact.
pub(super) fn decode(bytes: &[u8]) -> Option<(Record, usize)> {
    let (expected_checksum, rest) = bytes.strip_prefix(MAGIC)?.split_first_chunk::<4>()?;
    let (length, rest) = rest.split_first_chunk::<4>()?;
    let body = rest.get(..u32::from_le_bytes(*length) as usize)?;
    let (header, payload) = postcard::take_from_bytes(body).ok()?;
    if checksum(&[body]) != *expected_checksum {
        return None;
    }
    Some((Record { header, payload: payload.to_vec() }, FRAME_BYTES + body.len()))
}

/// Finds every intact record in a pack's bytes, on either side of any damage.
pub(super) fn find_records(pack: u32, bytes: &[u8]) -> Vec<(ContentHash, RecordLocation)> {
    let mut records = Vec::new();
    let mut offset = 0;
    while let Some(skipped) = memchr::memmem::find(&bytes[offset..], MAGIC) {
        offset += skipped;
        let rest = &bytes[offset..];
        let Some((record, length)) = decode(&rest[..rest.len().min(MAX_RECORD_BYTES)]) else {
            offset += 1;
            continue;
        };
        let location = RecordLocation { pack, offset: offset as u64, length: length as u32 };
        records.push((record.header.hash, location));
        offset += length;
    }
    records
}

/// Returns the checksum of a record's body, which is given in parts.
fn checksum(body: &[&[u8]]) -> [u8; 4] {
    let mut hasher = blake3::Hasher::new();
    for part in body {
        hasher.update(part);
    }
    let hash = hasher.finalize();
    std::array::from_fn(|index| hash.as_bytes()[index])
}
