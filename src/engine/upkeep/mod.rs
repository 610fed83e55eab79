//! Looking after a history: checking it, shrinking it, and taking things out of it.

mod forget;
mod forget_text;
mod links;
mod prune;
mod thin;
mod traces;
mod verify;

use std::collections::{BTreeMap, BTreeSet, HashSet};
use std::time::Duration;

use anyhow::{Result, ensure};

pub use forget::Forgetting;
pub use forget_text::{LONGEST_FORGOTTEN_TEXT, Quotes, Remains, SecretText};
pub use verify::{Damage, Verdict};

use super::recorder::Recorder;
use super::{Engine, History, Order};
use crate::model::{ContentHash, Edit, Folder, State, StateId, Time, digest};
use crate::store::tables;
use crate::store::tables::HEAVY_FILES;

/// Younger states are never thinned out.
const THIN_AFTER: Duration = Duration::from_secs(3600);
/// Unasked, a pack is rewritten only if more than this percentage of it is waste.
const TOLERATED_WASTE: u64 = 10;
const NO_ROOM: &str = "the disk is too full to rewrite the history, so the bytes are still in it\n\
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

impl Engine {
    /// Gives back all the space that the history does not need, after dropping the changes and turns
    /// from before `prune_before`, whose words are then in none of its files.
    /// It thins old changes only if it is short of room.
    pub fn gc(&self, prune_before: Option<Time>) -> Result<Collected> {
        let mut outcome = Collected { bytes_before: self.store.disk_use(), ..Collected::default() };
        if let Some(time) = prune_before {
            self.ensure_no_outdated_copy()?;
            // On a full disk this fails, and pruning is the way out.
            let _ = self.empty_spool();
            (outcome.pruned_changes, outcome.pruned_turns) = self.recorder()?.prune(time)?;
        }
        outcome.lacked_room = !self.shrink(0)?;
        // Also when nothing was dropped: an earlier run may have been cut short just here.
        if let Some(time) = prune_before {
            self.edit_logs(|log| traces::drop_lines_before(log, time))?;
            outcome.lacked_room |= !self.renew_database()?;
        }
        if self.needs_room() {
            outcome.thinned_states = self.make_room()?;
        }
        self.location.folders.expire_spares();
        Ok(Collected { bytes_after: self.store.disk_use(), ..outcome })
    }

    /// What whydid does unasked when it is short of room. Returns how many states it thinned out.
    pub fn make_room(&self) -> Result<usize> {
        self.thin(Time::now() - THIN_AFTER)
    }

    /// Leaves each change made before `time` only the states that it needs.
    pub fn thin(&self, time: Time) -> Result<usize> {
        let thinned = self.recorder()?.thin(time)?;
        self.shrink(TOLERATED_WASTE)?;
        Ok(thinned)
    }

    /// False if there was no room to finish.
    fn shrink(&self, tolerated_waste: u64) -> Result<bool> {
        self.recorder()?.drop_unneeded()?;
        let is_done = self.store.repack(tolerated_waste)?;
        if is_done {
            self.store.compact()?;
        }
        Ok(is_done)
    }
}

fn hashes(edit: &Edit) -> impl Iterator<Item = ContentHash> + use<> {
    [edit.before, edit.after].into_iter().filter_map(|slot| Some(slot.entry()?.hash))
}

fn file_state_keys(state: &State) -> impl Iterator<Item = (u64, StateId)> {
    state.edits.iter().map(|edit| (digest(&[edit.path.as_bytes()]), state.id))
}

impl History {
    fn all_states(&self) -> Result<impl Iterator<Item = Result<State>>> {
        self.states_between(StateId(0), StateId(u64::MAX))
    }

    /// The states that something other than their place in time leads to.
    fn pinned_states(&self) -> Result<BTreeSet<StateId>> {
        let mut pinned = BTreeSet::new();
        for table in [tables::MILESTONES, tables::LINES] {
            for row in self.rows(table, .., Order::Ascending)? {
                pinned.insert(row?.1);
            }
        }
        for cut_short in self.all_unfinished()? {
            pinned.extend(cut_short.rest.graft.map(|graft| graft.parent));
        }
        Ok(pinned)
    }

    /// The states that restores and forks after `from` went back to.
    fn grafts_after(&self, mut from: StateId) -> Result<BTreeSet<StateId>> {
        let mut targets = BTreeSet::new();
        for state in self.states_between(from, StateId(u64::MAX))? {
            let state = state?;
            targets.extend(state.parent.filter(|parent| *parent != from));
            from = state.id;
        }
        Ok(targets)
    }

    fn ensure_settled(&self) -> Result<()> {
        ensure!(
            self.unfinished()?.is_none(),
            "an earlier undo or restore was cut short\nhint: settle it first, with `whydid resume`"
        );
        Ok(())
    }
}

impl Recorder<'_> {
    fn remove_state(&mut self, state: &State) {
        file_state_keys(state).for_each(|key| self.remove(tables::FILE_STATES, &key));
        self.remove(tables::STATES, &state.id);
        self.remove(tables::MANIFESTS, &state.id);
    }

    /// Stores a state whose edits differ from those of `old`.
    fn replace_state(&mut self, old: &State, state: &State) -> Result<()> {
        file_state_keys(old).for_each(|key| self.remove(tables::FILE_STATES, &key));
        file_state_keys(state).try_for_each(|key| self.put(tables::FILE_STATES, &key, &()))?;
        self.put(tables::STATES, &state.id, state)
    }

    /// Takes the contents that no state names out of the index. Every file of every state is either
    /// in the present or one side of an edit, so the manifests need not be read.
    fn drop_unneeded(&mut self) -> Result<()> {
        let heavy = self.rows(HEAVY_FILES, .., Order::Ascending)?.map(|row| Ok((row?.0, 0)));
        let mut heavy: BTreeMap<_, u64> = heavy.collect::<Result<_>>()?;
        let mut needed = HashSet::new();
        for state in self.all_states()? {
            for edit in state?.edits {
                if let (Some(bytes), Some(entry)) = (heavy.get_mut(&edit.path), edit.after.entry())
                    && !needed.contains(&entry.hash)
                {
                    *bytes += self.stored_size(entry.hash)?;
                }
                needed.extend(hashes(&edit));
            }
        }
        for row in self.rows(tables::FOLDERS, .., Order::Ascending)? {
            let (_, Folder { items, .. }) = row?;
            needed.extend(items.iter().filter_map(|item| Some(item.seen.slot().entry()?.hash)));
        }
        for row in self.rows(tables::MANIFESTS, .., Order::Ascending)? {
            needed.insert(row?.1);
        }
        for unfinished in self.all_unfinished()? {
            needed.extend(unfinished.rest.steps.iter().flat_map(|step| step.hashes()));
        }
        needed.extend(self.tidy_index_entries()?);
        self.keep_only(needed)?;
        for (path, bytes) in heavy {
            match bytes {
                0 => self.remove(HEAVY_FILES, &path),
                _ => self.put(HEAVY_FILES, &path, &bytes)?,
            }
        }
        self.commit()
    }
}
