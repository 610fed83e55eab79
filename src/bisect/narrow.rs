//! Goes from a change to the files and hunks in it that break the test.
//!
//! It looks for the least that must be undone for the test to pass. The least that must be applied
//! for it to fail would mislead: half of any rename fails, for a reason that nobody asked about.

use std::collections::{BTreeMap, BTreeSet};

use anyhow::Result;

use super::part::Part;
use super::pieces::{self, Piece, Role};
use super::progress::Purpose;
use super::runner::{Runner, UndoAttempt};
use super::search::halvings;
use super::shrink::{Shrunk, shrink};
use crate::engine::query;
use crate::model::{ChangeId, ProjectPath};
use crate::sandbox::Leftovers;

/// The most runs that narrowing takes, apart from one to check its result.
const MAX_RUNS: usize = 20;

/// The most runs that go to single hunks which resemble the failure. Halving alone gets nowhere in a
/// refactoring whose parts only work together.
const MAX_GUESSES: usize = 4;

/// The least of a change that was found whose undo makes the test pass.
pub struct Narrowed {
    pub parts: Vec<Part>,
    /// Whether that is all of the change.
    pub is_whole: bool,
    /// Whether none of it can be left out. If not, it may be less.
    pub is_minimal: bool,
}

/// Narrows down the change that makes the point `bad` fail.
pub fn narrow(runner: &mut Runner, change: ChangeId, bad: usize) -> Result<Narrowed> {
    let snapshot = runner.engine.snapshot()?;
    let mut files = query::change_files(&snapshot, &query::get_change(&snapshot, change)?)?;
    let has_overlaid_files = files.iter().any(|file| runner.is_overlaid(&file.path));
    files.retain(|file| !runner.is_overlaid(&file.path));
    let all = pieces::ranked(&snapshot, &files, &runner.failure_at(bad)?.result.output)?;
    drop(snapshot);

    let last_run = runner.runs() + MAX_RUNS;
    let mut narrower = Narrower { runner, change, bad, all: &all, last_run };
    let mut least = narrower.least_to_undo()?;
    // What was found beside earlier builds must hold without them.
    if least.items.len() < all.len() && !narrower.passes_without(&least.items, Leftovers::Remove)? {
        least = Shrunk { items: all.clone(), is_minimal: false };
    }
    Ok(Narrowed {
        parts: to_parts(&least.items, &all),
        is_whole: least.items.len() == all.len() && !has_overlaid_files,
        is_minimal: least.is_minimal,
    })
}

/// Tries undos of some of a change's pieces, within a budget of runs.
struct Narrower<'n, 'r> {
    runner: &'n mut Runner<'r>,
    change: ChangeId,
    /// The point in which the pieces are undone.
    bad: usize,
    /// All the change's pieces, with the likeliest last.
    all: &'n [Piece],
    /// The number of the last run that the budget allows.
    last_run: usize,
}

impl Narrower<'_, '_> {
    /// Finds the fewest pieces to undo: by guessing, then by roles, by files, and by hunks.
    fn least_to_undo(&mut self) -> Result<Shrunk<Piece>> {
        if let Some(piece) = self.guess_one_piece()? {
            return Ok(Shrunk { items: vec![piece], is_minimal: true });
        }

        let mut pieces = self.all.to_vec();
        for role in [Role::Prose, Role::Test] {
            let rest: Vec<_> = pieces.iter().filter(|piece| piece.role != role).cloned().collect();
            let is_smaller = !rest.is_empty() && rest.len() < pieces.len();
            if is_smaller && self.is_enough(&rest)? == Some(true) {
                pieces = rest;
            }
        }

        let by_file =
            shrink(ranked_files(&pieces), |files| self.is_enough(&pieces_in(&pieces, files)))?;
        let left = pieces_in(&pieces, &by_file.items);
        let has_one_piece_per_file = left.len() == by_file.items.len();
        if has_one_piece_per_file {
            return Ok(Shrunk { items: left, is_minimal: by_file.is_minimal });
        }
        shrink(left, |pieces| self.is_enough(pieces))
    }

    /// Tries the pieces of code that most resemble the failure, each by itself.
    fn guess_one_piece(&mut self) -> Result<Option<Piece>> {
        let all = self.all;
        let likely =
            all.iter().rev().filter(|piece| piece.role == Role::Code && piece.likeness > 0.0);
        for guess in likely.take(MAX_GUESSES.min(all.len() / 2)) {
            if self.is_enough(std::slice::from_ref(guess))? == Some(true) {
                return Ok(Some(guess.clone()));
            }
        }
        Ok(None)
    }

    /// Returns whether undoing some pieces makes the test pass, or `None` if no runs are left.
    fn is_enough(&mut self, pieces: &[Piece]) -> Result<Option<bool>> {
        if self.runner.runs() >= self.last_run {
            return Ok(None);
        }
        self.passes_without(pieces, Leftovers::Keep).map(Some)
    }

    /// Returns whether the test passes with some pieces undone.
    fn passes_without(&mut self, pieces: &[Piece], leftovers: Leftovers) -> Result<bool> {
        let budget_left = self.last_run + 1 - self.runner.runs();
        let result = self.runner.try_undo(UndoAttempt {
            point: self.bad,
            undo: &Part::undo(self.change, &to_parts(pieces, self.all)),
            purpose: Purpose::Narrow,
            leftovers,
            runs_left: (halvings(pieces.len()) + 1).min(budget_left),
        })?;
        Ok(result.passes())
    }
}

/// Returns the files of some ranked pieces. Each file ranks as its likeliest piece does.
fn ranked_files(pieces: &[Piece]) -> Vec<&ProjectPath> {
    let mut ranks = BTreeMap::new();
    for (rank, piece) in pieces.iter().enumerate() {
        ranks.insert(&piece.path, rank);
    }
    let mut files: Vec<_> = ranks.keys().copied().collect();
    files.sort_by_key(|path| ranks[path]);
    files
}

/// Returns those of `pieces` that are in one of `files`.
fn pieces_in(pieces: &[Piece], files: &[&ProjectPath]) -> Vec<Piece> {
    let files: BTreeSet<_> = files.iter().copied().collect();
    pieces.iter().filter(|piece| files.contains(&piece.path)).cloned().collect()
}

/// Groups picked pieces by file. A file all of whose pieces are picked counts as a whole.
fn to_parts(picked: &[Piece], all: &[Piece]) -> Vec<Part> {
    let all_hunks = hunks_by_file(all);
    let mut parts = Vec::new();
    for (path, hunks) in hunks_by_file(picked) {
        let is_whole = hunks == all_hunks[path];
        let hunks = if is_whole { None } else { Some(hunks.into_iter().collect()) };
        parts.push(Part { path: path.clone(), hunks });
    }
    parts
}

fn hunks_by_file(pieces: &[Piece]) -> BTreeMap<&ProjectPath, BTreeSet<usize>> {
    let mut files: BTreeMap<_, BTreeSet<_>> = BTreeMap::new();
    for piece in pieces {
        files.entry(&piece.path).or_default().insert(piece.hunk);
    }
    files
}
