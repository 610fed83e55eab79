//! Dropping contents that nothing needs, and rebuilding the index.
//!
//! Every step appends, commits and only then deletes, so a kill at any point loses nothing.

use std::collections::{BTreeMap, BTreeSet, HashSet};
use std::io::{self, Read};
use std::time::Duration;

use anyhow::Result;
use rayon::prelude::*;
use redb::{CompactionError, CompactionMode};

use super::blob_read::{self, LONGEST_CHAIN, pieces};
use super::pack::{self, Coding, Place, Record};
use super::snapshot::{Order, Snapshot};
use super::tables::{CONTENTS, PACK_TAIL, RETIRED_PACKS};
use super::writer::Writer;
use super::{Store, blob_write};
use crate::model::ContentHash;
use crate::platform;

/// What a commit may need besides the records that it indexes.
const SLACK_BYTES: u64 = 1 << 20;

/// `None` for damage. A failure to read says nothing about what is stored, and stays an error.
pub fn unless_damaged<T>(result: Result<T>) -> Result<Option<T>> {
    let is_failure = |cause: &(dyn std::error::Error + 'static)| {
        let kind = cause.downcast_ref::<io::Error>().map(io::Error::kind);
        !matches!(kind, None | Some(io::ErrorKind::NotFound | io::ErrorKind::UnexpectedEof))
            || cause.is::<redb::StorageError>()
            || cause.is::<redb::TableError>()
            || cause.is::<redb::TransactionError>()
    };
    match result {
        Err(error) if error.chain().any(is_failure) => Err(error),
        result => Ok(result.ok()),
    }
}

pub fn retired_packs(snapshot: &Snapshot) -> Result<Vec<u32>> {
    snapshot.rows(RETIRED_PACKS, .., Order::Ascending)?.map(|row| Ok(row?.0 as u32)).collect()
}

fn blob_index(snapshot: &Snapshot) -> Result<Vec<(ContentHash, Place)>> {
    snapshot.rows(CONTENTS, .., Order::Ascending)?.collect()
}

/// Whether the newest pack is shorter than the index says.
pub fn has_lost_pack_end(snapshot: &Snapshot) -> Result<bool> {
    let Some(tail) = snapshot.cell(PACK_TAIL)? else { return Ok(false) };
    let is_short = snapshot.packs.length(tail.pack)? < tail.length;
    Ok(is_short && snapshot.latest()?.cell(PACK_TAIL)? == Some(tail))
}

/// Whether the packs reach as far as the index says.
pub fn has_whole_packs(snapshot: &Snapshot) -> Result<bool> {
    let mut ends = BTreeMap::new();
    for (_, place) in blob_index(snapshot)? {
        let end: &mut u64 = ends.entry(place.pack).or_default();
        *end = (*end).max(place.offset.saturating_add(place.length.into()));
    }
    Ok(ends.into_iter().all(|(pack, end)| snapshot.packs.length(pack).is_ok_and(|is| is >= end)))
}

/// The space that a content's own records take.
pub fn stored_size(snapshot: &Snapshot, hash: ContentHash) -> Result<u64> {
    let length = |hash| Ok(snapshot.get(CONTENTS, &hash)?.map_or(0, |at| u64::from(at.length)));
    blob_read::pieces_of(snapshot, hash).into_iter().map(length).sum()
}

/// Takes every other content out of the index, so that no `needed` one is a delta on it.
pub fn retain_blobs(writer: &mut Writer, mut needed: HashSet<ContentHash>) -> Result<()> {
    // What a killed writer left may be a delta on something that is about to go.
    settle_packs(writer)?;
    let mut indexed: HashSet<_> =
        blob_index(writer.snapshot())?.into_iter().map(|(hash, _)| hash).collect();
    if !needed.is_subset(&indexed) {
        reindex(writer)?;
        indexed.extend(blob_index(writer.snapshot())?.into_iter().map(|(hash, _)| hash));
    }
    if indexed.is_subset(&needed) {
        return Ok(());
    }
    let pieces = |hash: &ContentHash| {
        let list = unless_damaged(blob_read::read_record(writer.snapshot(), *hash))?;
        let list = list.filter(|record| record.header.coding == Coding::Pieces);
        Ok(list.iter().flat_map(pieces).collect())
    };
    let pieces: Vec<Vec<_>> = needed.par_iter().map(pieces).collect::<Result<_>>()?;
    needed.extend(pieces.into_iter().flatten());
    needed.par_iter().try_for_each(|hash| {
        unless_damaged(
            blob_read::read_record(writer.snapshot(), *hash)
                .and_then(|record| rebase(writer, record, &needed)),
        )
        .map(drop)
    })?;
    indexed.difference(&needed).for_each(|hash| writer.remove(CONTENTS, hash));
    writer.commit()
}

/// If `record` is a delta on a content that is not `needed`, stores it on the nearest that is.
fn rebase(writer: &Writer, record: Record, needed: &HashSet<ContentHash>) -> Result<()> {
    let mut base = record.header.base();
    if base.is_none_or(|base| needed.contains(&base)) {
        return Ok(());
    }
    for _ in 0..LONGEST_CHAIN {
        let Some(dead) = base.filter(|base| !needed.contains(base)) else { break };
        base = blob_read::read_record(writer.snapshot(), dead)?.header.base();
    }
    let hash = record.header.hash;
    let base = base.and_then(|base| blob_write::base_at(writer.snapshot(), base));
    let (header, payload) =
        blob_write::encode(writer, hash, &blob_read::read_blob(writer.snapshot(), hash)?, base)?;
    blob_write::append(writer, &header, &payload)
}

/// Indexes every intact record in the packs whose content the index has lost or cannot read.
/// Returns how many that is.
pub fn reindex(writer: &mut Writer) -> Result<usize> {
    let (retired, mut found) = (retired_packs(writer.snapshot())?, BTreeMap::new());
    for number in
        writer.snapshot.packs.numbers()?.into_iter().filter(|number| !retired.contains(number))
    {
        let mut bytes = Vec::new();
        writer.snapshot.packs.open(number)?.read_to_end(&mut bytes)?;
        // The later of two copies was made because the earlier would not do.
        found.extend(pack::records(number, &bytes));
    }
    let mut added = 0;
    for (hash, place) in found {
        let known = unless_damaged(writer.snapshot().get(CONTENTS, &hash))?.flatten();
        let record =
            known.map(|known| unless_damaged(writer.snapshot.packs.read(known))).transpose()?;
        if record.flatten().is_none_or(|record| record.header.hash != hash) {
            writer.put(CONTENTS, &hash, &place)?;
            added += 1;
        }
    }
    writer.commit()?;
    Ok(added)
}

/// Indexes what a killed writer left, and moves on from a newest pack that has lost its end.
pub fn settle_packs(writer: &mut Writer) -> Result<()> {
    blob_write::with_appender(writer, |_| Ok(()))?;
    writer.commit()
}

/// The packs that are more than `percent` waste, each with the bytes still in use, emptiest first.
fn wasteful_packs(writer: &Writer, percent: u64) -> Result<Vec<(u64, u32)>> {
    let mut used: BTreeMap<u32, u64> = BTreeMap::new();
    for (_, place) in blob_index(writer.snapshot())? {
        *used.entry(place.pack).or_default() += u64::from(place.length);
    }
    let (retired, mut packs) = (retired_packs(writer.snapshot())?, BTreeSet::new());
    for number in writer.snapshot.packs.numbers()? {
        let (length, used) =
            (writer.snapshot.packs.length(number)?, used.remove(&number).unwrap_or(0));
        if length.saturating_sub(used) * 100 > length * percent || retired.contains(&number) {
            packs.insert((used, number));
        }
    }
    Ok(packs.into_iter().collect())
}

/// Moves what the index names in one pack to the newest, and deletes the pack.
fn retire(writer: &mut Writer, number: u32) -> Result<()> {
    blob_write::with_appender(writer, |appender| Ok(appender.leave(number)?))?;
    writer.commit()?;
    let mut places = blob_index(writer.snapshot())?;
    places.retain(|(_, place)| place.pack == number);
    places.sort_unstable_by_key(|(_, place)| place.offset);
    for (hash, place) in places {
        // A damaged record moves as it is, so that it is still reported as what it was.
        if let Some(bytes) = unless_damaged(writer.snapshot.packs.read_raw(place))? {
            blob_write::with_appender(writer, |appender| Ok(appender.append(hash, &[&bytes])?))?;
        }
    }
    writer.put(RETIRED_PACKS, &number.into(), &())?;
    writer.commit()?;
    Ok(writer.store.folders.remove(&pack::name(number))?)
}

/// Rewrites the packs that are more than `percent` waste, one at a time, and lets others record
/// in between. Returns false if it stopped for lack of room.
pub fn repack(store: &Store, percent: u64) -> Result<bool> {
    let packs = wasteful_packs(&store.write()?, percent)?;
    for (used, number) in packs {
        let mut writer = store.write()?;
        if used > 0 && platform::space(store.dir())?.free < used + SLACK_BYTES {
            return Ok(false);
        }
        retire(&mut writer, number)?;
    }
    Ok(true)
}

/// Shrinks the database's file, unless others never stop reading it.
pub fn compact(store: &Store) -> Result<()> {
    for _ in 0..20 {
        let _lock = store.lock()?;
        let is_done =
            store.with_database(|database| match database.compact(CompactionMode::Maximum) {
                Err(CompactionError::TransactionInProgress) => Ok(false),
                result => Ok(result.map(|_| true)?),
            })?;
        if is_done {
            break;
        }
        std::thread::sleep(Duration::from_millis(25));
    }
    Ok(())
}
