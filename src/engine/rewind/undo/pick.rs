//! Cuts the edits of the requested changes down to the files and hunks that the request picks.

use std::collections::BTreeSet;

use anyhow::{Result, bail};

use super::context::UndoContext;
use super::renames;
use super::request::UndoRequest;
use crate::engine::query::{self, FileChange};
use crate::model::wording::counted;
use crate::model::{Cause, Change, ChangeId, Error, ErrorKind, Hint, ProjectPath};
use crate::store::Snapshot;
use crate::text::Selection;

/// Holds the edits that a request asks to undo.
pub(super) struct Picked {
    /// The requested changes, each once.
    pub changes: Vec<Change>,
    /// The picked part of what the changes did.
    pub files: Vec<FileChange>,
    /// Whether that is all that the changes did.
    pub is_everything: bool,
}

/// Returns the edits that a request picks. It fails if the request names a path or a hunk that its
/// changes do not have.
pub(super) fn pick_edits(context: &mut UndoContext, request: &UndoRequest) -> Result<Picked> {
    let changes = undoable_changes(context.snapshot, &request.changes)?;
    let all_files = query::combined_files(context.snapshot, &changes)?;
    let only = with_former_names(context, &all_files, &request.only, &changes)?;
    let named: Vec<_> = request.hunks.keys().chain(&request.except).cloned().collect();
    check_picks(&all_files, &named, &changes)?;

    let picks_every_file = only.is_empty() && request.hunks.is_empty();
    let mut files = Vec::new();
    for file in &all_files {
        let is_picked = picks_every_file
            || is_within_any(&file.path, &only)
            || request.hunks.contains_key(&file.path);
        if is_picked && !is_within_any(&file.path, &request.except) {
            files.push(file.clone());
        }
    }
    for (path, hunks) in &request.hunks {
        let Some(file) = files.iter_mut().find(|file| file.path == *path) else {
            let message =
                format!("{path} is not one of the files to undo, so it has no hunks to pick");
            bail!(Error::new(ErrorKind::InvalidInput, message));
        };
        pick_hunks(context, file, hunks)?;
    }
    files.retain(|file| !file.runs.is_empty());
    Ok(Picked { is_everything: files == all_files, changes, files })
}

/// Checks that each picked path is one of `files`, or a directory that holds one. The error names
/// the `changes`.
pub fn check_picks(files: &[FileChange], picks: &[ProjectPath], changes: &[Change]) -> Result<()> {
    let Some(pick) = picks.iter().find(|pick| !picks_any(pick, files)) else { return Ok(()) };
    let ids: Vec<_> = changes.iter().map(|change| change.id.to_string()).collect();
    let first_id = ids.first().map_or("", String::as_str);
    bail!(
        Error::new(ErrorKind::NotFound, format!("{} did not touch {pick}", ids.join(", ")))
            .hint(Hint::run(format!("whydid diff {first_id} --stat"), "lists its files"))
    )
}

/// Reads the changes with these ids, each once. It fails for the first snapshot.
fn undoable_changes(snapshot: &Snapshot, ids: &[ChangeId]) -> Result<Vec<Change>> {
    let mut changes: Vec<_> =
        ids.iter().map(|id| query::get_change(snapshot, *id)).collect::<Result<_>>()?;
    let mut seen = BTreeSet::new();
    changes.retain(|change| seen.insert(change.id));
    if changes.iter().any(|change| matches!(change.cause, Cause::Init { .. })) {
        let message = "the first snapshot cannot be undone: there is nothing before it";
        let hint = Hint::run("whydid list", "shows the changes since");
        bail!(Error::new(ErrorKind::InvalidInput, message).hint(hint));
    }
    Ok(changes)
}

/// Returns `picks`, and the names that the changes knew a file by if it is picked by the name that
/// it has now. Renames are followed only if some pick matches none of the `files`.
fn with_former_names(
    context: &mut UndoContext,
    files: &[FileChange],
    picks: &[ProjectPath],
    changes: &[Change],
) -> Result<Vec<ProjectPath>> {
    let mut all_picks = picks.to_vec();
    if picks.iter().all(|pick| picks_any(pick, files)) {
        return Ok(all_picks);
    }
    let mut under_both_names = files.to_vec();
    for file in files {
        let current_name = renames::follow_renames(context, &file.path, &file.runs)?.current;
        if current_name.is_picked_by(picks) {
            all_picks.push(file.path.clone());
        }
        under_both_names.push(FileChange { path: current_name, ..file.clone() });
    }
    check_picks(&under_both_names, picks, changes)?;
    Ok(all_picks)
}

/// Narrows a file's runs to the hunks with the `picked` numbers.
fn pick_hunks(context: &mut UndoContext, file: &mut FileChange, picked: &[usize]) -> Result<()> {
    let mut selections = Vec::new();
    let mut hunk_count = 0;
    for diff in query::file_diffs_with(file, |entry| context.read(entry)) {
        let diff = diff?;
        hunk_count = diff.hunk_numbers().end;
        selections.push(diff.select(picked));
    }
    if picked.iter().any(|&hunk| hunk >= hunk_count) {
        let hunks = counted(hunk_count, "hunk");
        bail!(
            Error::new(
                ErrorKind::NotFound,
                format!("{} has only {hunks} in this change", file.path)
            )
            .hint(Hint::run("whydid diff", "shows them"))
        );
    }
    // Each run is made to start from the version that lacks only its picked hunks.
    for (run, selection) in file.runs.iter_mut().zip(selections) {
        match (selection, run.after) {
            (Selection::Whole, _) => {}
            (Selection::Part { reverted }, Some(after)) => {
                run.before = Some(context.new_entry(reverted, after));
            }
            _ => run.before = run.after,
        }
    }
    file.runs.retain(|run| run.before != run.after);
    Ok(())
}

fn picks_any(pick: &ProjectPath, files: &[FileChange]) -> bool {
    files.iter().any(|file| file.path.is_within(pick))
}

fn is_within_any(path: &ProjectPath, picks: &[ProjectPath]) -> bool {
    picks.iter().any(|pick| path.is_within(pick))
}
