//! Gives back the space that the history does not need.

use std::collections::{BTreeMap, BTreeSet, HashSet};
use std::time::Duration;

use anyhow::{Result, ensure};

use super::{prune, thin, traces};
use crate::engine::project::Engine;
use crate::engine::record::{self, Transaction};
use crate::engine::{query, rewind};
use crate::model::{ContentHash, Edit, Folder, State, StateId, Time, digest};
use crate::store::tables::{self, HEAVY_FILES};
use crate::store::{self, Order, Snapshot};

/// Younger states are never thinned out.
const THIN_AFTER: Duration = Duration::from_secs(3600);

/// Unasked, a pack is rewritten only if more than this percentage of it is waste.
const TOLERATED_WASTE: u64 = 10;

pub const NO_ROOM: &str = "the disk is too full to rewrite the history, so the bytes are still in it\n\
    hint: free as much room as the history's database takes, and 100 MB more, then run this again";

#[derive(Clone, Debug, Default, PartialEq)]
pub struct Collected {
    pub pruned_changes: usize,
    /// Also those that changed nothing.
    pub pruned_turns: usize,
    pub thinned_states: usize,
    pub bytes_before: u64,
    pub bytes_after: u64,
    /// It stopped, harmlessly, at a file that there was no room to rewrite.
    pub lacked_room: bool,
}

/// Gives back all the space that the history does not need, after dropping the changes and turns
/// from before `prune_before`, whose words are then in none of its files.
/// It thins old changes only if it is short of room.
pub fn gc(engine: &Engine, prune_before: Option<Time>) -> Result<Collected> {
    let mut outcome = Collected { bytes_before: engine.store.disk_use(), ..Collected::default() };
    if let Some(time) = prune_before {
        traces::ensure_no_outdated_copy(engine)?;
        // On a full disk this fails, and pruning is the way out.
        let _ = traces::empty_spool(engine);
        (outcome.pruned_changes, outcome.pruned_turns) =
            prune::prune(&mut record::begin(engine)?, time)?;
    }
    outcome.lacked_room = !shrink(engine, 0)?;
    // Also when nothing was dropped: an earlier run may have been cut short just here.
    if let Some(time) = prune_before {
        traces::edit_logs(engine, |log| traces::drop_lines_before(log, time))?;
        outcome.lacked_room |= !traces::renew_database(engine)?;
    }
    if query::needs_room(engine) {
        outcome.thinned_states = make_room(engine)?;
    }
    store::expire_spares(&engine.location().folders);
    Ok(Collected { bytes_after: engine.store.disk_use(), ..outcome })
}

/// What whydid does unasked when it is short of room. Returns how many states it thinned out.
pub fn make_room(engine: &Engine) -> Result<usize> {
    thin_before(engine, Time::now() - THIN_AFTER)
}

/// Leaves each change made before `time` only the states that it needs.
pub fn thin_before(engine: &Engine, time: Time) -> Result<usize> {
    let thinned = thin::thin_states(&mut record::begin(engine)?, time)?;
    shrink(engine, TOLERATED_WASTE)?;
    Ok(thinned)
}

/// False if there was no room to finish.
pub(super) fn shrink(engine: &Engine, tolerated_waste: u64) -> Result<bool> {
    drop_unneeded(&mut record::begin(engine)?)?;
    let is_done = store::repack(&engine.store, tolerated_waste)?;
    if is_done {
        store::compact(&engine.store)?;
    }
    Ok(is_done)
}

pub fn hashes(edit: &Edit) -> impl Iterator<Item = ContentHash> + use<> {
    [edit.before, edit.after].into_iter().filter_map(|slot| Some(slot.entry()?.hash))
}

pub fn file_state_keys(state: &State) -> impl Iterator<Item = (u64, StateId)> {
    state.edits.iter().map(|edit| (digest(&[edit.path.as_bytes()]), state.id))
}

pub fn all_states(snapshot: &Snapshot) -> Result<impl Iterator<Item = Result<State>>> {
    query::states_between(snapshot, StateId(0), StateId(u64::MAX))
}

/// The states that something other than their place in time leads to.
pub(super) fn pinned_states(snapshot: &Snapshot) -> Result<BTreeSet<StateId>> {
    let mut pinned = BTreeSet::new();
    for table in [tables::MILESTONES, tables::LINES] {
        for row in snapshot.rows(table, .., Order::Ascending)? {
            pinned.insert(row?.1);
        }
    }
    for cut_short in query::all_unfinished(snapshot)? {
        pinned.extend(cut_short.rest.graft.map(|graft| graft.parent));
    }
    Ok(pinned)
}

/// The states that restores and forks after `from` went back to.
pub(super) fn grafts_after(snapshot: &Snapshot, mut from: StateId) -> Result<BTreeSet<StateId>> {
    let mut targets = BTreeSet::new();
    for state in query::states_between(snapshot, from, StateId(u64::MAX))? {
        let state = state?;
        targets.extend(state.parent.filter(|parent| *parent != from));
        from = state.id;
    }
    Ok(targets)
}

pub fn ensure_settled(snapshot: &Snapshot) -> Result<()> {
    ensure!(
        query::latest_unfinished(snapshot)?.is_none(),
        "an earlier undo or restore was cut short\nhint: settle it first, with `whydid resume`"
    );
    Ok(())
}

pub fn remove_state(tx: &mut Transaction, state: &State) {
    file_state_keys(state).for_each(|key| tx.writer.remove(tables::FILE_STATES, &key));
    tx.writer.remove(tables::STATES, &state.id);
    tx.writer.remove(tables::MANIFESTS, &state.id);
}

/// Stores a state whose edits differ from those of `old`.
pub(super) fn replace_state(tx: &mut Transaction, old: &State, state: &State) -> Result<()> {
    file_state_keys(old).for_each(|key| tx.writer.remove(tables::FILE_STATES, &key));
    file_state_keys(state).try_for_each(|key| tx.writer.put(tables::FILE_STATES, &key, &()))?;
    tx.writer.put(tables::STATES, &state.id, state)
}

/// Takes the contents that no state names out of the index. Every file of every state is either
/// in the present or one side of an edit, so the manifests need not be read.
fn drop_unneeded(tx: &mut Transaction) -> Result<()> {
    let heavy = tx.snapshot().rows(HEAVY_FILES, .., Order::Ascending)?.map(|row| Ok((row?.0, 0)));
    let mut heavy: BTreeMap<_, u64> = heavy.collect::<Result<_>>()?;
    let mut needed = HashSet::new();
    for state in all_states(tx.snapshot())? {
        for edit in state?.edits {
            if let (Some(bytes), Some(entry)) = (heavy.get_mut(&edit.path), edit.after.entry())
                && !needed.contains(&entry.hash)
            {
                *bytes += store::stored_size(tx.snapshot(), entry.hash)?;
            }
            needed.extend(hashes(&edit));
        }
    }
    for row in tx.snapshot().rows(tables::FOLDERS, .., Order::Ascending)? {
        let (_, Folder { items, .. }) = row?;
        needed.extend(items.iter().filter_map(|item| Some(item.seen.slot().entry()?.hash)));
    }
    for row in tx.snapshot().rows(tables::MANIFESTS, .., Order::Ascending)? {
        needed.insert(row?.1);
    }
    for unfinished in query::all_unfinished(tx.snapshot())? {
        needed.extend(unfinished.rest.steps.iter().flat_map(|step| step.hashes()));
    }
    needed.extend(rewind::tidy_index_entries(tx)?);
    store::retain_blobs(&mut tx.writer, needed)?;
    for (path, bytes) in heavy {
        match bytes {
            0 => tx.writer.remove(HEAVY_FILES, &path),
            _ => tx.writer.put(HEAVY_FILES, &path, &bytes)?,
        }
    }
    tx.commit()
}
