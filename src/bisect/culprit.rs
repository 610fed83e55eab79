//! The change that a bisect blames, what a front end shows of it, and the undo that it offers.

use anyhow::Result;

use super::fix::Fix;
use super::part::Part;
use super::progress::Run;
use crate::engine::query;
use crate::model::{ChangeId, Entry, ProjectPath};
use crate::store::Snapshot;
use crate::text;

/// One run of edits to a file. `old` and `new` differ only in the hunks that broke the tests.
pub struct Excerpt {
    pub path: ProjectPath,
    pub before: Option<Entry>,
    pub after: Option<Entry>,
    pub old: Vec<u8>,
    pub new: Vec<u8>,
}

/// The change that broke the tests.
#[derive(Clone, Debug)]
pub struct Culprit {
    pub change: ChangeId,
    /// The git move that brought it here, if it was made on another git branch.
    pub brought_by: Option<ChangeId>,
    /// The first run that failed because of it.
    pub failure: Run,
    /// The smallest part of the change that was found whose undo makes that run pass.
    pub parts: Vec<Part>,
    /// Whether that is all of the change.
    pub is_whole: bool,
    /// Whether narrowing ran to its end. If not, less than `parts` may be enough.
    pub is_minimal: bool,
    pub fix: Fix,
    /// Whether its undo could not be tried, and the present does not fail as `failure` did.
    pub fails_differently_today: bool,
}

impl Culprit {
    /// Returns the parts whose undo is offered, as [`Part::undo`] takes them, or `None` if the
    /// change's edits are gone already.
    pub fn parts_to_undo(&self) -> Option<&[Part]> {
        match &self.fix {
            Fix::Passes { parts } => Some(parts),
            Fix::NothingToUndo => None,
            _ if self.is_whole || !self.is_minimal => Some(&[]),
            _ => Some(&self.parts),
        }
    }

    /// Returns the edits that broke the tests, for showing as a diff.
    pub fn excerpts(&self, snapshot: &Snapshot) -> Result<Vec<Excerpt>> {
        let mut excerpts = Vec::new();
        for file in query::change_files(snapshot, &query::get_change(snapshot, self.change)?)? {
            let Some(part) = self.parts.iter().find(|part| part.path == file.path) else {
                continue;
            };
            let mut runs = Vec::new();
            for run in &file.runs {
                let (path, before, after) = (file.path.clone(), run.before, run.after);
                let (old, new) =
                    (query::entry_bytes(snapshot, before)?, query::entry_bytes(snapshot, after)?);
                runs.push((run.hunk_count(&old, &new), Excerpt { path, before, after, old, new }));
            }
            excerpts.extend(picked(runs, part.hunks.as_deref()));
        }
        Ok(excerpts)
    }
}

/// Each run comes with its number of hunks, since `hunks` are counted on through all of them.
fn picked(runs: Vec<(usize, Excerpt)>, hunks: Option<&[usize]>) -> Vec<Excerpt> {
    let mut first = 0;
    let narrow = |(count, mut run): (usize, Excerpt)| {
        let is_picked = |hunk: &usize| hunks.is_none_or(|hunks| hunks.contains(&(first + hunk)));
        let own: Vec<_> = (0..count).filter(is_picked).collect();
        first += count;
        if own.is_empty() {
            return None;
        }
        if own.len() < count {
            run.old = text::revert_hunks(&run.old, &run.new, &own);
        }
        Some(run)
    };
    runs.into_iter().filter_map(narrow).collect()
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn hunks_are_counted_on_through_a_files_runs() {
        let text =
            |top: &str, end: &str| format!("{top}\n{}{end}\n", "same\n".repeat(9)).into_bytes();
        let run = |old, new| (2, Excerpt { path: "a".into(), before: None, after: None, old, new });
        let runs = vec![run(text("a", "b"), text("c", "d")), run(text("e", "f"), text("g", "h"))];
        let shown: Vec<_> =
            picked(runs, Some(&[3])).into_iter().map(|it| (it.old, it.new)).collect();
        assert_eq!(shown, [(text("g", "f"), text("g", "h"))]);
    }
}
