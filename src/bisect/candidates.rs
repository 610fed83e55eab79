//! The states that are worth testing: the present's ancestors in which no change is half done,
//! without detours to other git branches.

use std::collections::HashMap;

use anyhow::{Result, bail};

use crate::engine::query;
use crate::model::{ChangeId, Error, ErrorKind, Hint, StateId};
use crate::store::Snapshot;

/// A state in which no change is half done.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct TestPoint {
    pub state: StateId,
    /// The change that was finished last by then.
    pub change: ChangeId,
}

/// The points that a bisect may test, and the changes between them. The rest of the bisect names a
/// point by its index here.
pub struct Candidates {
    /// The points, oldest first. The last is the present.
    pub points: Vec<TestPoint>,
    /// Every change, ordered by the state of its last edit.
    changes: Vec<FinishedChange>,
}

struct FinishedChange {
    id: ChangeId,
    /// The state that has its last edit.
    state: StateId,
    /// Whether that state is on a detour to another git branch.
    is_on_detour: bool,
}

/// A state that the present grew from, or the present itself.
struct Ancestor {
    state: StateId,
    /// The git branch. It is `None` without git, or with a detached HEAD.
    branch: Option<String>,
    /// The changes that have edits in it, ordered by the time of their last.
    changes: Vec<ChangeId>,
}

impl Candidates {
    /// Finds the points from the state `good`, or else from the first state, to the present.
    pub fn up_to_present(snapshot: &Snapshot, good: Option<StateId>) -> Result<Self> {
        let mut ancestors = ancestors_since(snapshot, good.unwrap_or_default())?;
        if good.is_some() && good != ancestors.first().map(|first| first.state) {
            let message =
                "the present did not grow from that change: a restore or fork left its line";
            let hint = Hint::run("whydid timeline", "shows the lines; or leave out --good");
            bail!(Error::new(ErrorKind::InvalidInput, message).hint(hint));
        }
        if let Some(first) = ancestors.first_mut()
            && first.changes.is_empty()
        {
            first.changes.push(query::change_at(snapshot, first.state)?.id);
        }
        Ok(Self::new(&ancestors))
    }

    /// Picks the points among `ancestors`, which are oldest first, and of which the first has a
    /// change. The first and the last are always points.
    fn new(ancestors: &[Ancestor]) -> Self {
        // For each change, the index of the ancestor that has its last edit.
        let mut last_edits = HashMap::new();
        for (index, ancestor) in ancestors.iter().enumerate() {
            for &change in &ancestor.changes {
                last_edits.insert(change, index);
            }
        }
        let detours = detours(ancestors);

        let mut points = Vec::new();
        let mut changes = Vec::new();
        let first_change = ancestors.first().and_then(|first| first.changes.last());
        let mut last_finished = first_change.copied().unwrap_or_default();
        // The index by which every change that has begun so far is finished.
        let mut all_finished_at = 0;
        for (index, ancestor) in ancestors.iter().enumerate() {
            let state = ancestor.state;
            let is_on_detour = detours[index];
            for &id in &ancestor.changes {
                all_finished_at = all_finished_at.max(last_edits[&id]);
                if last_edits[&id] == index {
                    last_finished = id;
                    changes.push(FinishedChange { id, state, is_on_detour });
                }
            }
            let is_first_or_last = index == 0 || index + 1 == ancestors.len();
            if is_first_or_last || (all_finished_at == index && !is_on_detour) {
                points.push(TestPoint { state, change: last_finished });
            }
        }
        Self { points, changes }
    }

    /// Returns the index of the present.
    pub fn present(&self) -> usize {
        self.points.len() - 1
    }

    /// Returns the state of a point.
    pub fn state_of(&self, point: usize) -> StateId {
        self.points[point].state
    }

    /// Returns the first point at or after a state, or the number of points if there is none.
    pub fn first_point_from(&self, state: StateId) -> usize {
        self.points.partition_point(|point| point.state < state)
    }

    /// Returns the changes that were finished after the point `good` and by the point `bad`, oldest
    /// first.
    pub fn changes_between(
        &self,
        good: usize,
        bad: usize,
    ) -> impl ExactSizeIterator<Item = ChangeId> {
        self.finished_between(good, bad).iter().map(|change| change.id)
    }

    /// Returns the changes that were made on other git branches before a point, oldest first.
    pub fn detour_changes(&self, before: usize) -> impl DoubleEndedIterator<Item = ChangeId> {
        self.finished_between(0, before)
            .iter()
            .filter(|change| change.is_on_detour)
            .map(|change| change.id)
    }

    fn finished_between(&self, good: usize, bad: usize) -> &[FinishedChange] {
        let count_finished_by = |point: usize| {
            self.changes.partition_point(|change| change.state <= self.state_of(point))
        };
        &self.changes[count_finished_by(good)..count_finished_by(bad)]
    }
}

/// Returns the present and its ancestors, back to the state `oldest`. The oldest comes first.
fn ancestors_since(snapshot: &Snapshot, oldest: StateId) -> Result<Vec<Ancestor>> {
    let mut ancestors = Vec::new();
    let mut next = Some(query::get_head(snapshot)?.state);
    while let Some(id) = next
        && id >= oldest
    {
        let mut state = query::get_state(snapshot, id)?;
        next = state.parent.filter(|parent| *parent < id);
        state.edits.sort_by_key(|edit| edit.time);
        let mut changes = Vec::new();
        for change in state.edits.iter().rev().filter_map(|edit| edit.change()) {
            if !changes.contains(&change) {
                changes.push(change);
            }
        }
        changes.reverse();
        ancestors.push(Ancestor {
            state: id,
            branch: state.git.and_then(|git| git.branch),
            changes,
        });
    }
    ancestors.reverse();
    Ok(ancestors)
}

/// Returns whether each ancestor is on a detour, which leaves a git branch and comes back to it. A
/// branch that was left for good is no detour, since the present branch grew from it.
fn detours(ancestors: &[Ancestor]) -> Vec<bool> {
    let mut first_seen = HashMap::new();
    for (index, ancestor) in ancestors.iter().enumerate() {
        first_seen.entry(&ancestor.branch).or_insert(index);
    }
    let mut detours = vec![false; ancestors.len()];
    // The walk goes back from the present, and stays on a branch until that branch's first state.
    let mut followed_branch: Option<&Option<String>> = None;
    for (index, ancestor) in ancestors.iter().enumerate().rev() {
        detours[index] = followed_branch
            .is_some_and(|branch| *branch != ancestor.branch && first_seen[branch] < index);
        if !detours[index] {
            followed_branch = Some(&ancestor.branch);
        }
    }
    detours
}

#[cfg(test)]
mod tests {
    use super::*;

    /// Takes the git branch and the changes of each state, from state 1 on.
    fn candidates(states: &[(&str, &[u64])]) -> Candidates {
        let mut ancestors = Vec::new();
        for (&(branch, changes), state) in states.iter().zip(1..) {
            ancestors.push(Ancestor {
                state: StateId(state),
                branch: Some(branch.into()),
                changes: changes.iter().copied().map(ChangeId).collect(),
            });
        }
        Candidates::new(&ancestors)
    }

    fn states(candidates: &Candidates) -> Vec<u64> {
        candidates.points.iter().map(|point| point.state.0).collect()
    }

    #[test]
    fn no_point_has_a_change_half_done() {
        let found = candidates(&[
            ("", &[0]),
            ("", &[1]),
            ("", &[1]),
            ("", &[2]),
            ("", &[3]),
            ("", &[2]),
            ("", &[4]),
        ]);
        assert_eq!(states(&found), [1, 3, 6, 7]);
        assert_eq!(found.changes_between(1, 2).collect::<Vec<_>>(), [ChangeId(3), ChangeId(2)]);
    }

    #[test]
    fn detours_are_skipped_but_the_branch_that_was_grown_from_is_not() {
        let found = candidates(&[
            ("main", &[0]),
            ("fix", &[1]),
            ("main", &[2]),
            ("feature", &[3]),
            ("main", &[4]),
            ("other", &[5]),
            ("feature", &[6]),
        ]);
        assert_eq!(states(&found), [1, 3, 4, 7]);
        assert_eq!(found.detour_changes(2).collect::<Vec<_>>(), [ChangeId(1)]);
    }
}
