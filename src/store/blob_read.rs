//! Reading blobs by their hash.

use std::sync::Arc;

use anyhow::{Context, Result, ensure};

use super::compression;
use super::pack::{Coding, PIECE_BYTES, Record};
use super::snapshot::Snapshot;
use super::tables::BLOB_INDEX;
use crate::model::{ContentHash, LARGEST_FILE};

/// The most deltas in one chain. Reading a blob decodes its whole chain, so that is bounded.
pub(super) const MAX_CHAIN_LENGTH: usize = 63;

/// Returns the very bytes that were stored under `hash`, or an error that names the damage.
pub fn read_blob(snapshot: &Snapshot, hash: ContentHash) -> Result<Vec<u8>> {
    read_and_verify(snapshot, hash)
        .with_context(|| format!("stored content {hash:?} is damaged or missing"))
}

fn read_and_verify(snapshot: &Snapshot, hash: ContentHash) -> Result<Vec<u8>> {
    let record = read_record(snapshot, hash)?;
    let bytes = if record.header.coding == Coding::Pieces {
        join_pieces(snapshot, &record)?
    } else {
        decode_record(snapshot, record)?.to_vec()
    };
    ensure!(ContentHash::of(&bytes) == hash, "its bytes do not match its hash");
    Ok(bytes)
}

fn join_pieces(snapshot: &Snapshot, list: &Record) -> Result<Vec<u8>> {
    let size = list.header.size.min(LARGEST_FILE);
    let mut bytes = Vec::new();
    for piece in piece_hashes(list) {
        ensure!((bytes.len() as u64) < size, "it has too many pieces");
        bytes.extend_from_slice(&decode_record(snapshot, read_record(snapshot, piece)?)?);
    }
    Ok(bytes)
}

/// Returns a blob without hashing it, or no bytes if it is larger than `max_bytes`.
///
/// Only each record's own checksum vouches for the result. So use this for searching, and never for
/// bytes that are written anywhere.
pub fn read_blob_unchecked(
    snapshot: &Snapshot,
    hash: ContentHash,
    max_bytes: u64,
) -> Result<Arc<Vec<u8>>> {
    if let Ok(record) = read_record(snapshot, hash) {
        if record.header.size > max_bytes {
            return Ok(Arc::default());
        }
        if record.header.coding != Coding::Pieces
            && let Ok(bytes) = decode_record(snapshot, record)
        {
            return Ok(bytes);
        }
    }
    // The checked read joins pieces, and names any damage.
    read_blob(snapshot, hash).map(Arc::new)
}

/// Returns a blob's length, without decoding it.
pub fn blob_size(snapshot: &Snapshot, hash: ContentHash) -> Result<u64> {
    Ok(read_record(snapshot, hash)?.header.size)
}

/// Returns the hashes of a blob's pieces, or its own if it is stored in one or cannot be read.
pub fn pieces_of(snapshot: &Snapshot, hash: ContentHash) -> Vec<ContentHash> {
    match read_record(snapshot, hash) {
        Ok(record) if record.header.coding == Coding::Pieces => piece_hashes(&record).collect(),
        _ => vec![hash],
    }
}

/// Returns the hashes in a record that is a list of pieces.
pub(super) fn piece_hashes(list: &Record) -> impl Iterator<Item = ContentHash> {
    let (hashes, _) = list.payload.as_chunks();
    hashes.iter().copied().map(ContentHash)
}

/// Returns the record that the index names for `hash`.
pub(super) fn read_record(snapshot: &Snapshot, hash: ContentHash) -> Result<Record> {
    let location = snapshot.get(BLOB_INDEX, &hash)?.context("it is not in the index")?;
    let error = match snapshot.packs.read(location) {
        Ok(record) => return Ok(record),
        Err(error) => error,
    };
    // A gc may have moved the record since this snapshot was taken.
    match snapshot.latest()?.get(BLOB_INDEX, &hash)? {
        Some(new_location) if new_location != location => snapshot.packs.read(new_location),
        _ => Err(error),
    }
}

/// Returns the bytes of a record that is whole or a delta, by decoding its chain from the oldest on.
pub(super) fn decode_record(snapshot: &Snapshot, record: Record) -> Result<Arc<Vec<u8>>> {
    let Chain { records, base } = read_chain(snapshot, record)?;
    let worth_caching = snapshot.blob_cache().count_read();
    let mut bytes = base;
    for (age, Record { header, payload }) in records.iter().enumerate().rev() {
        ensure!(
            header.coding != Coding::Pieces && header.size <= PIECE_BYTES as u64,
            "a piece of it is not a piece"
        );
        bytes = Arc::new(compression::decompress(&bytes, payload, header.size as usize)?);
        if age < worth_caching {
            snapshot.blob_cache().insert(header.hash, bytes.clone());
        }
    }
    Ok(bytes)
}

/// Holds what it takes to decode one version.
struct Chain {
    /// The records to decode, newest first. There are none if the version itself is cached.
    records: Vec<Record>,
    /// The cached version that decoding starts from, or no bytes if the oldest record is whole.
    base: Arc<Vec<u8>>,
}

/// Follows the deltas from `newest` back to a whole record or a cached version.
fn read_chain(snapshot: &Snapshot, newest: Record) -> Result<Chain> {
    let mut records = Vec::new();
    if let Some(base) = snapshot.blob_cache().get(newest.header.hash) {
        return Ok(Chain { records, base });
    }
    let mut record = newest;
    loop {
        ensure!(records.len() <= MAX_CHAIN_LENGTH, "its chain of deltas does not end");
        let base_hash = record.header.base();
        records.push(record);
        let Some(base_hash) = base_hash else { return Ok(Chain { records, base: Arc::default() }) };
        if let Some(base) = snapshot.blob_cache().get(base_hash) {
            return Ok(Chain { records, base });
        }
        record = read_record(snapshot, base_hash)?;
    }
}
