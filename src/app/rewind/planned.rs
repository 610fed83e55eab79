//! A plan, with all that the engine needs to carry it out.

use anyhow::Result;

use crate::engine::project::Engine;
use crate::engine::query::FileStatus;
use crate::engine::rewind::{self, Applied, Plan, RestoreRequest, UndoPlan, UndoRequest};
use crate::model::{ProjectPath, StateId, Unfinished};

/// Holds a plan and its request, from which the engine plans again once it has the lock.
pub(super) enum Planned {
    Undo { request: UndoRequest, undo: UndoPlan },
    Restore { request: RestoreRequest, plan: Plan },
    Fork { from: StateId, name: String, plan: Plan },
    Finish { unfinished: Unfinished, plan: Plan },
    TakeBack { unfinished: Unfinished, request: UndoRequest, undo: UndoPlan },
    Recovery(Plan),
}

/// One file that an operation writes or deletes.
#[derive(Clone, Copy, Debug)]
pub struct PlannedFile<'a> {
    /// Where the file is.
    pub path: &'a ProjectPath,
    /// What the operation does to it.
    pub status: FileStatus,
}

impl Planned {
    pub fn plan(&self) -> &Plan {
        match self {
            Self::Undo { undo, .. } | Self::TakeBack { undo, .. } => &undo.plan,
            Self::Restore { plan, .. }
            | Self::Fork { plan, .. }
            | Self::Finish { plan, .. }
            | Self::Recovery(plan) => plan,
        }
    }

    /// Returns the plan's files, sorted by path.
    pub fn files(&self) -> impl Iterator<Item = PlannedFile<'_>> {
        let steps = self.plan().steps().iter();
        steps.map(|step| PlannedFile {
            path: &step.path,
            status: FileStatus::of(step.from, step.to),
        })
    }

    /// Returns whether it settles an interrupted operation, which is worth doing even if that
    /// writes no file.
    fn is_resume(&self) -> bool {
        matches!(self, Self::Finish { .. } | Self::TakeBack { .. })
    }

    /// Returns whether it does anything that the user must agree to.
    pub fn needs_consent(&self) -> bool {
        if self.is_resume() { !self.plan().steps().is_empty() } else { !self.plan().is_empty() }
    }

    /// Carries the plan out. It fails with `PlanChanged` if the project has moved on since.
    pub fn write(&self, engine: &Engine) -> Result<Applied> {
        if self.plan().is_empty() && !self.is_resume() {
            return Ok(Applied::default());
        }
        match self {
            Self::Undo { request, undo } => rewind::apply_undo(engine, request, undo),
            Self::Restore { request, plan } => rewind::apply_restore(engine, request, plan),
            Self::Fork { from, name, plan } => rewind::apply_fork(engine, *from, name, plan),
            Self::Finish { unfinished, plan } => {
                rewind::finish_unfinished(engine, unfinished, plan)
            }
            Self::TakeBack { unfinished, request, undo } => {
                let applied = rewind::apply_undo(engine, request, undo)?;
                rewind::dismiss_unfinished(engine, unfinished)?;
                Ok(applied)
            }
            Self::Recovery(plan) => rewind::recover_files(engine, plan),
        }
    }
}
