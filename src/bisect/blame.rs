//! Goes from the boundary that the search finds to the one change that is to blame.

use std::collections::BTreeSet;

use anyhow::Result;

use super::culprit::Culprit;
use super::fix::{Fix, try_fix};
use super::narrow::narrow;
use super::part::Part;
use super::progress::Purpose;
use super::report::{Ambiguity, BisectOutcome};
use super::runner::{Runner, UndoAttempt};
use super::search::{Finding, Search, SearchEnd, SearchRange, halvings};
use super::shrink::shrink;
use crate::engine::query;
use crate::engine::rewind::UndoRequest;
use crate::model::{Cause, ChangeId, ProjectPath};
use crate::sandbox::Leftovers;
use crate::store::Order;

/// How many of the latest changes on other git branches are suspected of coming with a merge.
const MAX_MERGED_SUSPECTS: usize = 200;

/// Searches until there is an outcome. Returns it with the number of runs that it took to reach,
/// which leaves out those that narrowed the culprit and tried its undo.
pub fn find(runner: &mut Runner) -> Result<(BisectOutcome, usize)> {
    let points = runner.candidates.points.len();
    let range = SearchRange { points, first_is_good: runner.first_is_good() };
    let mut search = Search::new(range, &runner.remembered_findings()?);
    loop {
        let end = search.run(&mut |probe| runner.test(probe))?;
        let SearchEnd::Boundary { good, bad } = end else {
            return Ok((outcome_without_boundary(runner, end)?, runner.runs()));
        };
        let failure = runner.failure_at(bad)?;
        if runner.may_have_failed_by_denial(&failure) {
            return Ok((BisectOutcome::WriteDenied(failure), runner.runs()));
        }
        let blamed = match blame(runner, good, bad)? {
            Blame::One(change) => change,
            Blame::Several { changes, reason } => {
                return Ok((BisectOutcome::Range { changes, reason, failure }, runner.runs()));
            }
        };
        let (change, brought_by) = match culprit_behind_git_move(runner, blamed, bad)? {
            Some(merged_change) => (merged_change, Some(blamed)),
            None => (blamed, None),
        };
        let runs = runner.runs();
        let narrowed = narrow(runner, change, bad)?;
        let fix = try_fix(runner, change, &narrowed)?;

        // If this break is gone from today's files, another was made while it stood, or later.
        if matches!(fix, Fix::NothingToUndo)
            && runner.look_past_break(bad, Part::undo(change, &narrowed.parts))
        {
            let range = SearchRange { points, first_is_good: false };
            search = Search::new(range, &[(bad, Finding::Pass)]);
            continue;
        }
        // A pass after this break means that it was mended, and that the present has another.
        if !matches!(fix, Fix::Passes { .. }) {
            let likely = points_with_later_edits(runner, &narrowed.parts, bad)?;
            if search.find_later_pass(&mut |probe| runner.test(probe), &likely)? {
                continue;
            }
        }

        let present = runner.candidates.present();
        let fails_differently_today = matches!(fix, Fix::Overlaps(_))
            && failure.result.signature() != runner.failure_at(present)?.result.signature();
        let culprit = Culprit {
            change,
            brought_by,
            failure,
            parts: narrowed.parts,
            is_whole: narrowed.is_whole,
            is_minimal: narrowed.is_minimal,
            fix,
            fails_differently_today,
        };
        return Ok((BisectOutcome::Culprit(Box::new(culprit)), runs));
    }
}

/// Returns the outcome of a search that found no boundary.
fn outcome_without_boundary(runner: &mut Runner, end: SearchEnd) -> Result<BisectOutcome> {
    if end != SearchEnd::PresentPasses {
        runner.discard_results();
    }
    let outcome = match end {
        SearchEnd::PresentPasses => BisectOutcome::PresentPasses,
        SearchEnd::GoodFails => BisectOutcome::GoodFails(runner.failure_at(0)?),
        SearchEnd::NothingPassed { oldest_failure } => {
            BisectOutcome::NothingPassed(runner.failure_at(oldest_failure)?)
        }
        SearchEnd::Flaky(point) => BisectOutcome::Flaky(runner.failure_at(point)?),
        SearchEnd::PresentSkipped | SearchEnd::Boundary { .. } => BisectOutcome::PresentSkipped,
    };
    Ok(match outcome {
        BisectOutcome::GoodFails(run)
        | BisectOutcome::NothingPassed(run)
        | BisectOutcome::Flaky(run)
            if runner.may_have_failed_by_denial(&run) =>
        {
            BisectOutcome::WriteDenied(run)
        }
        outcome => outcome,
    })
}

/// Which of the changes at a boundary is to blame.
enum Blame {
    One(ChangeId),
    Several { changes: Vec<ChangeId>, reason: Ambiguity },
}

/// Finds the change to blame between a point that passes and one that fails.
fn blame(runner: &mut Runner, good: usize, bad: usize) -> Result<Blame> {
    let between: Vec<_> = runner.candidates.changes_between(good, bad).collect();
    let differing = differing_paths(runner, good, bad)?;
    let suspects = changes_that_edit(runner, &between, &differing)?;
    if suspects.is_empty() {
        return Ok(Blame::Several { changes: between, reason: Ambiguity::NoChange });
    }
    if bad - good > 1 {
        return Ok(Blame::Several { changes: suspects, reason: Ambiguity::Skips });
    }
    // Even a lone suspect must be tested, if files that only came into view or went out of it
    // differ as well.
    if let [change] = suspects[..] {
        let edited: BTreeSet<_> = runner.paths_of(change)?.into_iter().collect();
        if differing.is_subset(&edited) {
            return Ok(Blame::One(change));
        }
    }
    Ok(match tell_apart(runner, suspects.clone(), bad)? {
        Some(change) => Blame::One(change),
        None => Blame::Several { changes: suspects, reason: Ambiguity::Entangled },
    })
}

/// Returns the files that the tests see differently at two points.
fn differing_paths(runner: &Runner, from: usize, to: usize) -> Result<BTreeSet<ProjectPath>> {
    let from = runner.candidates.state_of(from);
    let to = runner.candidates.state_of(to);
    let differences = query::diff_states(&runner.engine.snapshot()?, from, to)?;
    Ok(differences.into_keys().filter(|path| !runner.is_overlaid(path)).collect())
}

/// Returns those of `changes` that edited any of `paths`.
fn changes_that_edit(
    runner: &Runner,
    changes: &[ChangeId],
    paths: &BTreeSet<ProjectPath>,
) -> Result<Vec<ChangeId>> {
    let mut found = Vec::new();
    for &change in changes {
        if runner.paths_of(change)?.iter().any(|path| paths.contains(path)) {
            found.push(change);
        }
    }
    Ok(found)
}

/// Finds a change whose undo alone makes the point `bad` pass. Of several, the latest is preferred.
fn tell_apart(
    runner: &mut Runner,
    suspects: Vec<ChangeId>,
    bad: usize,
) -> Result<Option<ChangeId>> {
    let last_run = runner.runs() + 4 * halvings(suspects.len()) + 4;
    let shrunk = shrink(suspects, |changes| {
        if runner.runs() >= last_run {
            return Ok(None);
        }
        passes_without(runner, changes, bad, Leftovers::Keep).map(Some)
    })?;
    let [change] = shrunk.items[..] else { return Ok(None) };
    // The answer must hold in a new run, without what earlier runs built.
    runner.forget_tell_apart_runs();
    Ok(passes_without(runner, &[change], bad, Leftovers::Remove)?.then_some(change))
}

/// Returns whether the tests pass at a point with some changes undone.
fn passes_without(
    runner: &mut Runner,
    changes: &[ChangeId],
    point: usize,
    leftovers: Leftovers,
) -> Result<bool> {
    let result = runner.try_undo(UndoAttempt {
        point,
        undo: &UndoRequest { changes: changes.to_vec(), ..UndoRequest::default() },
        purpose: Purpose::TellApart,
        leftovers,
        runs_left: halvings(changes.len()) + 1,
    })?;
    Ok(result.passes())
}

/// Returns the change on another git branch that is to blame, if `change` is a git move that brought
/// in work which was recorded there.
fn culprit_behind_git_move(
    runner: &mut Runner,
    change: ChangeId,
    bad: usize,
) -> Result<Option<ChangeId>> {
    if !is_git_move(runner, change)? {
        return Ok(None);
    }
    let mut made_elsewhere = Vec::new();
    for id in runner.candidates.detour_changes(bad).rev().take(MAX_MERGED_SUSPECTS) {
        if !is_git_move(runner, id)? {
            made_elsewhere.push(id);
        }
    }
    made_elsewhere.reverse();
    let differing = differing_paths(runner, bad - 1, bad)?;
    let suspects = changes_that_edit(runner, &made_elsewhere, &differing)?;
    if suspects.is_empty() {
        return Ok(None);
    }
    tell_apart(runner, suspects, bad)
}

fn is_git_move(runner: &Runner, id: ChangeId) -> Result<bool> {
    let change = query::get_change(&runner.engine.snapshot()?, id)?;
    Ok(matches!(change.cause, Cause::Git { .. }))
}

/// Returns the points after `bad` at which the files of `parts` were edited again, earliest first.
fn points_with_later_edits(runner: &Runner, parts: &[Part], bad: usize) -> Result<Vec<usize>> {
    let snapshot = runner.engine.snapshot()?;
    let candidates = runner.candidates;
    let mut points = BTreeSet::new();
    for part in parts {
        for edit in
            query::edits_of(&snapshot, &part.path, candidates.state_of(bad), Order::Ascending)?
        {
            let (state, _) = edit?;
            points.insert(candidates.first_point_from(state).min(candidates.present()));
        }
    }
    Ok(points.into_iter().collect())
}
