//! Storing blobs: each once, a large one in pieces, and a new version as a delta on an earlier one.

use std::io::{self, Read};

use anyhow::{Result, ensure};

use super::blob_read::{MAX_CHAIN_LENGTH, pieces_of, read_record};
use super::delta::{DeltaBase, encode_record};
use super::pack::{Coding, Header, PIECE_BYTES, Record};
use super::piece_reader::PieceReader;
use super::snapshot::Snapshot;
use super::tables::{BLOB_INDEX, FORGOTTEN};
use super::writer::Writer;
use crate::model::{ContentHash, Refused, SkipReason};

/// A new file above this size is checked against the budget before it is read. Otherwise every scan
/// would compress it again, only to refuse it.
const EARLY_CHECK_BYTES: u64 = 2 << 20;

/// Whether a blob may be turned away.
#[derive(Clone, Copy, PartialEq)]
enum Admission {
    Always,
    /// The blob is refused if the user has had it forgotten, or if there is no room for it.
    Checked,
}

/// Stores `bytes` as the next version of `previous`, and returns their hash. They can be read after
/// the next commit.
pub fn put_blob(
    writer: &Writer,
    bytes: &[u8],
    previous: Option<ContentHash>,
) -> Result<ContentHash> {
    Ok(put_pieces(writer, PieceReader::Bytes(bytes), previous, Admission::Always)??)
}

/// Stores all that `source` gives, which is expected to be `size` bytes, as the next version of
/// `previous`.
///
/// The inner error is the source's own, or a [`Refused`] for a blob that is forgotten or over budget.
pub fn put_blob_stream(
    writer: &Writer,
    source: &mut dyn Read,
    size: u64,
    previous: Option<ContentHash>,
) -> Result<io::Result<ContentHash>> {
    if previous.is_none()
        && size > EARLY_CHECK_BYTES
        && let Err(error) = writer.check_room(size)
    {
        return refusal_as_inner_error(error);
    }
    put_pieces(writer, PieceReader::stream(source, size), previous, Admission::Checked)
        .or_else(refusal_as_inner_error)
}

/// Makes a [`Refused`] the inner error, which concerns one file only. Any other error stays the outer.
fn refusal_as_inner_error(error: anyhow::Error) -> Result<io::Result<ContentHash>> {
    let refused = error.downcast::<Refused>()?;
    Ok(Err(io::Error::other(refused)))
}

/// Returns whether the user has had these bytes removed, so that they must not be stored again.
pub fn is_forgotten(snapshot: &Snapshot, bytes: &[u8]) -> Result<bool> {
    let first_piece = ContentHash::of(PieceReader::Bytes(bytes).next_piece()?);
    Ok(snapshot.get(FORGOTTEN, &first_piece)?.is_some())
}

/// Returns whether every record that a blob needs is there and passes its checksum.
pub fn is_blob_intact(writer: &Writer, hash: ContentHash) -> bool {
    let snapshot = writer.snapshot();
    is_chain_intact(snapshot, hash)
        || pieces_of(snapshot, hash).into_iter().all(|piece| is_chain_intact(snapshot, piece))
}

/// Returns whether intact records lead from `hash` back to a whole one.
fn is_chain_intact(snapshot: &Snapshot, mut hash: ContentHash) -> bool {
    for _ in 0..=MAX_CHAIN_LENGTH {
        let Ok(Record { header, .. }) = read_record(snapshot, hash) else { return false };
        if header.hash != hash {
            return false;
        }
        match header.coding {
            Coding::Whole => return true,
            Coding::Delta { base, .. } => hash = base,
            Coding::Pieces => return false,
        }
    }
    false
}

/// Stores each piece of a blob as the next version of the same piece of `previous`, and then the list
/// of them, if there are several. The inner error is the reader's own.
fn put_pieces(
    writer: &Writer,
    mut reader: PieceReader,
    previous: Option<ContentHash>,
    admission: Admission,
) -> Result<io::Result<ContentHash>> {
    let mut pieces = Vec::new();
    let mut previous_pieces = Vec::new();
    let mut hasher = blake3::Hasher::new();
    loop {
        let piece = match reader.next_piece() {
            Ok(piece) => piece,
            Err(error) => return Ok(Err(error)),
        };
        let is_first = pieces.is_empty();
        let is_last = piece.len() < PIECE_BYTES;
        if is_first && is_last {
            return put_piece(writer, piece, previous, admission).map(Ok);
        }
        if is_first && let Some(previous) = previous {
            previous_pieces = pieces_of(writer.snapshot(), previous);
        }
        if !piece.is_empty() {
            let previous_piece = previous_pieces.get(pieces.len()).copied();
            pieces.push(put_piece(writer, piece, previous_piece, admission)?);
            hasher.update(piece);
        }
        if is_last {
            break;
        }
    }
    let hash = hasher.finalize().into();
    // A blob of exactly one full piece is that piece, and needs no list.
    if pieces.len() > 1 {
        put_piece_list(writer, hash, hasher.count(), &pieces)?;
    }
    Ok(Ok(hash))
}

/// Stores the list of a blob's pieces, unless an intact one is stored already.
fn put_piece_list(
    writer: &Writer,
    hash: ContentHash,
    size: u64,
    pieces: &[ContentHash],
) -> Result<()> {
    if read_record(writer.snapshot(), hash).is_err() {
        let header = Header { hash, size, coding: Coding::Pieces };
        let payload = pieces.iter().flat_map(|piece| piece.0).collect();
        writer.append_record(&Record { header, payload })?;
    }
    writer.budget.add_cost(hash, pieces.iter().map(|piece| writer.cost_of(*piece)).sum());
    Ok(())
}

/// Stores up to [`PIECE_BYTES`] bytes as one record, unless an intact copy is stored already.
fn put_piece(
    writer: &Writer,
    bytes: &[u8],
    previous: Option<ContentHash>,
    admission: Admission,
) -> Result<ContentHash> {
    let snapshot = writer.snapshot();
    let hash = ContentHash::of(bytes);
    if admission == Admission::Checked {
        ensure!(snapshot.get(FORGOTTEN, &hash)?.is_none(), Refused(SkipReason::Forgotten));
    }
    let is_indexed = snapshot.get(BLOB_INDEX, &hash)?.is_some();
    let is_stored = if is_indexed {
        // A stored copy counts only if it is intact. Otherwise these bytes heal it.
        is_blob_intact(writer, hash)
    } else {
        writer.with_appender(|appender| Ok(appender.contains(hash)))?
    };
    if is_stored {
        return Ok(hash);
    }
    let base = match previous {
        // Later versions may be deltas on a damaged blob, so its new copy must not depend on them.
        Some(previous) if !is_indexed => DeltaBase::for_version_after(snapshot, previous),
        _ => None,
    };
    let record = encode_record(snapshot, hash, bytes, base)?;
    let cost = record.payload.len() as u64;
    if admission == Admission::Checked {
        writer.check_room(cost)?;
    }
    writer.append_record(&record)?;
    writer.budget.add_cost(hash, cost);
    Ok(hash)
}
