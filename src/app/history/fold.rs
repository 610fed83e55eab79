//! Folds runs of hand edits into single rows, so that they do not bury the prompts in a list.

use std::collections::HashSet;

use anyhow::Result;

use crate::model::{Change, ChangeId};

/// How many hand edits in a row are read in search of the end of their run.
const LONGEST_RUN: usize = 500;

/// How many of a run's newest edits stay in view under [`FoldRule::AbovePrompts`].
const KEPT_IN_VIEW: usize = 2;

/// The size of the blocks of ids that no fold crosses under [`FoldRule::Everywhere`]. They make the
/// folds the same from any starting point.
const BLOCK_SIZE: u64 = 64;

/// Holds a change with its number in the list.
#[derive(Clone, Debug)]
pub(super) struct Numbered {
    pub number: usize,
    pub change: Change,
}

impl From<(usize, Change)> for Numbered {
    fn from((number, change): (usize, Change)) -> Self {
        Self { number, change }
    }
}

/// Chooses which hand edits fold.
pub(super) enum FoldRule<'a> {
    Never,
    /// Folds a run only where a prompt lies beneath it, and keeps its newest edits in view. This is
    /// for a printed list, in which a fold cannot be opened.
    AbovePrompts,
    /// Folds every run of three or more edits that no undo was aimed at. This is for a list that
    /// the user moves through.
    Everywhere {
        /// The history's first id, where the first block starts.
        first_change: ChangeId,
        /// The changes that keep rows of their own.
        unfolded: &'a HashSet<ChangeId>,
    },
}

impl FoldRule<'_> {
    /// Returns whether two neighbours in the list are of one run.
    pub fn joins(&self, one: &Change, other: &Change) -> bool {
        let are_plain = one.is_plain_edit() && other.is_plain_edit();
        match self {
            Self::Never => false,
            Self::AbovePrompts => are_plain,
            Self::Everywhere { first_change, unfolded } => {
                let may_fold =
                    |change: &Change| change.undos.is_empty() && !unfolded.contains(&change.id);
                let block = |change: &Change| change.id.0.wrapping_sub(first_change.0) / BLOCK_SIZE;
                are_plain && may_fold(one) && may_fold(other) && block(one) == block(other)
            }
        }
    }

    /// Returns where in a run its fold starts, if it has one. `below` is the change after the run.
    fn fold_start(&self, run: &[Numbered], below: Option<&Change>) -> Option<usize> {
        match self {
            Self::Never => None,
            Self::AbovePrompts => {
                let buries_prompt = !below?.cause.turns().is_empty();
                (buries_prompt && run.len() >= KEPT_IN_VIEW + 2).then_some(KEPT_IN_VIEW)
            }
            Self::Everywhere { .. } => {
                // The newest change is always in view, so that a save shows at once.
                let start = usize::from(run.first()?.number <= 1);
                (run.len() >= start + 3).then_some(start)
            }
        }
    }

    /// Groups changes, newest first, into at most `max_rows` rows. A row of several is a fold.
    pub fn fold(
        &self,
        changes: impl Iterator<Item = Result<Numbered>>,
        max_rows: usize,
    ) -> Result<Vec<Vec<Numbered>>> {
        let mut rows = Vec::new();
        let mut run: Vec<Numbered> = Vec::new();
        for next in changes {
            let next = next?;
            if run.last().is_some_and(|last| !self.joins(&last.change, &next.change)) {
                self.add_run(&mut rows, std::mem::take(&mut run), Some(&next.change));
            }
            run.push(next);
            if rows.len() >= max_rows || run.len() >= LONGEST_RUN {
                break;
            }
        }
        self.add_run(&mut rows, run, None);
        rows.truncate(max_rows);
        Ok(rows)
    }

    fn add_run(
        &self,
        rows: &mut Vec<Vec<Numbered>>,
        mut run: Vec<Numbered>,
        below: Option<&Change>,
    ) {
        let fold = self.fold_start(&run, below).map(|start| run.split_off(start));
        rows.extend(run.into_iter().map(|change| vec![change]));
        rows.extend(fold);
    }
}

#[cfg(test)]
mod tests {
    use super::*;
    use crate::model::{Cause, Time, TurnId};

    /// Folds a list in which `h` is a hand edit, `p` a prompt and `g` a git move, and returns how
    /// many changes each row has. The last change has the id 0.
    fn row_sizes(rule: &FoldRule, list: &str) -> Vec<usize> {
        let changes = (1..).zip(list.chars()).map(|(number, kind)| {
            let cause = match kind {
                'h' => Cause::Hand,
                'p' => Cause::Turn(TurnId::default()),
                _ => Cause::Git { action: "pull".into(), turn: None },
            };
            let change = Change {
                id: ChangeId((list.len() - number) as u64),
                cause,
                states: Vec::new(),
                time: Time::default(),
                message: None,
                undos: Vec::new(),
            };
            Ok(Numbered { number, change })
        });
        rule.fold(changes, 6).unwrap().iter().map(Vec::len).collect()
    }

    #[test]
    fn a_printed_list_folds_only_the_older_edits_above_a_prompt() {
        let rule = FoldRule::AbovePrompts;
        assert_eq!(row_sizes(&rule, "hhhhhp"), [1, 1, 3, 1]);
        assert_eq!(row_sizes(&rule, "hhhp"), [1, 1, 1, 1]);
        assert_eq!(row_sizes(&rule, "hhhhgphh"), [1; 6]);
        assert_eq!(row_sizes(&rule, &format!("{}p", "h".repeat(LONGEST_RUN))), [1; 6]);
    }

    #[test]
    fn a_browsed_list_folds_every_long_run_but_for_the_newest_and_the_unfolded() {
        let unfolded = HashSet::from([ChangeId(0)]);
        let rule = FoldRule::Everywhere { first_change: ChangeId(0), unfolded: &unfolded };
        assert_eq!(row_sizes(&rule, "hhhhghhhh"), [1, 3, 1, 3, 1]);
        assert_eq!(row_sizes(&rule, "hhhg"), [1, 1, 1, 1]);
        assert_eq!(row_sizes(&rule, &"h".repeat(70)), [1, 5, 63, 1]);
    }
}
