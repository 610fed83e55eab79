//! What a preview shows, worked out in the background.

use std::collections::BTreeMap;

use anyhow::Result;

use crate::app::App;
use crate::engine::query::FileStatus;
use crate::engine::rewind::{self, Applied, Caution, Overlap, Plan};
use crate::model::{ChangeId, ProjectPath};
use crate::store::Snapshot;
use crate::tui::describe::{self, MOST_FILES};
use crate::tui::document::{Document, line_counts};
use crate::tui::rich::{Rich, rich};
use crate::tui::theme::Role;

pub type Apply = Box<dyn FnOnce(&App) -> Result<Applied> + Send>;

#[derive(Default)]
pub struct Outlook {
    pub title: String,
    /// What to say once it is done.
    pub done: String,
    /// What is to be done and what speaks against it. It stays in view.
    pub summary: Document,
    pub has_warnings: bool,
    /// The changes that can be undone instead, to keep what git has brought.
    pub undo_instead: Vec<ChangeId>,
    pub files: BTreeMap<ProjectPath, FileLine>,
    pub document: Document,
    /// `None` if there is nothing to write.
    pub apply: Option<Apply>,
}

#[derive(Clone, Default)]
pub struct FileLine {
    /// `None` if it is not to be written.
    pub status: Option<FileStatus>,
    pub note: Rich,
    pub is_inferred: bool,
    pub overlap: Option<Overlap>,
    /// Where the document explains its overlap.
    pub row: Option<usize>,
}

impl FileLine {
    pub fn is_undecided(&self) -> bool {
        self.overlap.as_ref().is_some_and(|overlap| overlap.choice.is_none())
    }
}

impl Outlook {
    /// Adds the files that a plan writes, and their diffs from the present.
    pub fn add_plan(&mut self, snapshot: &Snapshot, plan: &Plan) -> Result<()> {
        for (index, step) in plan.steps().iter().enumerate() {
            let mut lines = (0, 0);
            if index < MOST_FILES {
                let read = |entry| plan.bytes_of(snapshot, entry);
                lines =
                    describe::add_diff(&mut self.document, &step.path, (step.from, step.to), read)?;
            }
            let file = self.files.entry(step.path.clone()).or_default();
            file.status = Some(FileStatus::of(step.from, step.to));
            let deleted = rich(Role::Bad, if step.to.is_none() { "will be deleted" } else { "" });
            file.note = Rich::join([deleted, line_counts(lines)], "  ");
        }
        if plan.steps().len() > MOST_FILES {
            self.document.gap();
            self.document
                .line(rich(Role::Dim, format!("Only the first {MOST_FILES} diffs are shown.")));
        }
        for (path, obstacle) in &plan.obstacles {
            self.files.entry(path.clone()).or_default().note =
                rich(Role::Warning, format!("left alone: {obstacle}"));
        }
        Ok(())
    }

    /// Makes `apply` what Enter does, unless the plan does nothing.
    pub fn offer(
        &mut self,
        plan: Plan,
        apply: impl FnOnce(&App, &Plan) -> Result<Applied> + Send + 'static,
    ) {
        if plan.is_empty() {
            if !self.files.values().any(FileLine::is_undecided) {
                self.document.line(rich(Role::Dim, "There is nothing to write."));
            }
        } else {
            self.apply = Some(Box::new(move |engine| apply(engine, &plan)));
        }
    }

    pub fn warn(&mut self, warning: impl std::fmt::Display) {
        self.has_warnings = true;
        describe::add_warning(&mut self.summary, warning);
    }

    pub fn add_cautions(&mut self, cautions: Vec<Caution>) {
        for caution in cautions {
            self.undo_instead.extend(caution.prompts_instead().unwrap_or_default());
            self.warn(caution);
        }
    }

    /// Says what a plan does about git's index, and about the files that programs have open.
    pub fn add_rehearsal(&mut self, engine: &App, snapshot: &Snapshot, plan: &Plan) -> Result<()> {
        let expected = rewind::rehearse(engine, snapshot, plan)?;
        if let Some(names) = expected.index.updated_names() {
            let text = format!("It does the same to what is staged in git, for {names}.");
            self.summary.line(rich(Role::Text, text));
        }
        for warning in expected.warnings() {
            self.warn(warning);
        }
        Ok(())
    }
}
