//! Finding what a restore would take out of the work that git has brought in from elsewhere.

use std::collections::BTreeMap;

use anyhow::Result;

use super::caution::Caution;
use crate::engine::project::Engine;
use crate::engine::query;
use crate::engine::rewind::plan::Plan;
use crate::engine::rewind::repositories::{self, CLOCK_TICK};
use crate::model::wording::one_line;
use crate::model::{Cause, ChangeId, ProjectPath, State, StateId, Step};
use crate::store::Snapshot;
use crate::worktree::{Blob, BlobChange, Repository, blobs_of};

/// A file that git has changed since the state that a restore goes back to.
struct Brought {
    /// Its blob before the first move and after the last.
    old: Blob,
    new: Blob,
    /// git's account of the last move that brought work into it.
    action: Option<String>,
}

/// Returns the caution for a plan that takes out what a pull, a merge or a switch has brought.
pub(super) fn git_work_lost(engine: &Engine, to: StateId, plan: &Plan) -> Result<Option<Caution>> {
    let snapshot = engine.snapshot()?;
    let state = query::get_state(&snapshot, to)?;
    let own_repository = Repository::around(engine.root());
    let mut files = Vec::new();
    let mut action = None;
    for (repository, _, steps) in repositories::by_repository(engine, &snapshot, plan.steps())? {
        // Whatever git brings, it writes the index.
        if repository.index_changed().is_none_or(|time| time + CLOCK_TICK < state.time) {
            continue;
        }
        let is_own = Some(&repository) == own_repository.as_ref();
        let moved = moved_since(engine, &repository, &state, is_own);
        let unmerged = unmerged_work(engine, &repository);
        for step in steps {
            if let Some(cause) = lost_in(&snapshot, plan, step, &moved, &unmerged)? {
                files.push(step.path.clone());
                action.get_or_insert(one_line(cause, 80));
            }
        }
    }
    let Some(action) = action else { return Ok(None) };
    Ok(Some(Caution::GitWork { action, files, prompts: prompts_since(&snapshot, to, plan)? }))
}

/// Returns what the moves of HEAD since a state have done to each file. A state knows its commit
/// only in the project's own repository; in a nested one, its time must do.
fn moved_since(
    engine: &Engine,
    repository: &Repository,
    state: &State,
    is_own: bool,
) -> BTreeMap<ProjectPath, Brought> {
    let commit = state.git.as_ref().and_then(|head| head.commit.as_deref()).filter(|_| is_own);
    let mut moved = BTreeMap::new();
    for step in repository.head_moves_since(commit) {
        let is_earlier = commit.is_none() && step.is_before(state.time);
        if is_earlier || step.is_commit() || !step.goes_anywhere() {
            continue;
        }
        for (path, blob) in in_project(engine, repository, repository.blobs_changed_by(&step)) {
            let file = Brought { old: blob.old, new: blob.new, action: None };
            let file = moved.entry(path).or_insert(file);
            file.new = blob.new;
            if step.brings_work() {
                file.action = Some(step.action());
            }
        }
    }
    // A switch away and back brings nothing. Only a known commit tells that from the second half
    // of one, since git's log has whole seconds.
    moved.retain(|_, file| commit.is_none() || file.old != file.new);
    moved
}

/// Returns the files as the branches that HEAD lacks have changed them. A merge that is squashed,
/// or stopped at a conflict, brings these and leaves no move of HEAD.
fn unmerged_work(engine: &Engine, repository: &Repository) -> Vec<(ProjectPath, Brought)> {
    let mut files = Vec::new();
    for branch in repository.unmerged_branches() {
        for (path, blob) in in_project(engine, repository, repository.blobs_changed_on(&branch)) {
            let action = Some(format!("from {branch}"));
            files.push((path, Brought { old: blob.old, new: blob.new, action }));
        }
    }
    files.sort_by(|one, other| one.0.cmp(&other.0));
    files
}

fn in_project(
    engine: &Engine,
    repository: &Repository,
    blobs: Vec<BlobChange>,
) -> impl Iterator<Item = (ProjectPath, BlobChange)> {
    blobs.into_iter().filter_map(|blob| {
        let on_disk = ProjectPath::new(blob.path.clone()).on_disk(&repository.work_root);
        Some((ProjectPath::below(engine.root(), &on_disk)?, blob))
    })
}

/// Returns how git brought the work that a step takes out, if it takes out any.
fn lost_in<'b>(
    snapshot: &Snapshot,
    plan: &Plan,
    step: &Step,
    moved: &'b BTreeMap<ProjectPath, Brought>,
    unmerged: &'b [(ProjectPath, Brought)],
) -> Result<Option<&'b str>> {
    let holds = |entry, blob: &Blob| match entry {
        Some(_) => anyhow::Ok(blobs_of(&plan.bytes_of(snapshot, entry)?).contains(blob)),
        None => Ok(blob.is_none()),
    };
    // A state may have been saved after git wrote the files and before it moved HEAD.
    if let Some(Brought { new, action: Some(action), .. }) = moved.get(&step.path)
        && !holds(step.to, new)?
    {
        return Ok(Some(action));
    }
    let first = unmerged.partition_point(|(path, _)| *path < step.path);
    for (_, file) in unmerged[first..].iter().take_while(|(path, _)| *path == step.path) {
        // That a file is missing here, as on some branch, shows nothing.
        if file.new.is_some() && holds(step.from, &file.new)? && !holds(step.to, &file.new)? {
            return Ok(file.action.as_deref());
        }
    }
    Ok(None)
}

/// Returns the agents' changes since a state that still stand and touch the plan's files.
fn prompts_since(snapshot: &Snapshot, state: StateId, plan: &Plan) -> Result<Vec<ChangeId>> {
    let is_written = |path| plan.steps().binary_search_by(|step| step.path.cmp(&path)).is_ok();
    let mut prompts = Vec::new();
    for change in query::all_changes(snapshot)? {
        let change = change?;
        if change.last_state() <= state {
            break;
        }
        if matches!(change.cause, Cause::Turn(_) | Cause::Candidates(_))
            && query::undone_by(snapshot, &change)?.is_none()
            && query::change_files(snapshot, &change)?.into_iter().any(|file| is_written(file.path))
        {
            prompts.push(change.id);
        }
    }
    Ok(prompts)
}
