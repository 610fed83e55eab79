//! From the boundary that the search finds to the one change that is to blame.

use std::collections::BTreeSet;

use anyhow::Result;

use super::lab::{Attempt, Lab};
use super::narrow;
use super::report::{Blur, Culprit, Fix, Outcome, Part, Purpose};
use super::search::{End, Finding, Search};
use super::shrink::shrink;
use crate::engine::query;
use crate::engine::rewind::UndoRequest;
use crate::model::{Cause, ChangeId, ProjectPath};
use crate::store::Order;

/// How far back to look among the changes made on other branches.
const MOST_MERGED: usize = 200;

/// The outcome, and the number of runs that it took to reach.
pub fn find(lab: &mut Lab) -> Result<(Outcome, usize)> {
    let mut search = Search::new(lab.line.points.len(), lab.has_good(), &lab.remembered()?);
    loop {
        let end = search.run(&mut |probe| lab.test(probe))?;
        let End::Boundary { good, bad } = end else {
            return Ok((without_boundary(lab, end)?, lab.runs));
        };
        let failure = lab.failure_at(bad)?;
        if lab.may_be_sandboxs_doing(&failure) {
            return Ok((Outcome::WriteDenied(failure), lab.runs));
        }
        let change = match blame(lab, good, bad)? {
            Ok(change) => change,
            Err((changes, reason)) => {
                return Ok((Outcome::Range { changes, reason, failure }, lab.runs));
            }
        };
        let merged = merged_culprit(lab, change, bad)?;
        let (change, brought_by) = (merged.unwrap_or(change), merged.map(|_| change));
        let runs = lab.runs;
        let narrowed = narrow::narrow(lab, change, bad)?;
        let fix = narrow::try_fix(lab, change, &narrowed)?;
        // This break is gone from today's files, so another was made while it stood, or later.
        if matches!(fix, Fix::NothingToUndo)
            && lab.look_past(bad, Part::undo(change, &narrowed.parts))
        {
            search = Search::new(lab.line.points.len(), false, &[(bad, Finding::Pass)]);
            continue;
        }
        // A pass after this break means that it was mended, and that the present has another.
        if !matches!(fix, Fix::Passes { .. }) {
            let likely = later_edits(lab, narrowed.parts.iter().map(|part| &part.path), bad)?;
            if search.find_later_pass(&mut |probe| lab.test(probe), &likely)? {
                continue;
            }
        }
        let narrow::Narrowed { parts, is_whole, is_minimal } = narrowed;
        let fails_differently_today = matches!(fix, Fix::Overlaps(_))
            && failure.ran.signature() != lab.failure_at(lab.present())?.ran.signature();
        let culprit = Culprit {
            change,
            brought_by,
            failure,
            parts,
            is_whole,
            is_minimal,
            fix,
            fails_differently_today,
        };
        return Ok((Outcome::Culprit(Box::new(culprit)), runs));
    }
}

fn without_boundary(lab: &mut Lab, end: End) -> Result<Outcome> {
    if end != End::PresentPasses {
        lab.distrust_results();
    }
    let outcome = match end {
        End::PresentPasses => Outcome::PresentPasses,
        End::GoodFails => Outcome::GoodFails(lab.failure_at(0)?),
        End::NothingPassed { oldest_failure } => {
            Outcome::NothingPassed(lab.failure_at(oldest_failure)?)
        }
        End::Flaky(point) => Outcome::Flaky(lab.failure_at(point)?),
        End::PresentSkipped | End::Boundary { .. } => Outcome::PresentSkipped,
    };
    Ok(match outcome {
        Outcome::GoodFails(run) | Outcome::NothingPassed(run) | Outcome::Flaky(run)
            if lab.may_be_sandboxs_doing(&run) =>
        {
            Outcome::WriteDenied(run)
        }
        outcome => outcome,
    })
}

fn blame(
    lab: &mut Lab,
    good: usize,
    bad: usize,
) -> Result<Result<ChangeId, (Vec<ChangeId>, Blur)>> {
    let between: Vec<_> = lab.line.changes_between(good, bad).collect();
    let suspects = involved(lab, between.iter().copied(), good, bad)?;
    Ok(match suspects[..] {
        [] => Err((between, Blur::NoChange)),
        _ if bad - good > 1 => Err((suspects, Blur::Skips)),
        [change] if explains_all(lab, change, good, bad)? => Ok(change),
        _ => tell_apart(lab, suspects.clone(), bad)?.ok_or((suspects, Blur::Entangled)),
    })
}

fn differing(lab: &Lab, from: usize, to: usize) -> Result<BTreeSet<ProjectPath>> {
    let differences = query::diff_states(
        &lab.engine.snapshot()?,
        lab.line.points[from].state,
        lab.line.points[to].state,
    )?;
    Ok(differences.into_keys().filter(|path| !lab.is_overlaid(path)).collect())
}

fn paths_of(lab: &Lab, change: ChangeId) -> Result<BTreeSet<ProjectPath>> {
    let snapshot = lab.engine.snapshot()?;
    Ok(query::change_files(&snapshot, &query::get_change(&snapshot, change)?)?
        .into_iter()
        .map(|file| file.path)
        .collect())
}

/// Those of `changes` that edited a file which differs between two points.
fn involved(
    lab: &Lab,
    changes: impl Iterator<Item = ChangeId>,
    from: usize,
    to: usize,
) -> Result<Vec<ChangeId>> {
    let (differing, mut involved) = (differing(lab, from, to)?, Vec::new());
    for change in changes {
        involved.extend((!paths_of(lab, change)?.is_disjoint(&differing)).then_some(change));
    }
    Ok(involved)
}

/// False if files that only came into view or went out of it differ as well.
fn explains_all(lab: &Lab, change: ChangeId, good: usize, bad: usize) -> Result<bool> {
    Ok(differing(lab, good, bad)?.is_subset(&paths_of(lab, change)?))
}

/// The one change whose undo alone makes the point pass. Of several, the latest is preferred.
fn tell_apart(lab: &mut Lab, suspects: Vec<ChangeId>, bad: usize) -> Result<Option<ChangeId>> {
    let last_run = lab.runs + 4 * suspects.len().next_power_of_two().ilog2() as usize + 4;
    let passes_without = |lab: &mut Lab, changes: &[ChangeId], clean| {
        let undo = UndoRequest { changes: changes.to_vec(), ..UndoRequest::default() };
        let runs_left = changes.len().next_power_of_two().ilog2() as usize + 1;
        anyhow::Ok(
            lab.try_undo(Attempt {
                point: bad,
                undo: &undo,
                purpose: Purpose::TellApart,
                clean,
                runs_left,
            })?
            .passes(),
        )
    };
    let shrunk = shrink(suspects, |changes| {
        (lab.runs < last_run).then(|| passes_without(lab, changes, false)).transpose()
    })?;
    let [change] = shrunk.items[..] else { return Ok(None) };
    lab.forget_undos();
    Ok(passes_without(lab, &[change], true)?.then_some(change))
}

/// If `change` is a git move that brought in work recorded on another branch, the change there.
fn merged_culprit(lab: &mut Lab, change: ChangeId, bad: usize) -> Result<Option<ChangeId>> {
    let is_git = |lab: &Lab, id| {
        anyhow::Ok(matches!(
            query::get_change(&lab.engine.snapshot()?, id)?.cause,
            Cause::Git { .. }
        ))
    };
    if !is_git(lab, change)? {
        return Ok(None);
    }
    let mut made_elsewhere = Vec::new();
    for id in lab.line.detour_changes(bad).rev().take(MOST_MERGED) {
        made_elsewhere.extend((!is_git(lab, id)?).then_some(id));
    }
    match involved(lab, made_elsewhere.into_iter().rev(), bad - 1, bad)? {
        suspects if suspects.is_empty() => Ok(None),
        suspects => tell_apart(lab, suspects, bad),
    }
}

/// The points after `bad` at which these files were edited again, earliest first.
fn later_edits<'a>(
    lab: &Lab,
    paths: impl Iterator<Item = &'a ProjectPath>,
    bad: usize,
) -> Result<Vec<usize>> {
    let (snapshot, mut points) = (lab.engine.snapshot()?, BTreeSet::new());
    for path in paths {
        for edit in query::edits_of(&snapshot, path, lab.line.points[bad].state, Order::Ascending)?
        {
            points.insert(lab.line.point_from(edit?.0).min(lab.present()));
        }
    }
    Ok(points.into_iter().collect())
}
