//! The index of the packs, which says where each blob's record lies: checking it against the packs,
//! and rebuilding it from them.

use std::collections::BTreeMap;
use std::io::Read;

use anyhow::Result;

use super::blob_read::pieces_of;
use super::damage::none_if_damaged;
use super::pack::{self, RecordLocation};
use super::snapshot::{Order, Snapshot};
use super::tables::{BLOB_INDEX, PACK_TAIL, RETIRED_PACKS};
use super::writer::Writer;
use crate::model::ContentHash;

/// Returns every entry of the index.
pub(super) fn read_index(snapshot: &Snapshot) -> Result<Vec<(ContentHash, RecordLocation)>> {
    snapshot.rows(BLOB_INDEX, .., Order::Ascending)?.collect()
}

/// Returns the numbers of the packs that a gc has emptied.
pub(super) fn retired_packs(snapshot: &Snapshot) -> Result<Vec<u32>> {
    let mut packs = Vec::new();
    for row in snapshot.rows(RETIRED_PACKS, .., Order::Ascending)? {
        let (pack, ()) = row?;
        packs.push(pack as u32);
    }
    Ok(packs)
}

/// Returns whether the newest pack is shorter than the index says.
pub fn is_newest_pack_truncated(snapshot: &Snapshot) -> Result<bool> {
    let Some(tail) = snapshot.cell(PACK_TAIL)? else { return Ok(false) };
    let is_short = snapshot.packs.length(tail.pack)? < tail.length;
    // A gc may have deleted that pack since this snapshot was taken, and then the tail has moved.
    Ok(is_short && snapshot.latest()?.cell(PACK_TAIL)? == Some(tail))
}

/// Returns whether every pack reaches as far as the index says.
pub fn has_whole_packs(snapshot: &Snapshot) -> Result<bool> {
    let mut ends: BTreeMap<u32, u64> = BTreeMap::new();
    for (_, location) in read_index(snapshot)? {
        let end = ends.entry(location.pack).or_default();
        *end = (*end).max(location.offset.saturating_add(location.length.into()));
    }
    Ok(ends
        .into_iter()
        .all(|(pack, end)| snapshot.packs.length(pack).is_ok_and(|length| length >= end)))
}

/// Returns the space that a blob's own records take, without those that it is a delta on.
pub fn stored_size(snapshot: &Snapshot, hash: ContentHash) -> Result<u64> {
    let mut size = 0;
    for piece in pieces_of(snapshot, hash) {
        if let Some(location) = snapshot.get(BLOB_INDEX, &piece)? {
            size += u64::from(location.length);
        }
    }
    Ok(size)
}

/// Indexes every intact record in the packs whose blob the index has lost or cannot read, and commits.
/// Returns how many records that is.
pub fn reindex(writer: &mut Writer) -> Result<usize> {
    let mut added = 0;
    for (hash, location) in find_all_records(writer.snapshot())? {
        if !is_indexed_intact(writer.snapshot(), hash)? {
            writer.put(BLOB_INDEX, &hash, &location)?;
            added += 1;
        }
    }
    writer.commit()?;
    Ok(added)
}

/// Reads every pack that is not retired, and returns where each blob's latest intact record lies.
fn find_all_records(snapshot: &Snapshot) -> Result<BTreeMap<ContentHash, RecordLocation>> {
    let retired = retired_packs(snapshot)?;
    let mut records = BTreeMap::new();
    for number in snapshot.packs.numbers()? {
        if retired.contains(&number) {
            continue;
        }
        let mut bytes = Vec::new();
        snapshot.packs.open(number)?.read_to_end(&mut bytes)?;
        // The later of two copies wins, since it was made because the earlier would not do.
        records.extend(pack::find_records(number, &bytes));
    }
    Ok(records)
}

/// Returns whether the index leads to an intact record of this blob.
fn is_indexed_intact(snapshot: &Snapshot, hash: ContentHash) -> Result<bool> {
    let Some(location) = none_if_damaged(snapshot.get(BLOB_INDEX, &hash))?.flatten() else {
        return Ok(false);
    };
    let record = none_if_damaged(snapshot.packs.read(location))?;
    Ok(record.is_some_and(|record| record.header.hash == hash))
}

/// Indexes the records that a killed writer left, moves on from a newest pack that has lost its end,
/// and commits.
pub fn recover_pack_tail(writer: &mut Writer) -> Result<()> {
    // Opening the appender does both.
    writer.with_appender(|_| Ok(()))?;
    writer.commit()
}
