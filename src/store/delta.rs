//! Choosing how to encode a blob: whole, or as a delta on which earlier version.

use anyhow::Result;

use super::blob_read::{MAX_CHAIN_LENGTH, decode_record, read_record};
use super::compression;
use super::pack::{Coding, Header, Record};
use super::snapshot::Snapshot;
use crate::model::ContentHash;

/// The chain of a large blob is kept shorter, so that reading it decodes no more than this.
const MAX_CHAIN_BYTES: usize = 32 << 20;
/// Each version at a multiple of this depth is a delta on the last such, which keeps chains short.
const STRIDE: u8 = 8;
/// About what naming its base adds to the header of a delta.
const DELTA_OVERHEAD_BYTES: usize = 24;

/// A stored version that a new one can be a delta on.
pub(super) struct DeltaBase {
    hash: ContentHash,
    record: Record,
    /// The depth that the new version gets.
    delta_depth: u8,
}

impl DeltaBase {
    /// Returns the blob `hash` itself as a base, or `None` if it cannot be one.
    pub fn exactly(snapshot: &Snapshot, hash: ContentHash) -> Option<Self> {
        let record = read_record(snapshot, hash).ok()?;
        let delta_depth = record.header.depth()?.checked_add(1)?;
        Some(Self { hash, record, delta_depth })
    }

    /// Returns the base for the version after `previous`. That is `previous` itself, except at each
    /// multiple of [`STRIDE`], where it is the version one stride back.
    pub fn for_version_after(snapshot: &Snapshot, previous: ContentHash) -> Option<Self> {
        let mut base = Self::exactly(snapshot, previous)?;
        if !base.delta_depth.is_multiple_of(STRIDE) {
            return Some(base);
        }
        let wanted_depth = base.delta_depth - STRIDE;
        for _ in 1..STRIDE {
            if base.record.header.depth()? <= wanted_depth {
                break;
            }
            base.hash = base.record.header.base()?;
            base.record = read_record(snapshot, base.hash).ok()?;
        }
        Some(base)
    }
}

/// Returns a record of `bytes`, whose hash is `hash`: a delta on `base` if that pays, or else whole.
pub(super) fn encode_record(
    snapshot: &Snapshot,
    hash: ContentHash,
    bytes: &[u8],
    base: Option<DeltaBase>,
) -> Result<Record> {
    let record = |coding, payload| Record {
        header: Header { hash, size: bytes.len() as u64, coding },
        payload,
    };
    let Some((coding, delta)) = base.and_then(|base| encode_delta(snapshot, base, bytes)) else {
        return Ok(record(Coding::Whole, compression::compress(bytes)?));
    };
    // A delta this small is taken without compressing the whole to compare.
    if delta.len() <= bytes.len() / 8 {
        return Ok(record(coding, delta));
    }
    let whole = compression::compress(bytes)?;
    if delta.len() + DELTA_OVERHEAD_BYTES < whole.len() * 3 / 4 {
        Ok(record(coding, delta))
    } else {
        Ok(record(Coding::Whole, whole))
    }
}

/// Returns `bytes` as a delta on `base`, or `None` if the chain is full or the base is damaged.
fn encode_delta(snapshot: &Snapshot, base: DeltaBase, bytes: &[u8]) -> Option<(Coding, Vec<u8>)> {
    let max_depth = MAX_CHAIN_LENGTH.min(MAX_CHAIN_BYTES / bytes.len().max(1));
    if usize::from(base.delta_depth) > max_depth {
        return None;
    }
    let base_bytes = decode_record(snapshot, base.record).ok()?;
    if ContentHash::of(&base_bytes) != base.hash {
        return None;
    }
    let delta = compression::compress_against(&base_bytes, bytes).ok()?;
    Some((Coding::Delta { base: base.hash, depth: base.delta_depth }, delta))
}
