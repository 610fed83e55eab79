//! The plan of an undo, a restore or a fork: what it would write, and what it cannot.

use std::collections::{BTreeMap, HashMap};

use anyhow::Result;

use crate::engine::query::{self, CurrentFiles};
use crate::model::{ContentHash, Entry, Intent, Operation, ProjectPath, ScanEntry, Slot, Step};
use crate::store::{self, Snapshot};

/// Maps paths to the entries that an operation wants them to have. `None` deletes the file.
pub(super) type WantedFiles = BTreeMap<ProjectPath, Option<Entry>>;

/// Holds all that an operation would write. Making one changes nothing.
#[derive(Clone, Debug, PartialEq)]
pub struct Plan {
    pub intent: Intent,
    /// The contents that planning made, as by a merge, and that the store does not hold yet.
    pub merged: HashMap<ContentHash, Vec<u8>>,
    /// The files that cannot be written without destroying something else, and so are left alone.
    pub obstacles: Vec<(ProjectPath, Obstacle)>,
    /// The history's revision when the plan was made.
    pub revision: u64,
}

/// Says why a file cannot be written.
#[derive(Clone, Debug, PartialEq, Eq, thiserror::Error)]
pub enum Obstacle {
    #[error("it is now ignored, too large or unreadable, so whydid holds no copy of what is there")]
    Unobserved,
    #[error("it was not being recorded then")]
    UnobservedThen,
    #[error("it has been edited since")]
    EditedSince,
    #[error("{0} is in the way")]
    InTheWay(ProjectPath),
}

/// The error of applying a plan that is out of date. A caller tests for it with
/// `error.is::<PlanChanged>()`, and can then plan and ask again.
#[derive(Debug, thiserror::Error)]
#[error("the project changed after the preview, so nothing was written")]
pub struct PlanChanged;

impl Plan {
    /// Returns the files to create, replace or delete, sorted by path.
    pub fn steps(&self) -> &[Step] {
        &self.intent.steps
    }

    /// Returns whether carrying the plan out would change nothing, on disk or in the history.
    pub fn is_empty(&self) -> bool {
        self.steps().is_empty() && self.intent.graft.is_none()
    }

    /// Returns the bytes of either side of a step, or no bytes for a file that does not exist.
    pub fn bytes_of(&self, snapshot: &Snapshot, entry: Option<Entry>) -> Result<Vec<u8>> {
        match entry {
            Some(entry) => self.content(snapshot, entry.hash),
            None => Ok(Vec::new()),
        }
    }

    /// Returns a content that the plan made, or else the stored one.
    pub fn content(&self, snapshot: &Snapshot, hash: ContentHash) -> Result<Vec<u8>> {
        match self.merged.get(&hash) {
            Some(merged) => Ok(merged.clone()),
            None => store::read_blob(snapshot, hash),
        }
    }

    /// Returns whether `other` does the same as this plan. At a path that `may_differ`, the two may
    /// replace different versions of the file.
    pub(super) fn is_like(&self, other: &Self, may_differ: impl Fn(&ProjectPath) -> bool) -> bool {
        self.intent.operation == other.intent.operation
            && self.intent.graft == other.intent.graft
            && self.steps().len() == other.steps().len()
            && self.steps().iter().zip(other.steps()).all(|(own, other)| {
                let both_replace_a_file = own.from.is_some() && other.from.is_some();
                own.path == other.path
                    && own.to == other.to
                    && (own.from == other.from || (both_replace_a_file && may_differ(&own.path)))
            })
    }

    /// Drops one file's step, which makes the operation a partial one.
    pub(super) fn leave_out(&mut self, path: &ProjectPath) {
        self.intent.steps.retain(|step| step.path != *path);
        self.intent.operation = self.intent.operation.in_part();
        self.intent.graft = None;
    }
}

/// Returns the plan that gives each path the entry that is `wanted` for it, as far as that is safe.
pub(super) fn build_plan(
    snapshot: &Snapshot,
    operation: Operation,
    wanted: &WantedFiles,
) -> Result<Plan> {
    let mut current = query::current_files(snapshot);
    let mut steps = Vec::new();
    let mut obstacles = Vec::new();
    for (path, &to) in wanted {
        let slot = current.slot(path)?;
        let obstacle = match (slot, to) {
            (Slot::Unobserved, _) => Some(Obstacle::Unobserved),
            (Slot::Absent, Some(_)) => {
                find_in_the_way(&mut current, path, wanted)?.map(Obstacle::InTheWay)
            }
            _ => None,
        };
        if let Some(obstacle) = obstacle {
            obstacles.push((path.clone(), obstacle));
        } else if slot.entry() != to {
            steps.push(Step { path: path.clone(), from: slot.entry(), to });
        }
    }
    let intent = Intent { operation, steps, graft: None };
    Ok(Plan { intent, merged: HashMap::new(), obstacles, revision: snapshot.revision()? })
}

/// Returns the context for an error in reading the version that a step is to write.
pub(super) fn cannot_bring_back(path: &ProjectPath) -> String {
    format!("cannot bring back {path}, so nothing was written")
}

/// Returns something that keeps a new file from being created at `path`, and that the plan does not
/// delete. It is either where the file needs a directory, or in a directory that the file replaces.
fn find_in_the_way(
    current: &mut CurrentFiles,
    path: &ProjectPath,
    wanted: &WantedFiles,
) -> Result<Option<ProjectPath>> {
    let will_be_deleted = |path: &ProjectPath, seen: ScanEntry| {
        matches!(seen, ScanEntry::File { .. }) && wanted.get(path) == Some(&None)
    };
    for ancestor in path.ancestors() {
        let can_be_dir = match current.seen(&ancestor)? {
            None | Some(ScanEntry::Dir { .. }) => true,
            Some(seen) => will_be_deleted(&ancestor, seen),
        };
        let will_be_file = matches!(wanted.get(&ancestor), Some(Some(_)));
        if !can_be_dir || will_be_file {
            return Ok(Some(ancestor));
        }
    }
    let mut unvisited = vec![path.clone()];
    while let Some(dir_path) = unvisited.pop() {
        let Some(dir) = current.dir(&dir_path)? else { continue };
        if dir.has_git {
            return Ok(Some(dir_path.join(b".git")));
        }
        for item in &dir.items {
            let item_path = dir_path.join(&item.name);
            if matches!(item.seen, ScanEntry::Dir { .. }) {
                unvisited.push(item_path);
            } else if !will_be_deleted(&item_path, item.seen) {
                return Ok(Some(item_path));
            }
        }
    }
    Ok(None)
}
