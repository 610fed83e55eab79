//! Dropping contents that nothing needs, and rebuilding the index.
//!
//! Every step appends, commits and only then deletes, so a kill at any point loses nothing.

use std::collections::{BTreeMap, BTreeSet, HashSet};
use std::io::{self, Read};
use std::time::Duration;

use anyhow::Result;
use rayon::prelude::*;
use redb::{CompactionError, CompactionMode};

use super::contents::{LONGEST_CHAIN, pieces};
use super::pack::{self, Coding, Place, Record};
use super::tables::{CONTENTS, PACK_TAIL, RETIRED_PACKS};
use super::{History, Order, Store, Writer};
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

impl History {
    pub(super) fn retired_packs(&self) -> Result<Vec<u32>> {
        self.rows(RETIRED_PACKS, .., Order::Ascending)?.map(|row| Ok(row?.0 as u32)).collect()
    }

    fn index(&self) -> Result<Vec<(ContentHash, Place)>> {
        self.rows(CONTENTS, .., Order::Ascending)?.collect()
    }

    /// Whether the newest pack is shorter than the index says.
    pub fn has_lost_pack_end(&self) -> Result<bool> {
        let Some(tail) = self.cell(PACK_TAIL)? else { return Ok(false) };
        let is_short = self.packs.length(tail.pack)? < tail.length;
        Ok(is_short && self.latest()?.cell(PACK_TAIL)? == Some(tail))
    }

    /// Whether the packs reach as far as the index says.
    pub fn has_whole_packs(&self) -> Result<bool> {
        let mut ends = BTreeMap::new();
        for (_, place) in self.index()? {
            let end: &mut u64 = ends.entry(place.pack).or_default();
            *end = (*end).max(place.offset.saturating_add(place.length.into()));
        }
        Ok(ends.into_iter().all(|(pack, end)| self.packs.length(pack).is_ok_and(|is| is >= end)))
    }

    /// The space that a content's own records take.
    pub fn stored_size(&self, hash: ContentHash) -> Result<u64> {
        let length = |hash| Ok(self.get(CONTENTS, &hash)?.map_or(0, |at| u64::from(at.length)));
        self.pieces_of(hash).into_iter().map(length).sum()
    }
}

impl Writer<'_> {
    /// Takes every other content out of the index, so that no `needed` one is a delta on it.
    pub fn keep_only(&mut self, mut needed: HashSet<ContentHash>) -> Result<()> {
        // What a killed writer left may be a delta on something that is about to go.
        self.settle_packs()?;
        let mut indexed: HashSet<_> = self.index()?.into_iter().map(|(hash, _)| hash).collect();
        if !needed.is_subset(&indexed) {
            self.reindex()?;
            indexed.extend(self.index()?.into_iter().map(|(hash, _)| hash));
        }
        if indexed.is_subset(&needed) {
            return Ok(());
        }
        let pieces = |hash: &ContentHash| {
            let list = unless_damaged(self.record(*hash))?;
            let list = list.filter(|record| record.header.coding == Coding::Pieces);
            Ok(list.iter().flat_map(pieces).collect())
        };
        let pieces: Vec<Vec<_>> = needed.par_iter().map(pieces).collect::<Result<_>>()?;
        needed.extend(pieces.into_iter().flatten());
        needed.par_iter().try_for_each(|hash| {
            unless_damaged(self.record(*hash).and_then(|record| self.rebase(record, &needed)))
                .map(drop)
        })?;
        indexed.difference(&needed).for_each(|hash| self.remove(CONTENTS, hash));
        self.commit()
    }

    /// If `record` is a delta on a content that is not `needed`, stores it on the nearest that is.
    fn rebase(&self, record: Record, needed: &HashSet<ContentHash>) -> Result<()> {
        let mut base = record.header.base();
        if base.is_none_or(|base| needed.contains(&base)) {
            return Ok(());
        }
        for _ in 0..LONGEST_CHAIN {
            let Some(dead) = base.filter(|base| !needed.contains(base)) else { break };
            base = self.record(dead)?.header.base();
        }
        let hash = record.header.hash;
        let base = base.and_then(|base| self.base_at(base));
        let (header, payload) = self.encode(hash, &self.content(hash)?, base)?;
        self.append(&header, &payload)
    }

    /// Indexes every intact record in the packs whose content the index has lost or cannot read.
    /// Returns how many that is.
    pub fn reindex(&mut self) -> Result<usize> {
        let (retired, mut found) = (self.retired_packs()?, BTreeMap::new());
        for number in self.packs.numbers()?.into_iter().filter(|number| !retired.contains(number)) {
            let mut bytes = Vec::new();
            self.packs.open(number)?.read_to_end(&mut bytes)?;
            // The later of two copies was made because the earlier would not do.
            found.extend(pack::records(number, &bytes));
        }
        let mut added = 0;
        for (hash, place) in found {
            let known = unless_damaged(self.get(CONTENTS, &hash))?.flatten();
            let record = known.map(|known| unless_damaged(self.packs.read(known))).transpose()?;
            if record.flatten().is_none_or(|record| record.header.hash != hash) {
                self.put(CONTENTS, &hash, &place)?;
                added += 1;
            }
        }
        self.commit()?;
        Ok(added)
    }

    /// Indexes what a killed writer left, and moves on from a newest pack that has lost its end.
    pub fn settle_packs(&mut self) -> Result<()> {
        self.with_appender(|_| Ok(()))?;
        self.commit()
    }

    /// The packs that are more than `percent` waste, each with the bytes still in use, emptiest first.
    fn wasteful_packs(&self, percent: u64) -> Result<Vec<(u64, u32)>> {
        let mut used: BTreeMap<u32, u64> = BTreeMap::new();
        for (_, place) in self.index()? {
            *used.entry(place.pack).or_default() += u64::from(place.length);
        }
        let (retired, mut packs) = (self.retired_packs()?, BTreeSet::new());
        for number in self.packs.numbers()? {
            let (length, used) = (self.packs.length(number)?, used.remove(&number).unwrap_or(0));
            if length.saturating_sub(used) * 100 > length * percent || retired.contains(&number) {
                packs.insert((used, number));
            }
        }
        Ok(packs.into_iter().collect())
    }

    /// Moves what the index names in one pack to the newest, and deletes the pack.
    fn retire(&mut self, number: u32) -> Result<()> {
        self.with_appender(|appender| Ok(appender.leave(number)?))?;
        self.commit()?;
        let mut places = self.index()?;
        places.retain(|(_, place)| place.pack == number);
        places.sort_unstable_by_key(|(_, place)| place.offset);
        for (hash, place) in places {
            // A damaged record moves as it is, so that it is still reported as what it was.
            if let Some(bytes) = unless_damaged(self.packs.read_raw(place))? {
                self.with_appender(|appender| Ok(appender.append(hash, &[&bytes])?))?;
            }
        }
        self.put(RETIRED_PACKS, &number.into(), &())?;
        self.commit()?;
        Ok(self.store.folders.remove(&pack::name(number))?)
    }
}

impl Store {
    /// Rewrites the packs that are more than `percent` waste, one at a time, and lets others record
    /// in between. Returns false if it stopped for lack of room.
    pub fn repack(&self, percent: u64) -> Result<bool> {
        let packs = self.write()?.wasteful_packs(percent)?;
        for (used, number) in packs {
            let mut writer = self.write()?;
            if used > 0 && platform::space(self.dir())?.free < used + SLACK_BYTES {
                return Ok(false);
            }
            writer.retire(number)?;
        }
        Ok(true)
    }

    /// Shrinks the database's file, unless others never stop reading it.
    pub fn compact(&self) -> Result<()> {
        for _ in 0..20 {
            let _lock = self.lock()?;
            let is_done =
                self.with_database(|database| match database.compact(CompactionMode::Maximum) {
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
}
