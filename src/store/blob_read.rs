//! Reading contents by their hash.

use std::sync::{Arc, PoisonError};

use anyhow::{Context, Result, bail, ensure};

use super::codec;
use super::pack::{Coding, PIECE_BYTES, Record};
use super::snapshot::Snapshot;
use super::tables::CONTENTS;
use crate::model::{ContentHash, LARGEST_FILE};

/// Reading a content decodes its whole chain of deltas, so that is bounded.
pub(super) const LONGEST_CHAIN: usize = 63;

/// The very bytes that were recorded, or an error that names the damage.
pub fn read_blob(snapshot: &Snapshot, hash: ContentHash) -> Result<Vec<u8>> {
    let read = || {
        let record = read_record(snapshot, hash)?;
        let bytes = match record.header.coding {
            Coding::Pieces => {
                let mut bytes = Vec::new();
                for piece in pieces(&record) {
                    ensure!(
                        (bytes.len() as u64) < record.header.size.min(LARGEST_FILE),
                        "it has too many pieces"
                    );
                    bytes.extend_from_slice(&unpack(snapshot, read_record(snapshot, piece)?)?);
                }
                bytes
            }
            _ => unpack(snapshot, record)?.to_vec(),
        };
        ensure!(ContentHash::of(&bytes) == hash, "its bytes do not match its hash");
        Ok(bytes)
    };
    read().with_context(|| format!("stored content {hash:?} is damaged or missing"))
}

/// As `read_blob`, but trusting each record's own check instead of hashing the result: for
/// searching, never for bytes that are written anywhere. Empty if it is larger than `most`.
pub fn read_blob_unchecked(
    snapshot: &Snapshot,
    hash: ContentHash,
    most: u64,
) -> Result<Arc<Vec<u8>>> {
    let unpacked = match read_record(snapshot, hash) {
        Ok(record) if record.header.size > most => Some(Arc::default()),
        Ok(record) if record.header.coding != Coding::Pieces => unpack(snapshot, record).ok(),
        _ => None,
    };
    unpacked.map_or_else(|| read_blob(snapshot, hash).map(Arc::new), Ok)
}

/// A content's length, without decoding it.
pub fn blob_size(snapshot: &Snapshot, hash: ContentHash) -> Result<u64> {
    Ok(read_record(snapshot, hash)?.header.size)
}

pub fn read_record(snapshot: &Snapshot, hash: ContentHash) -> Result<Record> {
    let place = snapshot.get(CONTENTS, &hash)?.context("it is not in the index")?;
    // A gc may have moved it since this snapshot was taken.
    snapshot.packs.read(place).or_else(|error| match snapshot.latest()?.get(CONTENTS, &hash)? {
        Some(moved) if moved != place => snapshot.packs.read(moved),
        _ => Err(error),
    })
}

pub fn unpack(snapshot: &Snapshot, newest: Record) -> Result<Arc<Vec<u8>>> {
    let decoded = || snapshot.decoded.lock().unwrap_or_else(PoisonError::into_inner);
    let (mut known, mut chain) = (decoded().get(newest.header.hash), Vec::new());
    let mut next = Some(newest).filter(|_| known.is_none());
    while let Some(record) = next.take() {
        ensure!(chain.len() <= LONGEST_CHAIN, "its chain of deltas does not end");
        if let Coding::Delta { base, .. } = record.header.coding {
            known = decoded().get(base);
            next = known.is_none().then(|| read_record(snapshot, base)).transpose()?;
        }
        chain.push(record);
    }
    let kept = decoded().steps_to_keep();
    chain.iter().enumerate().rev().try_fold(
        known.unwrap_or_default(),
        |base, (step, Record { header, payload })| {
            if header.coding == Coding::Pieces || header.size > PIECE_BYTES as u64 {
                bail!("a piece of it is not a piece");
            }
            let bytes = Arc::new(codec::decompress(&base, payload, header.size as usize)?);
            if step < kept {
                decoded().insert(header.hash, bytes.clone());
            }
            Ok(bytes)
        },
    )
}

/// A content's pieces, or itself if it is in one.
pub fn pieces_of(snapshot: &Snapshot, hash: ContentHash) -> Vec<ContentHash> {
    match read_record(snapshot, hash) {
        Ok(record) if record.header.coding == Coding::Pieces => pieces(&record).collect(),
        _ => vec![hash],
    }
}

pub(super) fn pieces(record: &Record) -> impl Iterator<Item = ContentHash> {
    record.payload.as_chunks().0.iter().copied().map(ContentHash)
}
