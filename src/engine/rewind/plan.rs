//! What an undo, a restore or a fork would write.

use std::collections::{BTreeMap, HashMap};

use anyhow::Result;

use crate::engine::query::{self, CurrentFiles};
use crate::model::{ContentHash, Entry, Intent, Operation, ProjectPath, Seen, Slot, Step};
use crate::store::{self, Snapshot};

#[derive(Clone, Debug, PartialEq)]
pub struct Plan {
    pub intent: Intent,
    /// Contents that a merge made, which the store does not hold yet.
    pub merged: HashMap<ContentHash, Vec<u8>>,
    /// Files that cannot be written without destroying something else, and so are left alone.
    pub obstacles: Vec<(ProjectPath, Obstacle)>,
    /// The history's revision when it was made.
    pub revision: u64,
}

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

impl Plan {
    pub fn steps(&self) -> &[Step] {
        &self.intent.steps
    }

    /// Whether carrying it out would change nothing, on disk or in the history.
    pub fn is_empty(&self) -> bool {
        self.steps().is_empty() && self.intent.graft.is_none()
    }

    /// Returns whether `other` does the same, but for what it finds in the files that `may_differ`.
    pub fn is_like(&self, other: &Self, may_differ: impl Fn(&ProjectPath) -> bool) -> bool {
        let is_like = |(one, other): (&Step, &Step)| {
            let replaces_a_file = one.from.is_some() && other.from.is_some();
            (&one.path, one.to) == (&other.path, other.to)
                && (one.from == other.from || replaces_a_file && may_differ(&one.path))
        };
        self.intent.operation == other.intent.operation
            && self.intent.graft == other.intent.graft
            && self.steps().len() == other.steps().len()
            && self.steps().iter().zip(other.steps()).all(is_like)
    }

    /// Drops one file's step, which makes the operation a partial one.
    pub fn leave_out(&mut self, path: &ProjectPath) {
        self.intent.steps.retain(|step| step.path != *path);
        self.intent.operation = self.intent.operation.in_part();
        self.intent.graft = None;
    }

    /// The bytes of either side of a step.
    pub fn bytes_of(&self, snapshot: &Snapshot, entry: Option<Entry>) -> Result<Vec<u8>> {
        entry.map_or(Ok(Vec::new()), |entry| self.content(snapshot, entry.hash))
    }

    pub fn content(&self, snapshot: &Snapshot, hash: ContentHash) -> Result<Vec<u8>> {
        self.merged
            .get(&hash)
            .map_or_else(|| store::read_blob(snapshot, hash), |merged| Ok(merged.clone()))
    }
}

/// The plan that gives each path the entry `wanted` for it, as far as that is safe.
pub fn build_plan(
    snapshot: &Snapshot,
    operation: Operation,
    wanted: BTreeMap<ProjectPath, Option<Entry>>,
) -> Result<Plan> {
    let mut present = query::current_files(snapshot);
    let (mut steps, mut obstacles) = (Vec::new(), Vec::new());
    for (path, &to) in &wanted {
        let slot = present.slot(path)?;
        let obstacle = match (slot, to) {
            (Slot::Unobserved, _) => Some(Obstacle::Unobserved),
            (Slot::Absent, Some(_)) => {
                in_the_way(&mut present, path, &wanted)?.map(Obstacle::InTheWay)
            }
            _ => None,
        };
        match obstacle {
            Some(obstacle) => obstacles.push((path.clone(), obstacle)),
            None if slot.entry() == to => {}
            None => steps.push(Step { path: path.clone(), from: slot.entry(), to }),
        }
    }
    let intent = Intent { operation, steps, graft: None };
    Ok(Plan { intent, merged: HashMap::new(), obstacles, revision: snapshot.revision()? })
}

/// Something that stays where a new file needs a folder, or in a folder that it must replace.
fn in_the_way(
    present: &mut CurrentFiles,
    path: &ProjectPath,
    wanted: &BTreeMap<ProjectPath, Option<Entry>>,
) -> Result<Option<ProjectPath>> {
    let goes = |path: &ProjectPath, seen| {
        matches!(seen, Seen::File { .. }) && wanted.get(path) == Some(&None)
    };
    for folder in path.ancestors() {
        let is_free = present
            .seen(&folder)?
            .is_none_or(|seen| matches!(seen, Seen::Folder { .. }) || goes(&folder, seen));
        if !is_free || matches!(wanted.get(&folder), Some(Some(_))) {
            return Ok(Some(folder));
        }
    }
    let mut folders = vec![path.clone()];
    while let Some(path) = folders.pop() {
        let Some(folder) = present.folder(&path)? else { continue };
        if folder.has_git {
            return Ok(Some(path.join(b".git")));
        }
        for item in &folder.items {
            match (path.join(&item.name), item.seen) {
                (path, Seen::Folder { .. }) => folders.push(path),
                (path, seen) if !goes(&path, seen) => return Ok(Some(path)),
                _ => {}
            }
        }
    }
    Ok(None)
}
