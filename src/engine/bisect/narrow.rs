//! From a change to the files and hunks in it that break the test, and to an undo that mends it.
//!
//! It looks for the least that must be undone for the test to pass. The least that must be applied
//! for it to fail would mislead: half of any rename fails, for a reason that nobody asked about.

use anyhow::Result;
use bstr::ByteSlice;

use super::lab::{Attempt, Lab, Tried};
use super::report::{Fix, Part, Purpose, Verdict};
use super::shrink::shrink;
use crate::engine::{FileChange, History, Run, UndoRequest};
use crate::model::{ChangeId, ProjectPath};

/// Enough for one hunk among a few hundred.
const MOST_RUNS: usize = 16;

pub struct Narrowed {
    pub parts: Vec<Part>,
    pub is_whole: bool,
    pub is_minimal: bool,
}

/// A file, or one hunk of it.
type Piece = (ProjectPath, Option<usize>);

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
    let mut files = {
        let history = lab.engine.history()?;
        history.files(&history.change(change)?)?
    };
    let all_files = files.len();
    files.retain(|file| !lab.is_overlaid(&file.path));
    // Undoing a test makes it pass too, but mends nothing: so the code is preferred.
    files.sort_by_key(|file| !is_test(&file.path));
    let (engine, last_run) = (lab.engine, lab.runs + MOST_RUNS);
    let mut passes_without = |pieces: &[Piece]| {
        let undo = Part::undo(change, &join(pieces));
        let runs_left =
            (pieces.len().next_power_of_two().ilog2() as usize + 1).min(last_run - lab.runs);
        let attempt =
            Attempt { point: bad, undo: &undo, purpose: Purpose::Narrow, clean: false, runs_left };
        (lab.runs < last_run).then(|| Ok(lab.try_undo(attempt)?.passes())).transpose()
    };

    let by_file =
        shrink(files.iter().map(|file| (file.path.clone(), None)).collect(), &mut passes_without)?;
    let mut pieces: Vec<Piece> = Vec::new();
    for file in files.iter().filter(|file| by_file.items.iter().any(|(path, _)| *path == file.path))
    {
        match count_hunks(&engine.history()?, file)? {
            0 | 1 => pieces.push((file.path.clone(), None)),
            hunks => pieces.extend((0..hunks).map(|hunk| (file.path.clone(), Some(hunk)))),
        }
    }
    let (mut parts, mut is_minimal) = (join(&by_file.items), by_file.is_minimal);
    if pieces.len() > parts.len() {
        let (whole, by_hunk) = (join(&pieces), shrink(pieces, &mut passes_without)?);
        let simplify = |part: Part| Part {
            hunks: part.hunks.clone().filter(|_| !whole.contains(&part)),
            ..part
        };
        (parts, is_minimal) =
            (join(&by_hunk.items).into_iter().map(simplify).collect(), by_hunk.is_minimal);
    }
    parts.sort_by(|a, b| a.path.cmp(&b.path));
    let is_whole = parts.len() == all_files && parts.iter().all(|part| part.hunks.is_none());
    let mut narrowed = Narrowed { parts, is_whole, is_minimal };

    // What was found beside earlier builds must hold without them.
    let undo = Part::undo(change, &narrowed.parts);
    let attempt =
        Attempt { point: bad, undo: &undo, purpose: Purpose::Narrow, clean: true, runs_left: 1 };
    if !is_whole && !lab.try_undo(attempt)?.passes() {
        let parts =
            files.iter().map(|file| Part { path: file.path.clone(), hunks: None }).collect();
        narrowed = Narrowed { parts, is_whole: files.len() == all_files, is_minimal: false };
    }
    Ok(narrowed)
}

/// Tries the narrow undo on today's files, and failing that the whole one.
pub fn try_fix(lab: &mut Lab, change: ChangeId, narrowed: &Narrowed) -> Result<Fix> {
    let mut paths: Vec<_> = {
        let history = lab.engine.history()?;
        history.files(&history.change(change)?)?.into_iter().map(|file| file.path).collect()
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

fn join(pieces: &[Piece]) -> Vec<Part> {
    let part = |pieces: &[Piece]| Part {
        path: pieces[0].0.clone(),
        hunks: pieces.iter().map(|piece| piece.1).collect(),
    };
    pieces.chunk_by(|a, b| a.0 == b.0).map(part).collect()
}

fn count_hunks(history: &History, file: &FileChange) -> Result<usize> {
    let count = |run: &Run| {
        Ok(run.hunk_count(&history.bytes_of(run.before)?, &history.bytes_of(run.after)?))
    };
    file.runs.iter().map(count).sum()
}

fn is_test(path: &ProjectPath) -> bool {
    let mut words = path.as_bytes().fields_with(|letter| !letter.is_alphanumeric());
    words.any(|word| {
        matches!(word, b"test" | b"tests" | b"spec" | b"specs" | b"conftest" | b"snapshots")
    })
}
