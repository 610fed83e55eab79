//! Finds the edits that git made when it moved HEAD.
//!
//! Git writes the files first and its reflog last, so those edits may already be saved, over
//! several states, under another label.

use std::collections::{BTreeMap, HashMap};
use std::path::Path;

use anyhow::Result;

use super::transaction::Transaction;
use super::{forgotten, label};
use crate::engine::{attribution, query};
use crate::model::{Edit, ProjectPath, ReflogCursor, Slot, State, StateId};
use crate::store::tables::{self, REFLOG_PROGRESS};
use crate::store::{self, Order, ReflogProgress, Snapshot};
use crate::worktree::{BlobChange, GitBlobId, Repository, git, git_blob_ids};

/// How many of the latest states are searched for a move's edits.
const MAX_STATES: usize = 200;

/// Git writes a file in multiples of this many bytes.
const WRITE_BLOCK: usize = 512;

/// Holds what HEAD's moves since the last record did to the project's files.
#[derive(Default)]
pub(super) struct GitMoves {
    /// Where to read on in the reflog, if it has grown.
    cursor: Option<ReflogCursor>,
    /// Git's own account of each move, oldest first.
    actions: Vec<String>,
    /// Each file's moves, oldest first.
    files: BTreeMap<ProjectPath, Vec<FileMove>>,
}

impl GitMoves {
    /// Returns the files that any of the moves changed.
    pub(super) fn paths(&self) -> impl Iterator<Item = &ProjectPath> {
        self.files.keys()
    }
}

/// Says what one move did to one file.
struct FileMove {
    old: GitBlobId,
    new: GitBlobId,
    /// An index into [`GitMoves::actions`].
    action: usize,
}

/// Returns those of a repository's changed blobs that lie in the project at `root`, each with its
/// path in the project.
pub fn blobs_in_project(
    root: &Path,
    repository: &Repository,
    blobs: Vec<BlobChange>,
) -> impl Iterator<Item = (ProjectPath, BlobChange)> {
    blobs.into_iter().filter_map(|blob| {
        let on_disk = ProjectPath::new(blob.path.clone()).on_disk(&repository.work_root);
        Some((ProjectPath::below(root, &on_disk)?, blob))
    })
}

/// Returns HEAD's moves since the last record. Call it before scanning, and scan its paths, so that
/// every edit of these moves gets saved.
pub(super) fn find_git_moves(tx: &Transaction) -> Result<GitMoves> {
    let mut moves = GitMoves::default();
    let Some(repository) = Repository::discover(tx.engine.root()) else { return Ok(moves) };
    let stored_cursor = tx.snapshot().cell(REFLOG_PROGRESS)?.unwrap_or_default().cursor;
    let mut cursor = stored_cursor;
    for head_move in git::head_moves(&repository, &mut cursor) {
        if !head_move.changes_commit() || head_move.is_commit() {
            continue;
        }
        // If git hangs, the edits of the remaining moves are recorded all the same, but not as git's.
        let Ok(blobs) = git::blobs_changed_with_timeout(&repository, &head_move) else { break };
        let action = moves.actions.len();
        for (path, blob) in blobs_in_project(tx.engine.root(), &repository, blobs) {
            let file_move = FileMove { old: blob.old, new: blob.new, action };
            moves.files.entry(path).or_default().push(file_move);
        }
        moves.actions.push(head_move.action());
    }
    if cursor != stored_cursor {
        moves.cursor = Some(cursor);
    }
    Ok(moves)
}

/// Passes over what git did before the history began.
pub(super) fn skip_git_moves(tx: &mut Transaction) -> Result<()> {
    let mut progress = ReflogProgress::default();
    if let Some(repository) = Repository::discover(tx.engine.root()) {
        git::head_moves(&repository, &mut progress.cursor);
    }
    tx.writer.set(REFLOG_PROGRESS, &progress)
}

/// Labels the saved edits that the moves explain as git's, and notes how far the reflog was read.
pub(super) fn label_git_moves(tx: &mut Transaction, moves: &GitMoves) -> Result<()> {
    let Some(cursor) = moves.cursor else { return Ok(()) };
    let mut progress = tx.snapshot().cell(REFLOG_PROGRESS)?.unwrap_or_default();
    if !moves.files.is_empty() {
        // New blobs can be read back only once they are committed.
        tx.commit()?;
        relabel_as_git(tx, moves, &mut progress)?;
    }
    progress.cursor = cursor;
    progress.state = tx.head.state;
    tx.writer.set(REFLOG_PROGRESS, &progress)
}

fn relabel_as_git(
    tx: &mut Transaction,
    moves: &GitMoves,
    progress: &mut ReflogProgress,
) -> Result<()> {
    let newest_first: Vec<State> = tx
        .snapshot()
        .rows(tables::STATES, progress.state.next().., Order::Descending)?
        .take(MAX_STATES)
        .map(|row| row.map(|(_, state)| state))
        .collect::<Result<_>>()?;
    let mut actions = moves.actions.clone();
    forgotten::mask_forgotten(tx.snapshot(), &mut actions)?;

    let mut action_of_edit = HashMap::new();
    for (path, file_moves) in &moves.files {
        let edits: Vec<_> = newest_first
            .iter()
            .filter_map(|state| Some((state.id, state.edit_of(path)?)))
            .collect();
        for (state, action) in explained_edits(tx.snapshot(), &edits, file_moves) {
            action_of_edit.insert((state, path), &actions[action]);
        }
    }

    for mut state in newest_first.into_iter().rev() {
        let id = state.id;
        let has_changed =
            label::label_edits(tx, &mut state, &mut progress.change, |edit, current| {
                let action = action_of_edit.get(&(id, &edit.path))?;
                attribution::git_move_owner(edit, current?, action)
            })?;
        if has_changed {
            tx.writer.put(tables::STATES, &id, &state)?;
        }
    }
    Ok(())
}

/// Returns the states of those of one file's `edits` that its `moves` explain, each with the index
/// of the move's action. The edits come newest first, and the moves oldest first.
fn explained_edits(
    snapshot: &Snapshot,
    mut edits: &[(StateId, &Edit)],
    mut moves: &[FileMove],
) -> Vec<(StateId, usize)> {
    let mut explained = Vec::new();
    while !edits.is_empty() && !moves.is_empty() {
        let Some(run) = match_newest_edits(snapshot, edits, moves) else {
            edits = &edits[1..];
            continue;
        };
        explained.extend(edits[..run.edit_count].iter().map(|(state, _)| (*state, run.action)));
        edits = &edits[run.edit_count..];
        moves = &moves[..run.first_move];
    }
    explained
}

/// Describes a run of a file's edits that has the same effect as a run of git's moves.
struct MatchedRun {
    edit_count: usize,
    /// The index of the run's first move.
    first_move: usize,
    /// The action of the run's last move.
    action: usize,
}

/// Returns the run that ends with the newest of the `edits`, and that leads from a move's old
/// content to its new one, or to a later move's.
fn match_newest_edits(
    snapshot: &Snapshot,
    edits: &[(StateId, &Edit)],
    moves: &[FileMove],
) -> Option<MatchedRun> {
    let (_, newest) = edits.first()?;
    let after = blob_ids_of(snapshot, newest.after);
    let last_move = moves.iter().rposition(|file_move| after.contains(&file_move.new))?;
    for (index, (_, edit)) in edits.iter().enumerate() {
        let before = blob_ids_of(snapshot, edit.before);
        if let Some(first_move) =
            moves[..=last_move].iter().rposition(|file_move| before.contains(&file_move.old))
        {
            let action = moves[last_move].action;
            return Some(MatchedRun { edit_count: index + 1, first_move, action });
        }
        // The watcher may have caught git between removing the file and finishing the new one.
        if !is_half_written(snapshot, edit.before, newest.after) {
            break;
        }
    }
    None
}

/// Returns the ids that git can have for what is in a slot: none if its content cannot be read.
fn blob_ids_of(snapshot: &Snapshot, slot: Slot) -> Vec<GitBlobId> {
    match slot {
        Slot::Absent => vec![None],
        Slot::Unobserved => Vec::new(),
        Slot::Present(entry) => store::read_blob(snapshot, entry.hash)
            .map(|bytes| git_blob_ids(&bytes))
            .unwrap_or_default(),
    }
}

/// Returns whether `partial` looks like git on its way to writing `complete`. Git writes in blocks,
/// so a person's shorter version does not.
fn is_half_written(snapshot: &Snapshot, partial: Slot, complete: Slot) -> bool {
    if partial == Slot::Unobserved {
        return false;
    }
    let Ok(part) = query::entry_bytes(snapshot, partial.entry()) else { return false };
    let Ok(whole) = query::entry_bytes(snapshot, complete.entry()) else { return false };
    part.len() % WRITE_BLOCK == 0 && whole.starts_with(&part)
}
