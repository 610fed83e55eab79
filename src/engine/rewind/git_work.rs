//! Finds what a restore would take out of the work that git has brought in from elsewhere.

use std::collections::BTreeMap;
use std::path::Path;

use anyhow::Result;

use super::plan::Plan;
use super::repositories::{self, RepositorySteps};
use crate::engine::project::Engine;
use crate::engine::{query, record};
use crate::model::wording::one_line;
use crate::model::{Cause, ChangeId, Entry, ProjectPath, StateId, Step, Time};
use crate::store::Snapshot;
use crate::worktree::git::{self, GitBlobId, Repository};

const MAX_ACTION_WIDTH: usize = 80;

/// Describes the work of a pull, a merge or a switch that a restore takes out.
pub(super) struct LostGitWork {
    /// git's own account of a move that brought some of the work.
    pub action: String,
    pub files: Vec<ProjectPath>,
    /// The agents' changes that the restore takes out too, newest first.
    pub agent_changes: Vec<ChangeId>,
}

/// Describes how git has changed one file.
struct GitEdit {
    /// The file's blob before the first move.
    old: GitBlobId,
    /// The file's blob after the last move.
    new: GitBlobId,
    /// git's account of the last move that brought work into the file, if any did.
    action: Option<String>,
}

/// Returns the work that git has brought since the state `to`, and that the plan would take out.
pub(super) fn find_lost_git_work(
    engine: &Engine,
    to: StateId,
    plan: &Plan,
) -> Result<Option<LostGitWork>> {
    let root = engine.root();
    let snapshot = engine.snapshot()?;
    let state = query::get_state(&snapshot, to)?;
    let own_repository = Repository::discover(root);
    let mut files = Vec::new();
    let mut first_action = None;
    for group in repositories::group_by_repository(root, &snapshot, plan.steps())? {
        let RepositorySteps { repository, steps, .. } = group;
        // Whatever git brings, it writes the index.
        if !repositories::index_written_since(&repository, state.time) {
            continue;
        }
        // A state knows its commit only in the project's own repository, and not in a nested one.
        let commit = match &state.git {
            Some(head) if Some(&repository) == own_repository.as_ref() => head.commit.as_deref(),
            _ => None,
        };
        let by_moves = edits_by_head_moves(root, &repository, commit, state.time);
        let by_branches = edits_on_unmerged_branches(root, &repository);
        for step in steps {
            if let Some(action) = lost_action(&snapshot, plan, step, &by_moves, &by_branches)? {
                files.push(step.path.clone());
                first_action.get_or_insert_with(|| one_line(action, MAX_ACTION_WIDTH));
            }
        }
    }
    let Some(action) = first_action else { return Ok(None) };
    let agent_changes = agent_changes_since(&snapshot, to, plan)?;
    Ok(Some(LostGitWork { action, files, agent_changes }))
}

/// Returns what the moves of HEAD have done to each file since it was at `commit`, or since `time`
/// if the commit is not known.
fn edits_by_head_moves(
    root: &Path,
    repository: &Repository,
    commit: Option<&str>,
    time: Time,
) -> BTreeMap<ProjectPath, GitEdit> {
    let mut edits = BTreeMap::new();
    for head_move in git::head_moves_since(repository, commit) {
        let is_earlier = commit.is_none() && head_move.is_before(time);
        if is_earlier || head_move.is_commit() || !head_move.changes_commit() {
            continue;
        }
        let blobs = git::blobs_changed_by(repository, &head_move);
        for (path, blob) in record::blobs_in_project(root, repository, blobs) {
            let first_edit = GitEdit { old: blob.old, new: blob.new, action: None };
            let edit = edits.entry(path).or_insert(first_edit);
            edit.new = blob.new;
            if head_move.brings_work() {
                edit.action = Some(head_move.action());
            }
        }
    }
    // A switch away and back brings nothing. Only a known commit tells that from the second half of
    // such a pair, since git's log has whole seconds.
    if commit.is_some() {
        edits.retain(|_, edit| edit.old != edit.new);
    }
    edits
}

/// Returns what the branches that HEAD lacks have done to each file, sorted by path. A merge that is
/// squashed, or stopped at a conflict, brings these edits and leaves no move of HEAD.
fn edits_on_unmerged_branches(root: &Path, repository: &Repository) -> Vec<(ProjectPath, GitEdit)> {
    let mut edits = Vec::new();
    for branch in git::unmerged_branches(repository) {
        let blobs = git::blobs_changed_on(repository, &branch);
        for (path, blob) in record::blobs_in_project(root, repository, blobs) {
            let action = Some(format!("from {branch}"));
            edits.push((path, GitEdit { old: blob.old, new: blob.new, action }));
        }
    }
    edits.sort_by(|(one, _), (other, _)| one.cmp(other));
    edits
}

/// Returns how git brought the work that a step takes out, if it takes out any.
fn lost_action<'a>(
    snapshot: &Snapshot,
    plan: &Plan,
    step: &Step,
    by_moves: &'a BTreeMap<ProjectPath, GitEdit>,
    by_branches: &'a [(ProjectPath, GitEdit)],
) -> Result<Option<&'a str>> {
    // The target state may already hold git's work, if it was saved after git wrote the files and
    // before git moved HEAD.
    if let Some(GitEdit { new, action: Some(action), .. }) = by_moves.get(&step.path)
        && !is_blob(snapshot, plan, step.to, new)?
    {
        return Ok(Some(action));
    }
    let first = by_branches.partition_point(|(path, _)| *path < step.path);
    for (_, edit) in by_branches[first..].iter().take_while(|(path, _)| *path == step.path) {
        // That a file is missing both here and on some branch does not show a merge.
        if edit.new.is_some()
            && is_blob(snapshot, plan, step.from, &edit.new)?
            && !is_blob(snapshot, plan, step.to, &edit.new)?
        {
            return Ok(edit.action.as_deref());
        }
    }
    Ok(None)
}

/// Returns whether one side of a step is this blob of git's, or both stand for a missing file.
fn is_blob(
    snapshot: &Snapshot,
    plan: &Plan,
    side: Option<Entry>,
    blob: &GitBlobId,
) -> Result<bool> {
    if side.is_none() {
        return Ok(blob.is_none());
    }
    Ok(git::git_blob_ids(&plan.bytes_of(snapshot, side)?).contains(blob))
}

/// Returns the agents' changes since a state that are not undone and that touch the plan's files.
fn agent_changes_since(snapshot: &Snapshot, state: StateId, plan: &Plan) -> Result<Vec<ChangeId>> {
    let is_written =
        |path: &ProjectPath| plan.steps().binary_search_by(|step| step.path.cmp(path)).is_ok();
    let mut ids = Vec::new();
    for change in query::all_changes(snapshot)? {
        let change = change?;
        if change.last_state() <= state {
            break;
        }
        if matches!(change.cause, Cause::Turn(_) | Cause::Candidates(_))
            && query::undone_by(snapshot, &change)?.is_none()
            && query::change_files(snapshot, &change)?.iter().any(|file| is_written(&file.path))
        {
            ids.push(change.id);
        }
    }
    Ok(ids)
}
