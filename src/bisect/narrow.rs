//! From a change to the files and hunks in it that break the test, and to an undo that mends it.
//!
//! It looks for the least that must be undone for the test to pass. The least that must be applied
//! for it to fail would mislead: half of any rename fails, for a reason that nobody asked about.

use std::collections::{BTreeMap, BTreeSet};

use anyhow::Result;

use super::lab::{Attempt, Lab, Tried};
use super::pieces::{self, Piece, Role};
use super::report::{Fix, Part, Purpose, Verdict};
use super::shrink::shrink;
use crate::engine::query;
use crate::engine::rewind::UndoRequest;
use crate::model::{ChangeId, ProjectPath};

const MOST_RUNS: usize = 20;

/// Halving gets nowhere in a refactoring whose parts only work together, so some of the runs go to
/// single hunks that resemble the failure.
const GUESSES: usize = 4;

pub struct Narrowed {
    pub parts: Vec<Part>,
    pub is_whole: bool,
    pub is_minimal: bool,
}

impl Part {
    /// The undo of these parts of a change, or with none, of all of it.
    pub fn undo(change: ChangeId, parts: &[Self]) -> UndoRequest {
        UndoRequest {
            changes: vec![change],
            only: parts
                .iter()
                .filter(|part| part.hunks.is_none())
                .map(|part| part.path.clone())
                .collect(),
            hunks: parts
                .iter()
                .filter_map(|part| Some((part.path.clone(), part.hunks.clone()?)))
                .collect(),
            ..UndoRequest::default()
        }
    }

    /// That undo as a command line, to be run in `folder`.
    pub fn undo_command(change: ChangeId, parts: &[Self], folder: &ProjectPath) -> String {
        let mut words = vec!["whydid".into(), "undo".into(), change.to_string()];
        for part in parts {
            let shared = part.path.names().zip(folder.names()).take_while(|(a, b)| a == b).count();
            let up = folder.names().skip(shared).map(|_| "..".into());
            let names: Vec<_> =
                up.chain(part.path.names().skip(shared).map(|name| name.to_string())).collect();
            let path = format!(
                "{}{}",
                if names.first().is_some_and(|name| name.starts_with('-')) { "./" } else { "" },
                names.join("/")
            );
            match &part.hunks {
                None => words.extend(["--only".into(), path]),
                Some(hunks) => words.extend(
                    hunks.iter().flat_map(|hunk| ["--hunk".into(), format!("{path}:{}", hunk + 1)]),
                ),
            }
        }
        crate::platform::shell_line(&words)
    }
}

pub fn narrow(lab: &mut Lab, change: ChangeId, bad: usize) -> Result<Narrowed> {
    let snapshot = lab.engine.snapshot()?;
    let mut files = query::change_files(&snapshot, &query::get_change(&snapshot, change)?)?;
    let all_files = files.len();
    files.retain(|file| !lab.is_overlaid(&file.path));
    let all = pieces::ranked(&snapshot, &files, &lab.failure_at(bad)?.ran.output)?;
    drop(snapshot);

    let last_run = lab.runs + MOST_RUNS;
    let mut passes_without = |pieces: &[Piece], clean: bool| {
        if lab.runs >= last_run && !clean {
            return Ok(None);
        }
        let undo = Part::undo(change, &join(pieces, &all));
        let runs_left =
            (pieces.len().next_power_of_two().ilog2() as usize + 1).min(last_run + 1 - lab.runs);
        let attempt =
            Attempt { point: bad, undo: &undo, purpose: Purpose::Narrow, clean, runs_left };
        Ok(Some(lab.try_undo(attempt)?.passes()))
    };
    let (mut least, mut is_minimal) =
        least_to_undo(&all, &mut |pieces| passes_without(pieces, false))?;
    // What was found beside earlier builds must hold without them.
    if least.len() < all.len() && passes_without(&least, true)? != Some(true) {
        (least, is_minimal) = (all.clone(), false);
    }
    let is_whole = least.len() == all.len() && files.len() == all_files;
    Ok(Narrowed { parts: join(&least, &all), is_whole, is_minimal })
}

type Passes<'a> = dyn FnMut(&[Piece]) -> Result<Option<bool>> + 'a;

/// The pieces, and whether none of them can be left out.
fn least_to_undo(all: &[Piece], passes_without: &mut Passes) -> Result<(Vec<Piece>, bool)> {
    let likely = all.iter().rev().filter(|piece| piece.role == Role::Code && piece.likeness > 0.0);
    for guess in likely.take(GUESSES.min(all.len() / 2)) {
        if passes_without(std::slice::from_ref(guess))? == Some(true) {
            return Ok((vec![guess.clone()], true));
        }
    }
    let mut pieces = all.to_vec();
    for role in [Role::Prose, Role::Test] {
        let rest: Vec<_> = pieces.iter().filter(|piece| piece.role != role).cloned().collect();
        if (1..pieces.len()).contains(&rest.len()) && passes_without(&rest)? == Some(true) {
            pieces = rest;
        }
    }
    // Each file takes the place of its likeliest piece.
    let places: BTreeMap<_, _> =
        pieces.iter().zip(0..).map(|(piece, place)| (&piece.path, place)).collect();
    let mut files: Vec<_> = places.keys().copied().collect();
    files.sort_by_key(|path| places[path]);
    let pieces_of = |files: &[&ProjectPath]| -> Vec<Piece> {
        let files: BTreeSet<_> = files.iter().copied().collect();
        pieces.iter().filter(|piece| files.contains(&piece.path)).cloned().collect()
    };
    let by_file = shrink(files, |files| passes_without(&pieces_of(files)))?;
    let left = pieces_of(&by_file.items);
    if left.len() == by_file.items.len() {
        return Ok((left, by_file.is_minimal));
    }
    let by_hunk = shrink(left, passes_without)?;
    Ok((by_hunk.items, by_hunk.is_minimal))
}

/// Tries the narrow undo on today's files, and failing that the whole one.
pub fn try_fix(lab: &mut Lab, change: ChangeId, narrowed: &Narrowed) -> Result<Fix> {
    let mut paths: Vec<_> = {
        let snapshot = lab.engine.snapshot()?;
        query::change_files(&snapshot, &query::get_change(&snapshot, change)?)?
            .into_iter()
            .map(|file| file.path)
            .collect()
    };
    // The undo that is offered must be the one that was tried, and that leaves overlaid files alone.
    let whole = match paths.extract_if(.., |path| lab.is_overlaid(path)).count() {
        0 => Vec::new(),
        _ => paths.into_iter().map(|path| Part { path, hunks: None }).collect(),
    };
    let narrow = if narrowed.is_whole { whole.clone() } else { narrowed.parts.clone() };
    let mut try_on_present = |parts: Vec<Part>| {
        let (undo, point) = (Part::undo(change, &parts), lab.present());
        anyhow::Ok(
            match lab.try_undo(Attempt {
                point,
                undo: &undo,
                purpose: Purpose::TryUndo,
                clean: true,
                runs_left: 0,
            })? {
                Tried::Ran(run) if run.verdict == Verdict::Pass => Fix::Passes { parts },
                Tried::Ran(run) => Fix::StillFails(*run),
                Tried::Overlaps(paths) => Fix::Overlaps(paths),
                Tried::ChangesNothing => Fix::NothingToUndo,
            },
        )
    };
    let fix = try_on_present(narrow)?;
    Ok(match fix {
        Fix::StillFails(_) => Some(try_on_present(whole)?)
            .filter(|fix| matches!(fix, Fix::Passes { .. }))
            .unwrap_or(fix),
        _ => fix,
    })
}

/// A file all of whose pieces are picked counts as a whole.
fn join(picked: &[Piece], all: &[Piece]) -> Vec<Part> {
    let by_file = |pieces: &[Piece]| {
        let mut files: BTreeMap<ProjectPath, BTreeSet<usize>> = BTreeMap::new();
        for piece in pieces {
            files.entry(piece.path.clone()).or_default().insert(piece.hunk);
        }
        files
    };
    let all = by_file(all);
    let part = |(path, hunks)| Part {
        hunks: Some(hunks).filter(|hunks| *hunks != all[&path]).map(Vec::from_iter),
        path,
    };
    by_file(picked).into_iter().map(part).collect()
}
