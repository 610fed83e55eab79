//! Gathers the runs to undo by the file that they belong to now, across renames.

use std::collections::BTreeMap;

use anyhow::Result;

use super::context::UndoContext;
use super::renames;
use crate::engine::query::{EditRun, FileChange, RenameCandidates};
use crate::engine::rewind::plan::WantedFiles;
use crate::model::{Entry, ProjectPath, Slot, StateId};

/// Holds the runs to undo in one file, under all the names that it has had.
#[derive(Clone, Debug)]
pub(super) struct FileLineage {
    /// The name that the file has now.
    pub path: ProjectPath,
    /// The names from which later work has renamed the file.
    pub earlier_names: Vec<ProjectPath>,
    /// The name from which an undone change renamed the file, if later work has touched it since.
    pub renamed_from: Option<ProjectPath>,
    /// The runs, oldest first and never empty.
    pub runs: Vec<EditRun>,
}

impl FileLineage {
    /// Returns the file as it was before the first run, if it existed.
    pub fn before(&self) -> Option<Entry> {
        self.first_run().before
    }

    /// Returns the oldest run.
    pub fn first_run(&self) -> EditRun {
        self.runs[0]
    }

    /// Returns the newest run.
    pub fn last_run(&self) -> EditRun {
        self.runs[self.runs.len() - 1]
    }

    /// Notes in `wanted` that the file is to be `entry`, and to go back to the name `renamed_from`.
    pub fn set_wanted(&self, entry: Option<Entry>, wanted: &mut WantedFiles) {
        match &self.renamed_from {
            Some(old_name) => {
                wanted.insert(self.path.clone(), None);
                wanted.insert(old_name.clone(), entry);
            }
            None => {
                wanted.insert(self.path.clone(), entry);
            }
        }
    }
}

/// Returns a lineage for each file that the `files` have become, sorted by its current name.
pub(super) fn gather_lineages<'a>(
    context: &mut UndoContext,
    files: impl Iterator<Item = &'a FileChange>,
) -> Result<Vec<FileLineage>> {
    let mut runs_by_path: BTreeMap<&ProjectPath, Vec<EditRun>> = BTreeMap::new();
    for file in files {
        merge_runs(runs_by_path.entry(&file.path).or_default(), &file.runs);
    }
    let mut lineages: BTreeMap<ProjectPath, FileLineage> = BTreeMap::new();
    for (path, runs) in runs_by_path {
        let names = renames::follow_renames(context, path, &runs)?;
        let lineage = lineages.entry(names.current.clone()).or_insert_with(|| FileLineage {
            path: names.current,
            earlier_names: Vec::new(),
            renamed_from: None,
            runs: Vec::new(),
        });
        lineage.earlier_names.extend(names.earlier);
        merge_runs(&mut lineage.runs, &runs);
    }
    join_undone_renames(context, &mut lineages)?;
    Ok(lineages.into_values().collect())
}

/// Adds `more` to `runs` in the order of time, and joins each run to one that it directly continues.
fn merge_runs(runs: &mut Vec<EditRun>, more: &[EditRun]) {
    runs.extend(more);
    runs.sort_by_key(|run| run.state);
    runs.dedup_by(|later, earlier| {
        let continues = earlier.after == later.before;
        if continues {
            earlier.after = later.after;
            earlier.state = later.state;
        }
        continues
    });
}

/// Joins the two lineages of each file that the undone changes renamed, and that later work has
/// touched, so that the later edits go back to the old name with it. An untouched file needs no
/// joining: undoing its deletion and its creation has the same result.
fn join_undone_renames(
    context: &mut UndoContext,
    lineages: &mut BTreeMap<ProjectPath, FileLineage>,
) -> Result<()> {
    let mut created: Vec<(ProjectPath, Entry, StateId)> = Vec::new();
    let mut created_and_touched = Vec::new();
    let mut deleted = Vec::new();
    for lineage in lineages.values() {
        let first = lineage.first_run();
        let last = lineage.last_run();
        let current = context.slot(&lineage.path)?;
        if let (None, Some(entry)) = (first.before, first.after) {
            created.push((lineage.path.clone(), entry, first.state));
            let is_touched = current != last.after.into() || !lineage.earlier_names.is_empty();
            if is_touched && current.entry().is_some() {
                created_and_touched.push(lineage.path.clone());
            }
        } else if let (Some(entry), None, Slot::Absent) = (last.before, last.after, current) {
            deleted.push((lineage.path.clone(), entry));
        }
    }
    if created_and_touched.is_empty() {
        return Ok(());
    }

    let deleted_contents = deleted.iter().map(|(_, entry)| entry.hash).collect();
    let candidates = RenameCandidates::new(created, deleted_contents);
    for (old_name, entry) in deleted {
        let found = candidates.best_match(&old_name, entry, |entry| context.read(Some(entry)));
        let Some((new_name, _)) = found else { continue };
        let Some(index) = created_and_touched.iter().position(|name| *name == new_name) else {
            continue;
        };
        created_and_touched.swap_remove(index);
        let Some(mut old) = lineages.remove(&old_name) else { continue };
        if let Some(lineage) = lineages.get_mut(&new_name) {
            // The deletion and the creation become one run, after the old name's other runs.
            old.runs.pop();
            lineage.runs[0].before = Some(entry);
            lineage.runs.splice(..0, old.runs);
            lineage.renamed_from = Some(old_name);
        }
    }
    Ok(())
}
