//! The store's part of a gc: dropping the blobs that nothing needs, and giving their space back.
//!
//! Every step appends, commits and only then deletes, so a kill at any point loses nothing.

use std::collections::{BTreeMap, HashSet};
use std::time::Duration;

use anyhow::Result;
use rayon::prelude::*;
use redb::{CompactionError, CompactionMode};

use super::blob_index::{read_index, recover_pack_tail, reindex, retired_packs};
use super::blob_read::{MAX_CHAIN_LENGTH, piece_hashes, read_blob, read_record};
use super::damage::none_if_damaged;
use super::delta::{DeltaBase, encode_record};
use super::handle::Store;
use super::layout::pack_path;
use super::pack::Coding;
use super::snapshot::Snapshot;
use super::tables::{BLOB_INDEX, RETIRED_PACKS};
use super::writer::Writer;
use crate::model::ContentHash;
use crate::platform;

/// The free space that a commit may need besides the records that it indexes.
const SLACK_BYTES: u64 = 1 << 20;

/// Removes every blob but the `needed` ones and their pieces from the index, and commits. A needed
/// blob that is a delta on a removed one is stored anew first.
pub fn retain_blobs(writer: &mut Writer, mut needed: HashSet<ContentHash>) -> Result<()> {
    // What a killed writer left may be a delta on something that is about to go.
    recover_pack_tail(writer)?;
    let mut indexed = indexed_hashes(writer.snapshot())?;
    if !needed.is_subset(&indexed) {
        reindex(writer)?;
        indexed.extend(indexed_hashes(writer.snapshot())?);
    }
    if indexed.is_subset(&needed) {
        return Ok(());
    }
    let pieces: Vec<Vec<_>> = needed
        .par_iter()
        .map(|hash| listed_pieces(writer.snapshot(), *hash))
        .collect::<Result<_>>()?;
    needed.extend(pieces.into_iter().flatten());
    needed.par_iter().try_for_each(|hash| -> Result<()> {
        none_if_damaged(rebase(writer, *hash, &needed))?;
        Ok(())
    })?;
    for hash in indexed.difference(&needed) {
        writer.remove(BLOB_INDEX, hash);
    }
    writer.commit()
}

fn indexed_hashes(snapshot: &Snapshot) -> Result<HashSet<ContentHash>> {
    Ok(read_index(snapshot)?.into_iter().map(|(hash, _)| hash).collect())
}

/// Returns a blob's pieces, or none if it is in one or damaged. A failure to read is an error, so that
/// it never gets a needed piece removed.
fn listed_pieces(snapshot: &Snapshot, hash: ContentHash) -> Result<Vec<ContentHash>> {
    match none_if_damaged(read_record(snapshot, hash))? {
        Some(list) if list.header.coding == Coding::Pieces => Ok(piece_hashes(&list).collect()),
        _ => Ok(Vec::new()),
    }
}

/// If a blob is a delta on one that is not `needed`, stores it anew on the nearest that is.
fn rebase(writer: &Writer, hash: ContentHash, needed: &HashSet<ContentHash>) -> Result<()> {
    let snapshot = writer.snapshot();
    let header = read_record(snapshot, hash)?.header;
    let mut base = header.base();
    if base.is_none_or(|base| needed.contains(&base)) {
        return Ok(());
    }
    for _ in 0..MAX_CHAIN_LENGTH {
        let Some(unneeded) = base.filter(|base| !needed.contains(base)) else { break };
        base = read_record(snapshot, unneeded)?.header.base();
    }
    let base = base.and_then(|base| DeltaBase::exactly(snapshot, base));
    let bytes = read_blob(snapshot, header.hash)?;
    writer.append_record(&encode_record(snapshot, header.hash, &bytes, base)?)
}

/// Rewrites the packs of which more than `waste_percent` is unused, one at a time, and lets others
/// record in between. Returns false if it stopped for lack of room.
pub fn repack(store: &Store, waste_percent: u64) -> Result<bool> {
    let packs = wasteful_packs(store.write()?.snapshot(), waste_percent)?;
    for PackUse { used_bytes, number } in packs {
        let mut writer = store.write()?;
        if used_bytes > 0 && platform::disk_space(store.dir())?.free < used_bytes + SLACK_BYTES {
            return Ok(false);
        }
        retire_pack(&mut writer, number)?;
    }
    Ok(true)
}

/// Says how much of one pack the index still names. It sorts the emptiest first.
#[derive(PartialEq, Eq, PartialOrd, Ord)]
struct PackUse {
    used_bytes: u64,
    number: u32,
}

/// Returns the packs of which more than `waste_percent` is unused, and any retired ones that are still
/// on disk, emptiest first.
fn wasteful_packs(snapshot: &Snapshot, waste_percent: u64) -> Result<Vec<PackUse>> {
    let mut used_by_pack: BTreeMap<u32, u64> = BTreeMap::new();
    for (_, location) in read_index(snapshot)? {
        *used_by_pack.entry(location.pack).or_default() += u64::from(location.length);
    }
    let retired = retired_packs(snapshot)?;
    let mut packs = Vec::new();
    for number in snapshot.packs.numbers()? {
        let length = snapshot.packs.length(number)?;
        let used_bytes = used_by_pack.get(&number).copied().unwrap_or(0);
        let is_wasteful = length.saturating_sub(used_bytes) * 100 > length * waste_percent;
        if is_wasteful || retired.contains(&number) {
            packs.push(PackUse { used_bytes, number });
        }
    }
    packs.sort_unstable();
    Ok(packs)
}

/// Moves the records that the index names in one pack to the newest, and deletes the pack.
fn retire_pack(writer: &mut Writer, number: u32) -> Result<()> {
    writer.with_appender(|appender| Ok(appender.seal(number)?))?;
    writer.commit()?;
    let mut records = read_index(writer.snapshot())?;
    records.retain(|(_, location)| location.pack == number);
    records.sort_unstable_by_key(|(_, location)| location.offset);
    for (hash, location) in records {
        // A damaged record moves as it is, so that it is still reported as what it was.
        if let Some(bytes) = none_if_damaged(writer.snapshot().packs.read_raw(location))? {
            writer.with_appender(|appender| Ok(appender.append(hash, &[&bytes])?))?;
        }
    }
    writer.put(RETIRED_PACKS, &number.into(), &())?;
    writer.commit()?;
    Ok(writer.dirs().remove(&pack_path(number))?)
}

/// Shrinks the database's file. It gives up, with no error, if others never stop reading it.
pub fn compact(store: &Store) -> Result<()> {
    const MAX_ATTEMPTS: u32 = 20;
    const PAUSE: Duration = Duration::from_millis(25);

    for _ in 0..MAX_ATTEMPTS {
        let _lock = store.lock()?;
        let is_done = store.database.with_writable(|database| {
            match database.compact(CompactionMode::Maximum) {
                Ok(_) => Ok(true),
                Err(CompactionError::TransactionInProgress) => Ok(false),
                Err(error) => Err(error.into()),
            }
        })?;
        if is_done {
            break;
        }
        std::thread::sleep(PAUSE);
    }
    Ok(())
}
