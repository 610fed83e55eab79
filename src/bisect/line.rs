//! The states worth testing: the present's ancestors in which no change is half done, without
//! detours to other git branches.

use std::collections::HashMap;

use super::report::Point;
use crate::model::{ChangeId, StateId};

pub struct Ancestor {
    pub state: StateId,
    /// `None` without git, or with a detached HEAD.
    pub branch: Option<String>,
    /// The changes that have edits in it, by the time of those edits.
    pub changes: Vec<ChangeId>,
}

pub struct Line {
    /// Oldest first. The last is the present.
    pub points: Vec<Point>,
    /// Every change by the state of its last edit, with whether that is on a detour.
    changes: Vec<(StateId, ChangeId, bool)>,
}

impl Line {
    /// `ancestors` are oldest first, and the first has a change. The first and last are always points.
    pub fn new(ancestors: &[Ancestor]) -> Self {
        let mut ends = HashMap::new();
        for (index, ancestor) in ancestors.iter().enumerate() {
            ends.extend(ancestor.changes.iter().map(|change| (*change, index)));
        }
        let detours = detours(ancestors);
        let mut line = Self { points: Vec::new(), changes: Vec::new() };
        let first = ancestors.first().and_then(|first| first.changes.last());
        let (mut busy_until, mut change) = (0, first.copied().unwrap_or_default());
        for (index, ancestor) in ancestors.iter().enumerate() {
            for &edited in &ancestor.changes {
                busy_until = busy_until.max(ends[&edited]);
                if ends[&edited] == index {
                    change = edited;
                    line.changes.push((ancestor.state, edited, detours[index]));
                }
            }
            let is_an_end = index == 0 || index + 1 == ancestors.len();
            if is_an_end || busy_until == index && !detours[index] {
                line.points.push(Point { state: ancestor.state, change });
            }
        }
        line
    }

    fn finished(&self, good: usize, bad: usize) -> &[(StateId, ChangeId, bool)] {
        let after = |point: usize| {
            self.changes.partition_point(|found| found.0 <= self.points[point].state)
        };
        &self.changes[after(good)..after(bad)]
    }

    /// The changes finished after the point `good` and by the point `bad`, oldest first.
    pub fn changes_between(
        &self,
        good: usize,
        bad: usize,
    ) -> impl ExactSizeIterator<Item = ChangeId> {
        self.finished(good, bad).iter().map(|(_, change, _)| *change)
    }

    /// The changes made on other branches before a point, oldest first.
    pub fn detour_changes(&self, before: usize) -> impl DoubleEndedIterator<Item = ChangeId> {
        self.finished(0, before)
            .iter()
            .filter(|(.., is_detour)| *is_detour)
            .map(|(_, change, _)| *change)
    }

    /// The first point at or after a state.
    pub fn point_from(&self, state: StateId) -> usize {
        self.points.partition_point(|point| point.state < state)
    }
}

/// A detour leaves a branch and comes back to it. A branch that was left for good is not one: the
/// present branch grew from it.
fn detours(ancestors: &[Ancestor]) -> Vec<bool> {
    let mut first_seen = HashMap::new();
    for (index, ancestor) in ancestors.iter().enumerate() {
        first_seen.entry(&ancestor.branch).or_insert(index);
    }
    let mut detours = vec![false; ancestors.len()];
    let mut followed: Option<&Option<String>> = None;
    for (index, ancestor) in ancestors.iter().enumerate().rev() {
        match followed {
            Some(branch) if *branch != ancestor.branch && first_seen[branch] < index => {
                detours[index] = true
            }
            _ => followed = Some(&ancestor.branch),
        }
    }
    detours
}

#[cfg(test)]
mod tests {
    use super::*;

    fn line(states: &[(&str, &[u64])]) -> Line {
        let ancestor = |(&(branch, changes), state): (&(&str, &[u64]), u64)| Ancestor {
            state: StateId(state),
            branch: Some(branch.into()),
            changes: changes.iter().copied().map(ChangeId).collect(),
        };
        Line::new(&states.iter().zip(1..).map(ancestor).collect::<Vec<_>>())
    }

    fn states(line: &Line) -> Vec<u64> {
        line.points.iter().map(|point| point.state.0).collect()
    }

    #[test]
    fn no_point_has_a_change_half_done() {
        let line = line(&[
            ("", &[0]),
            ("", &[1]),
            ("", &[1]),
            ("", &[2]),
            ("", &[3]),
            ("", &[2]),
            ("", &[4]),
        ]);
        assert_eq!(states(&line), [1, 3, 6, 7]);
        assert_eq!(line.changes_between(1, 2).collect::<Vec<_>>(), [ChangeId(3), ChangeId(2)]);
    }

    #[test]
    fn detours_are_skipped_but_the_branch_that_was_grown_from_is_not() {
        let branches = ["main", "fix", "main", "feature", "main", "other", "feature"];
        let changes: Vec<_> = (0..7).map(|change| [change]).collect();
        let line =
            line(&branches.into_iter().zip(changes.iter().map(|c| &c[..])).collect::<Vec<_>>());
        assert_eq!(states(&line), [1, 3, 4, 7]);
        assert_eq!(line.detour_changes(2).collect::<Vec<_>>(), [ChangeId(1)]);
    }
}
