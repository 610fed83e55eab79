//! Works out what each index entry must become when edits leave the working files.

use std::collections::{BTreeMap, BTreeSet, HashMap};
use std::path::Path;

use anyhow::Result;

use super::blob_text::{is_blob_of, undo_in_blob, with_line_ends_of};
use super::origin::{self, Origin};
use super::plan::{Content, GitCommand, IndexEdit, IndexPlan, NewEntry, OldEntry};
use super::replaced;
use crate::engine::query;
use crate::model::{Entry, ErrorReport, IndexEntry, Operation, ProjectPath, Step};
use crate::store::{self, ReplacedEntry, Snapshot};
use crate::worktree::git::{self, Repository, StagedFile};

/// A function that returns the bytes of either side of a step.
pub(super) type ReadEntry<'a> = &'a dyn Fn(Option<Entry>) -> Result<Vec<u8>>;

/// Maps the ids of git's blobs to their bytes.
type Blobs = HashMap<String, Vec<u8>>;

/// Plans the edits of one repository's index. A `name` here is a path from the repository's top.
pub(super) struct IndexPlanner<'a> {
    pub snapshot: &'a Snapshot,
    pub operation: &'a Operation,
    pub repository: Repository,
    /// The project's root.
    pub root: &'a Path,
    pub read: ReadEntry<'a>,
    /// Whether no path has come into the index or left it since the undone edits began.
    pub has_same_paths: bool,
}

/// Says what to do with one file whose index entry differs from the last commit's.
enum Action {
    Keep,
    /// Write this entry, or remove the path if there is none. The user can do so with the command.
    Replace(Option<NewEntry>, GitCommand),
    /// The undone edits cannot be told from the rest of what is staged.
    AskUser,
}

impl Action {
    /// Returns the action that gives a file the entry that it has in the last commit.
    fn unstage(file: &StagedFile) -> Self {
        Self::Replace(file.committed.as_ref().map(NewEntry::same_as), GitCommand::Unstage)
    }
}

impl IndexPlanner<'_> {
    /// Plans for the steps in this repository. If git cannot be asked, the plan only warns the user.
    pub fn plan(&self, steps: &[&Step]) -> IndexPlan {
        self.try_plan(steps).unwrap_or_else(|error| {
            let mut plan = IndexPlan::new(self.repository.clone());
            let reason = format!("cannot tell what is staged: {}", ErrorReport::of(&error));
            plan.suggest_git_args(&reason, &["diff", "--cached"]);
            plan
        })
    }

    fn try_plan(&self, steps: &[&Step]) -> Result<IndexPlan> {
        let mut steps_by_name = BTreeMap::new();
        for &step in steps {
            let on_disk = step.path.on_disk(self.root);
            if let Some(name) = ProjectPath::below(&self.repository.work_root, &on_disk) {
                steps_by_name.insert(name, step);
            }
        }
        let mut staged = git::staged_files(&self.repository)?;
        let mut plan = IndexPlan::new(self.repository.clone());
        plan.edits = self.restore_replaced_entries(&steps_by_name)?;
        for edit in &plan.edits {
            staged.files.remove(&edit.path_in_repository);
        }
        staged.files.retain(|name, _| steps_by_name.contains_key(name));

        let entries =
            staged.files.values().flat_map(|file| file.committed.iter().chain(&file.staged));
        let blobs = self.read_blobs(entries)?;
        let mut undecided = Vec::new();
        for (name, file) in &staged.files {
            let step = steps_by_name[name];
            match self.choose_action(step, name, &staged.files, &blobs)? {
                Action::Keep => {}
                Action::AskUser => undecided.push(name.clone()),
                Action::Replace(after, command) => plan.edits.push(IndexEdit {
                    path: step.path.clone(),
                    path_in_repository: name.clone(),
                    before: file.staged.as_ref().map(|entry| old_entry(entry, &blobs)),
                    after,
                    command,
                }),
            }
        }
        if !matches!(self.operation, Operation::Undo { .. }) {
            plan.leave_to_user("only an undo changes it");
        } else if staged.has_conflicts {
            plan.leave_to_user("it holds a merge with conflicts");
        }
        if !undecided.is_empty() {
            plan.suggest("other staged edits overlap these", GitCommand::PickHunks, &undecided);
        }
        Ok(plan)
    }

    /// Returns the edits that give back the entries which the undone undos replaced, wherever nothing
    /// has been staged over them since.
    fn restore_replaced_entries(
        &self,
        steps_by_name: &BTreeMap<ProjectPath, &Step>,
    ) -> Result<Vec<IndexEdit>> {
        let replaced = self.replaced_by_undone_changes()?;
        let mut names = Vec::new();
        for (name, step) in steps_by_name {
            if replaced.contains_key(&step.path) {
                names.push(name);
            }
        }
        if names.is_empty() {
            return Ok(Vec::new());
        }
        let entries = git::index_entries(&self.repository, &names)?;
        let blobs = self.read_blobs(names.iter().filter_map(|name| entries.get(name)))?;
        let mut edits = Vec::new();
        for name in names {
            let path = &steps_by_name[name].path;
            let current = entries.get(name);
            let mut earlier = current;
            let mut stored_blob = None;
            for row in &replaced[path] {
                if row.after.as_ref() == earlier {
                    earlier = row.before.as_ref();
                    stored_blob = row.content;
                }
            }
            if earlier == current {
                continue;
            }
            let after = match (earlier, stored_blob) {
                (Some(entry), Some(hash)) => {
                    let content = Content::Blob(store::read_blob(self.snapshot, hash)?);
                    Some(NewEntry { mode: entry.mode, content })
                }
                _ => earlier.map(NewEntry::same_as),
            };
            edits.push(IndexEdit {
                path: path.clone(),
                path_in_repository: name.clone(),
                before: current.map(|entry| old_entry(entry, &blobs)),
                after,
                command: GitCommand::StageFile,
            });
        }
        Ok(edits)
    }

    /// Returns the entries that the undone changes replaced, by path, the latest change's first.
    fn replaced_by_undone_changes(&self) -> Result<HashMap<ProjectPath, Vec<ReplacedEntry>>> {
        let mut undone = origin::undone_changes(self.operation);
        undone.sort_by_key(|id| {
            query::get_change(self.snapshot, *id).ok().map(|change| change.last_state())
        });
        let mut by_path: HashMap<ProjectPath, Vec<ReplacedEntry>> = HashMap::new();
        for id in undone.into_iter().rev() {
            for row in replaced::entries_of(self.snapshot, id)? {
                by_path.entry(row.path.clone()).or_default().push(row);
            }
        }
        Ok(by_path)
    }

    /// Chooses the action for one of the staged files, by what its step does.
    fn choose_action(
        &self,
        step: &Step,
        name: &ProjectPath,
        staged_files: &BTreeMap<ProjectPath, StagedFile>,
        blobs: &Blobs,
    ) -> Result<Action> {
        let file = &staged_files[name];
        let Some(staged) = &file.staged else {
            // The file's deletion is staged. That is left alone if it is older than the undone edits.
            let comes_back = step.from.is_none() && step.to.is_some();
            if comes_back && !self.has_same_paths {
                return self.action_for_recreated(step, file, staged_files, blobs);
            }
            return Ok(Action::Keep);
        };
        let blob = &blobs[&staged.id];
        Ok(match (step.from, step.to) {
            // The undone changes created the file and deleted it again.
            (None, None) => match self.origin_of(step, blob)? {
                Origin::UndoneChange { .. } => Action::unstage(file),
                Origin::Earlier | Origin::Unknown => Action::Keep,
            },
            (None, Some(_)) => Action::Keep,
            (Some(_), None) => match self.origin_of(step, blob)? {
                Origin::Earlier => Action::Keep,
                Origin::UndoneChange { .. } | Origin::Unknown => Action::unstage(file),
            },
            (Some(_), Some(_)) => self.action_for_rewritten(step, name, file, staged, blobs)?,
        })
    }

    /// Chooses the action for a file that comes back, and whose deletion is staged. After a staged
    /// rename it gets what was staged under its other name, and otherwise what is committed.
    fn action_for_recreated(
        &self,
        step: &Step,
        file: &StagedFile,
        staged_files: &BTreeMap<ProjectPath, StagedFile>,
        blobs: &Blobs,
    ) -> Result<Action> {
        let bytes = (self.read)(step.to)?;
        let holds_bytes = |entry: &IndexEntry| is_blob_of(&blobs[&entry.id], &bytes);
        if file.committed.as_ref().is_some_and(holds_bytes) {
            return Ok(Action::unstage(file));
        }
        let renamed = staged_files
            .values()
            .filter(|other| other.committed.is_none())
            .filter_map(|added| added.staged.as_ref())
            .find(|entry| holds_bytes(entry));
        Ok(match renamed {
            Some(entry) => Action::Replace(Some(NewEntry::same_as(entry)), GitCommand::StageFile),
            None => Action::unstage(file),
        })
    }

    /// Chooses the action for a file that is rewritten, by undoing the same edit in its `staged` blob.
    fn action_for_rewritten(
        &self,
        step: &Step,
        name: &ProjectPath,
        file: &StagedFile,
        staged: &IndexEntry,
        blobs: &Blobs,
    ) -> Result<Action> {
        let blob = &blobs[&staged.id];
        let from = (self.read)(step.from)?;
        let to = (self.read)(step.to)?;
        let mode = mode_after_undo(step, staged, file.committed.as_ref());

        // A version from the middle of an undone change first goes back to that change's start.
        let start = match self.origin_of(step, blob)? {
            Origin::Earlier => return Ok(Action::Keep),
            Origin::UndoneChange { started_from } if !is_blob_of(blob, &from) => {
                with_line_ends_of(blob, query::entry_bytes(self.snapshot, started_from)?)
            }
            _ => blob.clone(),
        };
        let undone = undo_in_blob(name, &to, &from, &start);
        if !undone.is_complete && start == *blob {
            // Behind a filter, such as LFS, the blob looks nothing like the file.
            if git::filtered_blob_id(&self.repository, name, &from)? == staged.id {
                let entry = NewEntry { mode, content: Content::Unfiltered(to) };
                return Ok(Action::Replace(Some(entry), GitCommand::StageFile));
            }
            return Ok(Action::AskUser);
        }

        let mut bytes = undone.bytes;
        if let Some(committed) = &file.committed {
            // Whatever part of the undone edits is committed already stays in the index. So the
            // undo's effect on the committed blob is itself undone in the result.
            let committed_blob = &blobs[&committed.id];
            let without_edits = undo_in_blob(name, &to, &from, committed_blob).bytes;
            bytes = undo_in_blob(name, committed_blob, &without_edits, &bytes).bytes;
        }

        let result_equals = |entry: &IndexEntry| bytes == blobs[&entry.id] && mode == entry.mode;
        if result_equals(staged) {
            return Ok(Action::Keep);
        }
        if file.committed.as_ref().is_some_and(result_equals) {
            return Ok(Action::unstage(file));
        }
        let command =
            if is_blob_of(&bytes, &to) { GitCommand::StageFile } else { GitCommand::PickHunks };
        Ok(Action::Replace(Some(NewEntry { mode, content: Content::Blob(bytes) }), command))
    }

    fn origin_of(&self, step: &Step, blob: &[u8]) -> Result<Origin> {
        origin::find_origin(self.snapshot, self.operation, step, blob)
    }

    /// Asks git for the blobs of some entries. With no entries, git is not run.
    fn read_blobs<'e>(&self, entries: impl Iterator<Item = &'e IndexEntry>) -> Result<Blobs> {
        let ids: BTreeSet<_> = entries.map(|entry| entry.id.as_str()).collect();
        if ids.is_empty() { Ok(Blobs::new()) } else { git::read_blobs(&self.repository, &ids) }
    }
}

fn old_entry(entry: &IndexEntry, blobs: &Blobs) -> OldEntry {
    OldEntry { entry: entry.clone(), blob: blobs[&entry.id].clone() }
}

/// Returns the mode that a staged entry is to have. It follows the step only if the mode that the
/// step takes away is staged, and is not committed.
fn mode_after_undo(step: &Step, staged: &IndexEntry, committed: Option<&IndexEntry>) -> u32 {
    let is_mode_staged = committed.is_none_or(|committed| committed.mode != staged.mode);
    match (step.from, step.to) {
        (Some(from), Some(to)) if is_mode_staged && from.kind.git_mode() == staged.mode => {
            to.kind.git_mode()
        }
        _ => staged.mode,
    }
}
