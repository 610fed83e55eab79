//! Taking a set of edits out of the present.

mod caution;
mod file;

use std::collections::{BTreeMap, HashMap};

use anyhow::{Result, bail, ensure};

pub use caution::Caution;

use super::{Applied, Engine, FileChange, History, Obstacle, Plan};
use crate::model::{Cause, Change, ChangeId, Graft, Operation, ProjectPath, Slot};
use crate::text::Conflict;

#[derive(Clone, Debug, Default, PartialEq)]
pub struct UndoRequest {
    pub changes: Vec<ChangeId>,
    /// Files and folders. Empty for all.
    pub only: Vec<ProjectPath>,
    /// What to do at the overlap in each file.
    pub choices: BTreeMap<ProjectPath, Choice>,
}

#[derive(Clone, Debug, PartialEq, Eq)]
pub enum Choice {
    /// Leave the file as it is.
    Keep,
    /// Put the file back as it was before the change.
    Whole,
}

/// A file in which later work stands in the way.
#[derive(Clone, Debug, PartialEq)]
pub struct Overlap {
    pub path: ProjectPath,
    /// The lines in dispute. None if the file is disputed as a whole.
    pub conflicts: Vec<Conflict>,
    /// Set if the file cannot be written at all, and so can only be kept.
    pub obstacle: Option<Obstacle>,
    /// The later changes in the way, oldest first.
    pub blockers: Vec<ChangeId>,
    pub choice: Option<Choice>,
}

#[derive(Clone, Debug, PartialEq)]
pub struct UndoPlan {
    pub plan: Plan,
    /// What the changes did to the files that were picked.
    pub files: Vec<FileChange>,
    pub overlaps: Vec<Overlap>,
}

impl UndoPlan {
    pub fn undecided(&self) -> impl Iterator<Item = &Overlap> {
        self.overlaps.iter().filter(|overlap| overlap.choice.is_none())
    }
}

impl Engine {
    /// Carries out an undo whose every overlap has been decided.
    pub fn undo(&self, request: &UndoRequest, shown: &UndoPlan) -> Result<Applied> {
        ensure!(
            shown.undecided().next().is_none(),
            "an overlap is undecided, so nothing was written"
        );
        self.apply(&shown.plan, |history| Ok(history.plan_undo(request)?.plan))
    }
}

impl History {
    pub fn plan_undo(&self, request: &UndoRequest) -> Result<UndoPlan> {
        let changes: Vec<_> =
            request.changes.iter().map(|id| self.change(*id)).collect::<Result<_>>()?;
        if changes.iter().any(|change| matches!(change.cause, Cause::Init { .. })) {
            bail!(
                "the first snapshot cannot be undone: there is nothing before it\nhint: `whydid list` shows the changes since"
            );
        }
        let mut files = self.files_of_all(&changes)?;
        let all_files = files.len();
        check_picks(&files, &request.only, &changes)?;
        files.retain(|file| file.path.is_picked_by(&request.only));

        let (mut wanted, mut merged, mut overlaps) = (BTreeMap::new(), HashMap::new(), Vec::new());
        let mut present = self.present();
        for file in &files {
            let now = present.slot(&file.path)?;
            let outcome = match now {
                Slot::Unobserved => file::Outcome::Undone(file.before()),
                now => self.undo_file(file, now.entry(), &mut merged)?,
            };
            let entry = match outcome {
                file::Outcome::Undone(entry) => entry,
                file::Outcome::Blocked { conflicts, blockers } => {
                    let (path, choice) =
                        (file.path.clone(), request.choices.get(&file.path).cloned());
                    let entry =
                        if choice == Some(Choice::Whole) { file.before() } else { now.entry() };
                    overlaps.push(Overlap { path, conflicts, obstacle: None, blockers, choice });
                    entry
                }
            };
            wanted.insert(file.path.clone(), entry);
        }

        let whole = changes.iter().map(|change| change.id).collect();
        let mut plan =
            Plan { merged, ..self.plan(Operation::Undo { whole, partly: Vec::new() }, wanted)? };
        for (path, obstacle) in plan.obstacles.iter().cloned() {
            overlaps.retain(|overlap| overlap.path != path);
            let choice =
                request.choices.get(&path).cloned().filter(|choice| *choice == Choice::Keep);
            overlaps.push(Overlap {
                path,
                conflicts: Vec::new(),
                obstacle: Some(obstacle),
                blockers: Vec::new(),
                choice,
            });
        }
        if files.len() < all_files
            || overlaps.iter().any(|overlap| overlap.choice != Some(Choice::Whole))
        {
            plan.intent.operation = plan.intent.operation.in_part();
        } else if let [change] = &changes[..] {
            plan.intent.graft = self.way_back(change)?;
        }
        Ok(UndoPlan { plan, files, overlaps })
    }

    /// Undoing a restore or fork that nothing has followed goes back onto the line that it left.
    fn way_back(&self, change: &Change) -> Result<Option<Graft>> {
        if !matches!(change.cause, Cause::Operation(_)) || change.states != [self.head()?.state] {
            return Ok(None);
        }
        let state = self.state(change.last_state())?;
        let left = self.state(crate::model::StateId(state.id.0 - 1))?;
        let has_left = state.parent != Some(left.id) || state.line != left.line;
        Ok(has_left.then_some(Graft { parent: left.id, line: left.line }))
    }
}

/// Fails if a picked path is none of `files`, nor a folder that holds one.
pub fn check_picks(files: &[FileChange], picks: &[ProjectPath], changes: &[Change]) -> Result<()> {
    let ids: Vec<_> = changes.iter().map(|change| change.id.to_string()).collect();
    match picks.iter().find(|pick| !files.iter().any(|file| file.path.is_within(pick))) {
        Some(pick) => bail!(
            "{} did not touch {pick}\nhint: `whydid diff {} --stat` lists its files",
            ids.join(", "),
            ids.first().map_or("", String::as_str)
        ),
        None => Ok(()),
    }
}
