//! Storing contents: each once, and a new version as a delta on an earlier one.

use std::io::{self, Read};
use std::sync::PoisonError;

use anyhow::{Context, Result, ensure};

use super::appender::Appender;
use super::blob_read::{self, LONGEST_CHAIN};
use super::pack::{self, Coding, Header, PIECE_BYTES, Record};
use super::snapshot::Snapshot;
use super::source::Source;
use super::tables::{CONTENTS, FORGOTTEN, PACK_TAIL};
use super::writer::Writer;
use super::{budget, codec};
use crate::model::{ContentHash, Gap, Refused};

/// The chain of a large content is shorter, so that reading it decodes no more than this.
const CHAIN_BYTES: usize = 32 << 20;

/// Each version at a multiple of this depth is a delta on the last such, which cuts the chain short.
const STRIDE: u8 = 8;

pub(super) struct Base {
    hash: ContentHash,
    record: Record,
    /// The depth of a delta on it.
    depth: u8,
}

/// Whether the user has had these bytes removed, so that they must not be stored again.
pub fn is_forgotten(snapshot: &Snapshot, bytes: &[u8]) -> Result<bool> {
    let first_piece = ContentHash::of(Source::Bytes(bytes).next_piece()?);
    Ok(snapshot.get(FORGOTTEN, &first_piece)?.is_some())
}

/// `hash` itself as the base of a delta.
pub(super) fn base_at(snapshot: &Snapshot, hash: ContentHash) -> Option<Base> {
    let record = blob_read::read_record(snapshot, hash).ok()?;
    Some(Base { hash, depth: record.header.depth()?.checked_add(1)?, record })
}

/// The base for the version after `previous`: that itself, or at every stride an earlier one.
fn base_after(snapshot: &Snapshot, previous: ContentHash) -> Option<Base> {
    let Base { mut hash, mut record, depth } = base_at(snapshot, previous)?;
    for _ in (1..STRIDE).filter(|_| depth.is_multiple_of(STRIDE)) {
        if record.header.depth()? > depth - STRIDE {
            hash = record.header.base()?;
            record = blob_read::read_record(snapshot, hash).ok()?;
        }
    }
    Some(Base { hash, record, depth })
}

/// `bytes` as a delta, unless the chain is full or the base is damaged.
fn encode_delta(
    snapshot: &Snapshot,
    Base { hash, record, depth }: Base,
    bytes: &[u8],
) -> Option<(Coding, Vec<u8>)> {
    if usize::from(depth) > LONGEST_CHAIN.min(CHAIN_BYTES / bytes.len().max(1)) {
        return None;
    }
    let base =
        blob_read::unpack(snapshot, record).ok().filter(|bytes| ContentHash::of(bytes) == hash)?;
    Some((Coding::Delta { base: hash, depth }, codec::compress_against(&base, bytes).ok()?))
}

/// Stores `bytes` as the next version of `previous`. They can be read after the next commit.
pub fn put_blob(
    writer: &Writer,
    bytes: &[u8],
    previous: Option<ContentHash>,
) -> Result<ContentHash> {
    Ok(put_pieces(writer, Source::Bytes(bytes), previous, false)??)
}

/// Stores all that `source` gives, which is expected to be `size` bytes. The inner error is the
/// source's own, or a [`Refused`].
pub fn put_blob_stream(
    writer: &Writer,
    source: &mut dyn Read,
    size: u64,
    previous: Option<ContentHash>,
) -> Result<io::Result<ContentHash>> {
    let mut keep = || {
        // Or every scan would compress it again, only to refuse it.
        if previous.is_none() && size > 2 << 20 {
            budget::afford(writer, size)?;
        }
        put_pieces(writer, Source::stream(source, size), previous, true)
    };
    match keep() {
        Err(error) => Ok(Err(io::Error::other(error.downcast::<Refused>()?))),
        kept => kept,
    }
}

fn put_pieces(
    writer: &Writer,
    mut source: Source,
    previous: Option<ContentHash>,
    may_refuse: bool,
) -> Result<io::Result<ContentHash>> {
    let (mut hashes, mut whole, mut bases) = (Vec::new(), blake3::Hasher::new(), None);
    loop {
        let piece = match source.next_piece() {
            Ok(piece) => piece,
            Err(error) => return Ok(Err(error)),
        };
        let is_last = piece.len() < PIECE_BYTES;
        if is_last && hashes.is_empty() {
            return put_piece(writer, piece, previous, may_refuse).map(Ok);
        }
        if !piece.is_empty() {
            let bases = bases.get_or_insert_with(|| {
                previous.map_or(Vec::new(), |p| blob_read::pieces_of(writer.snapshot(), p))
            });
            hashes.push(put_piece(writer, piece, bases.get(hashes.len()).copied(), may_refuse)?);
            whole.update(piece);
        }
        if is_last {
            break;
        }
    }
    let header =
        Header { hash: whole.finalize().into(), size: whole.count(), coding: Coding::Pieces };
    if hashes.len() > 1 && blob_read::read_record(writer.snapshot(), header.hash).is_err() {
        append(writer, &header, &hashes.iter().flat_map(|hash| hash.0).collect::<Vec<_>>())?;
    }
    if hashes.len() > 1 {
        writer
            .spending
            .note(header.hash, hashes.iter().map(|hash| budget::cost_of(writer, *hash)).sum());
    }
    Ok(Ok(header.hash))
}

fn put_piece(
    writer: &Writer,
    bytes: &[u8],
    previous: Option<ContentHash>,
    may_refuse: bool,
) -> Result<ContentHash> {
    let hash = ContentHash::of(bytes);
    ensure!(
        !may_refuse || writer.snapshot().get(FORGOTTEN, &hash)?.is_none(),
        Refused(Gap::Forgotten)
    );
    let known = writer.snapshot().get(CONTENTS, &hash)?.is_some();
    // A stored copy counts only if it is intact. Otherwise these bytes heal it.
    let is_stored = match known {
        true => is_intact(writer, hash),
        false => with_appender(writer, |appender| Ok(appender.added.contains_key(&hash)))?,
    };
    if is_stored {
        return Ok(hash);
    }
    // Later versions may be deltas on a damaged content, so its new copy must not depend on them.
    let base =
        previous.filter(|_| !known).and_then(|previous| base_after(writer.snapshot(), previous));
    let (header, payload) = encode(writer, hash, bytes, base)?;
    if may_refuse {
        budget::afford(writer, payload.len() as u64)?;
    }
    append(writer, &header, &payload)?;
    writer.spending.note(hash, payload.len() as u64);
    Ok(hash)
}

/// `bytes` as a delta on `base` if that pays, or else whole.
pub(super) fn encode(
    writer: &Writer,
    hash: ContentHash,
    bytes: &[u8],
    base: Option<Base>,
) -> Result<(Header, Vec<u8>)> {
    let delta = base.and_then(|base| encode_delta(writer.snapshot(), base, bytes));
    let (coding, payload) = match delta {
        Some(delta) if delta.1.len() <= bytes.len() / 8 => delta,
        delta => {
            let whole = codec::compress(bytes)?;
            let pays = |(_, delta): &(Coding, Vec<u8>)| delta.len() + 24 < whole.len() * 3 / 4;
            delta.filter(pays).unwrap_or((Coding::Whole, whole))
        }
    };
    Ok((Header { hash, size: bytes.len() as u64, coding }, payload))
}

/// Whether every record that a content needs passes its check.
pub fn is_intact(writer: &Writer, hash: ContentHash) -> bool {
    let chain_is_intact = |mut hash| {
        for _ in 0..=LONGEST_CHAIN {
            match blob_read::read_record(writer.snapshot(), hash).map(|record| record.header) {
                Ok(header) if header.hash != hash => break,
                Ok(Header { coding: Coding::Whole, .. }) => return true,
                Ok(Header { coding: Coding::Delta { base, .. }, .. }) => hash = base,
                _ => break,
            }
        }
        false
    };
    chain_is_intact(hash)
        || blob_read::pieces_of(writer.snapshot(), hash).into_iter().all(chain_is_intact)
}

pub fn append(writer: &Writer, header: &Header, payload: &[u8]) -> Result<()> {
    let lead = pack::lead(header, payload)?;
    with_appender(writer, |appender| Ok(appender.append(header.hash, &[&lead, payload])?))
}

pub fn with_appender<T>(
    writer: &Writer,
    action: impl FnOnce(&mut Appender) -> Result<T>,
) -> Result<T> {
    let mut slot = writer.appender.lock().unwrap_or_else(PoisonError::into_inner);
    let cannot = || writer.cannot_write();
    // Put back only on success: after a failed write its offsets would be wrong.
    let mut appender = match slot.take() {
        Some(appender) => appender,
        None => Appender::open(
            &writer.snapshot.packs,
            writer.snapshot().cell(PACK_TAIL)?.unwrap_or_default(),
        )
        .with_context(cannot)?,
    };
    let result = action(&mut appender).with_context(cannot)?;
    *slot = Some(appender);
    Ok(result)
}
