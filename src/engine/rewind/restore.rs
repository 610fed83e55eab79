//! Going back to a state: in place, on a new line of work, or in another folder.

use std::collections::{BTreeMap, HashMap};
use std::fs;
use std::path::Path;

use anyhow::{Context, Result, ensure};

use super::applied::Applied;
use super::plan::{self, Obstacle, Plan};
use super::{apply, databases};
use crate::engine::project::Engine;
use crate::engine::{query, record};
use crate::model::{Gap, Graft, Operation, ProjectPath, Slot, StateId, Step};
use crate::platform::resolve_existing_part;
use crate::store::{self, Snapshot};
use crate::worktree::Rewrite;

#[derive(Clone, Debug, Default, PartialEq)]
pub struct RestoreRequest {
    pub to: StateId,
    /// Files and folders. Empty for the whole project.
    pub only: Vec<ProjectPath>,
    /// The line of work to carry on, if not the present one.
    pub line: Option<String>,
}

pub fn apply_restore(engine: &Engine, request: &RestoreRequest, shown: &Plan) -> Result<Applied> {
    apply::apply(engine, shown, |snapshot| plan_restore(snapshot, request))
}

pub fn apply_fork(engine: &Engine, from: StateId, name: &str, shown: &Plan) -> Result<Applied> {
    apply::apply(engine, shown, |snapshot| plan_fork(snapshot, from, name))
}

/// Writes a state's files to a new or empty folder outside the project, and counts them.
pub fn write_state(engine: &Engine, state: StateId, folder: &Path) -> Result<usize> {
    let shown = folder.display();
    ensure!(
        ProjectPath::below(engine.root(), &resolve_existing_part(folder)).is_none(),
        "{shown} is inside the project, which would record the copy\nhint: name a folder outside it"
    );
    fs::create_dir_all(folder).with_context(|| format!("cannot create {shown}"))?;
    let mut names = fs::read_dir(folder).with_context(|| format!("cannot read {shown}"))?;
    ensure!(names.next().is_none(), "{shown} is not empty\nhint: name a new or empty folder");
    let snapshot = engine.snapshot()?;
    let step = |(path, entry)| Step { path, from: None, to: Some(entry) };
    let steps: Vec<_> = query::tree_at(&snapshot, state)?.into_iter().map(step).collect();
    let folders = record::folders_at(&snapshot, query::get_state(&snapshot, state)?.time)?;
    let rewrite = Rewrite::new(folder, getrandom::u32()?, &steps)?.with_folders(folders);
    let written = rewrite.run(&|hash| store::read_blob(&snapshot, hash), Vec::new()).result;
    written
        .and(rewrite.sweep(|file| Ok(file.folder.remove_file(&file.name)?)))
        .map(|()| steps.len())
}

pub fn plan_restore(snapshot: &Snapshot, request: &RestoreRequest) -> Result<Plan> {
    let (head, to) = (query::get_head(snapshot)?, query::get_state(snapshot, request.to)?.id);
    let some_files = !request.only.is_empty();
    let mut plan = plan_return(snapshot, Operation::Restore { to, some_files }, to, &request.only)?;
    let line = request.line.clone().unwrap_or(head.line.clone());
    if !some_files && (!plan.steps().is_empty() || line != head.line) {
        plan.intent.graft = Some(Graft { parent: to, line });
    }
    Ok(plan)
}

pub fn plan_fork(snapshot: &Snapshot, from: StateId, name: &str) -> Result<Plan> {
    query::check_name_is_free(snapshot, name)?;
    let (from, name) = (query::get_state(snapshot, from)?.id, name.to_owned());
    let mut plan = plan_return(snapshot, Operation::Fork { from, name: name.clone() }, from, &[])?;
    plan.intent.graft = Some(Graft { parent: from, line: name });
    Ok(plan)
}

fn plan_return(
    snapshot: &Snapshot,
    operation: Operation,
    to: StateId,
    only: &[ProjectPath],
) -> Result<Plan> {
    let differences = query::diff_states(snapshot, query::get_head(snapshot)?.state, to)?;
    for pick in only {
        let is_known = differences.keys().any(|path| path.is_within(pick));
        ensure!(
            is_known || query::current_files(snapshot).seen(pick)?.is_some(),
            "{pick} is neither in the project now nor in {to}\nhint: paths are relative to the current folder"
        );
    }
    let (mut wanted, mut left) = (BTreeMap::new(), Vec::new());
    let mut side_files = Vec::new();
    for (path, (_, then)) in differences {
        match then {
            _ if databases::is_side_file(snapshot, &path, to) => side_files.push(path),
            _ if !path.is_picked_by(only) => {}
            Slot::Unobserved => left.push((path, Obstacle::UnobservedThen)),
            slot => wanted.extend([(path, slot.entry())]),
        }
    }
    let mut folded = HashMap::new();
    for log in side_files {
        if let Some((path, entry, bytes)) = databases::with_recorded_log(snapshot, &log, to)?
            && path.is_picked_by(only)
        {
            wanted.insert(path, Some(entry));
            folded.insert(entry.hash, bytes);
        }
    }
    let mut plan = plan::build_plan(snapshot, operation, wanted)?;
    plan.merged = folded;
    // A file that is too large or unreadable in both states makes no difference between them.
    for gap in
        query::unprotected_paths(snapshot)?.into_iter().filter(|gap| gap.path.is_picked_by(only))
    {
        let is_named = left.iter().chain(&plan.obstacles).any(|(path, _)| *path == gap.path);
        if !is_named && gap.gap != Gap::IgnoreFileLost {
            left.push((gap.path, Obstacle::Unobserved));
        }
    }
    plan.obstacles.extend(left);
    Ok(plan)
}
