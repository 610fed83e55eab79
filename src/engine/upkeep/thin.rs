//! Dropping the states between consecutive edits of one change. Its diff and its undo stay the same.

use std::collections::{BTreeMap, BTreeSet};

use anyhow::Result;

use crate::engine::Order;
use crate::engine::recorder::Recorder;
use crate::engine::testing::TEST_RESULTS;
use crate::model::{Cause, ChangeId, Edit, State, StateId, Time};
use crate::store::tables;

/// The change that made every edit of a state, if one did.
fn sole_change(state: &State) -> Option<ChangeId> {
    let change = state.edits.first()?.change();
    change.filter(|_| state.edits.iter().all(|edit| edit.change() == change))
}

/// `later` as it would be had `earlier` never been saved.
fn merged(earlier: State, later: &State) -> State {
    let mut edits: BTreeMap<_, Edit> =
        earlier.edits.into_iter().map(|edit| (edit.path.clone(), edit)).collect();
    for mut edit in later.edits.iter().cloned() {
        if let Some(first) = edits.remove(&edit.path) {
            edit.before = first.before;
            edit.label = first.label.filter(|label| label.inferred).or(edit.label);
        }
        edits.insert(edit.path.clone(), edit);
    }
    State {
        parent: earlier.parent,
        unwatched_since: earlier.unwatched_since.or(later.unwatched_since),
        edits: edits.into_values().filter(|edit| edit.before != edit.after).collect(),
        line: later.line.clone(),
        git: later.git.clone(),
        ..*later
    }
}

impl Recorder<'_> {
    /// Returns how many states were dropped. The one saved before an undo or a restore stays, since
    /// the next edit is another change's.
    pub(super) fn thin(&mut self, before: Time) -> Result<usize> {
        let mut pinned = self.pinned_states()?;
        pinned.extend(self.grafts_after(StateId::FIRST)?);
        for row in self.rows(TEST_RESULTS, .., Order::Ascending)? {
            pinned.insert(row?.0.0);
        }
        let mut count = 0;
        let ids: Vec<_> = self.change_ids()?.collect::<Result<_>>()?;
        for id in ids {
            let mut change = self.change(id)?;
            if change.states.len() < 2 || matches!(change.cause, Cause::Operation(_)) {
                continue;
            }
            let (mut dropped, mut carried) = (BTreeSet::new(), None::<State>);
            for &state in &change.states {
                let state = self.state(state)?;
                let is_sole = sole_change(&state) == Some(id) && state.time < before;
                let may_drop = |earlier: &State| {
                    is_sole && state.parent == Some(earlier.id) && !pinned.contains(&earlier.id)
                };
                carried = match carried.filter(may_drop) {
                    Some(earlier) => {
                        dropped.insert(earlier.id);
                        self.remove_state(&earlier);
                        let joined = merged(earlier, &state);
                        self.replace_state(&state, &joined)?;
                        Some(joined)
                    }
                    None => is_sole.then_some(state),
                };
            }
            if !dropped.is_empty() {
                count += dropped.len();
                change.states.retain(|state| !dropped.contains(state));
                self.put(tables::CHANGES, &id, &change)?;
            }
        }
        self.commit()?;
        Ok(count)
    }
}
