//! Finding the edits that git made when it moved HEAD.
//!
//! Git writes the files first and its reflog last, so those edits may already be saved, over
//! several states, under another label.

use std::collections::{BTreeMap, HashMap};

use anyhow::Result;

use super::transaction::Transaction;
use super::{forgotten, label};
use crate::engine::query;
use crate::model::{Cause, Edit, ProjectPath, ReflogCursor, Slot, StateId};
use crate::store::tables::{self, REFLOG_PROGRESS};
use crate::store::{self, Order, ReflogProgress};
use crate::worktree::{Blob, Repository, blobs_of};

/// A move's edits are looked for in no more states than this.
const STATES: usize = 200;

/// What the moves since the last look did to each file, oldest first.
#[derive(Default)]
pub struct GitMoves {
    /// Where to go on from, if the log has grown.
    cursor: Option<ReflogCursor>,
    actions: Vec<String>,
    files: BTreeMap<ProjectPath, Vec<FileMove>>,
}

struct FileMove {
    old: Blob,
    new: Blob,
    /// An index into the actions.
    action: usize,
}

impl GitMoves {
    pub fn paths(&self) -> impl Iterator<Item = &ProjectPath> {
        self.files.keys()
    }
}

/// Call it before scanning, and scan its paths, so that every edit of these moves gets saved.
pub fn find_git_moves(tx: &Transaction) -> Result<GitMoves> {
    let mut moves = GitMoves::default();
    let Some(repository) = Repository::around(tx.engine.root()) else { return Ok(moves) };
    let known = tx.snapshot().cell(REFLOG_PROGRESS)?.unwrap_or_default().cursor;
    let mut cursor = known;
    for step in repository
        .head_moves(&mut cursor)
        .iter()
        .filter(|step| step.goes_anywhere() && !step.is_commit())
    {
        // The edits of the remaining moves are recorded all the same, but not as git's.
        let Ok(blobs) = repository.blobs_changed_in_time(step) else { break };
        for blob in blobs {
            let on_disk = ProjectPath::new(blob.path).on_disk(&repository.work_root);
            if let Some(path) = ProjectPath::below(tx.engine.root(), &on_disk) {
                let action = moves.actions.len();
                moves.files.entry(path).or_default().push(FileMove {
                    old: blob.old,
                    new: blob.new,
                    action,
                });
            }
        }
        moves.actions.push(step.action());
    }
    moves.cursor = Some(cursor).filter(|cursor| *cursor != known);
    Ok(moves)
}

/// Passes over what git did before the history began.
pub fn skip_git_moves(tx: &mut Transaction) -> Result<()> {
    let mut progress = ReflogProgress::default();
    if let Some(repository) = Repository::around(tx.engine.root()) {
        repository.head_moves(&mut progress.cursor);
    }
    tx.writer.set(REFLOG_PROGRESS, &progress)
}

pub fn label_git_moves(tx: &mut Transaction, moves: &GitMoves) -> Result<()> {
    let Some(cursor) = moves.cursor else { return Ok(()) };
    if !moves.files.is_empty() {
        // New contents can be read back only once they are committed.
        tx.commit()?;
    }
    let mut progress = tx.snapshot().cell(REFLOG_PROGRESS)?.unwrap_or_default();
    let wanted = if moves.files.is_empty() { 0 } else { STATES };
    let recent = tx
        .snapshot()
        .rows(tables::STATES, progress.state.next().., Order::Descending)?
        .take(wanted);
    let states = recent.map(|row| Ok(row?.1)).collect::<Result<Vec<_>>>()?;
    let mut accounts = moves.actions.clone();
    forgotten::mask_forgotten(tx.snapshot(), &mut accounts)?;
    let mut actions = HashMap::new();
    for (path, steps) in &moves.files {
        let edits: Vec<_> =
            states.iter().filter_map(|state| Some((state.id, state.edit_of(path)?))).collect();
        actions.extend(
            explained(tx, &edits, steps).into_iter().map(|(state, action)| ((state, path), action)),
        );
    }
    for mut state in states.into_iter().rev() {
        let id = state.id;
        let judge = |edit: &Edit, cause: Option<&Cause>| {
            let action = accounts[*actions.get(&(id, &edit.path))?].clone();
            match cause? {
                Cause::Hand | Cause::Candidates(_) => {
                    Some((Cause::Git { action, turn: None }, false))
                }
                // An edit tool's work stays its own, even if a commit has the same.
                Cause::Turn(turn) if edit.label?.inferred => {
                    Some((Cause::Git { action, turn: Some(*turn) }, false))
                }
                _ => None,
            }
        };
        if label::assign(tx, &mut state, &mut progress.change, judge)? {
            tx.writer.put(tables::STATES, &id, &state)?;
        }
    }
    (progress.cursor, progress.state) = (cursor, tx.head.state);
    tx.writer.set(REFLOG_PROGRESS, &progress)
}

/// Of one file's edits, newest first, the states of those that lead from a move's old content to
/// its new one, or a later move's. Each comes with that move's action.
fn explained(
    tx: &Transaction,
    mut edits: &[(StateId, &Edit)],
    mut steps: &[FileMove],
) -> Vec<(StateId, usize)> {
    let mut found = Vec::new();
    while let (Some((_, edit)), false) = (edits.first(), steps.is_empty()) {
        let after = git_blobs(tx, edit.after);
        let run = steps.iter().rposition(|step| after.contains(&step.new)).and_then(|last| {
            // The watcher may have caught git between removing the file and finishing the new one.
            for (index, (_, earlier)) in edits.iter().enumerate() {
                let before = git_blobs(tx, earlier.before);
                if let Some(first) =
                    steps[..=last].iter().rposition(|step| before.contains(&step.old))
                {
                    return Some((index + 1, first, steps[last].action));
                }
                if !is_on_the_way(tx, earlier.before, edit.after) {
                    break;
                }
            }
            None
        });
        let Some((length, first, action)) = run else {
            edits = &edits[1..];
            continue;
        };
        found.extend(edits[..length].iter().map(|(state, _)| (*state, action)));
        (edits, steps) = (&edits[length..], &steps[..first]);
    }
    found
}

/// The names that git can have for what is in a slot. None if its content cannot be read.
fn git_blobs(tx: &Transaction, slot: Slot) -> Vec<Blob> {
    match slot {
        Slot::Absent => vec![None],
        Slot::Unobserved => Vec::new(),
        Slot::Present(entry) => store::read_blob(tx.snapshot(), entry.hash)
            .map(|bytes| blobs_of(&bytes))
            .unwrap_or_default(),
    }
}

/// Whether a file looks half written. Git writes in blocks, so a person's shorter version does not.
fn is_on_the_way(tx: &Transaction, seen: Slot, goal: Slot) -> bool {
    let (Ok(part), Ok(whole)) = (
        query::entry_bytes(tx.snapshot(), seen.entry()),
        query::entry_bytes(tx.snapshot(), goal.entry()),
    ) else {
        return false;
    };
    seen != Slot::Unobserved && part.len() % 512 == 0 && whole.starts_with(&part)
}
