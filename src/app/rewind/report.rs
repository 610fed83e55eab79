//! The one line of JSON that an operation gives scripts, whether or not anything was written.

use std::borrow::Cow;

use serde::Serialize;

use super::planned::Planned;
use super::undo::UndoDetails;
use super::warning::Warning;
use crate::app::json;
use crate::engine::rewind::{Applied, Choice, Dependent, Overlap};
use crate::model::{ChangeId, ProjectPath};
use crate::text::Conflict;

/// The JSON view of a preview, or of an operation that was carried out.
#[derive(Serialize)]
pub(super) struct Report<'a> {
    /// The change that was made. It is null if nothing was written.
    #[serde(serialize_with = "json::optional_text")]
    id: Option<ChangeId>,
    files: Vec<PathText<'a>>,
    steps: Vec<StepView<'a>>,
    left_alone: Vec<LeftAloneView<'a>>,
    index: IndexView<'a>,
    overlaps: Vec<OverlapView<'a>>,
    dependents: Vec<DependentView<'a>>,
    /// Only an undo has `cascaded` and `unrecorded`.
    #[serde(skip_serializing_if = "Option::is_none")]
    cascaded: Option<Ids<'a>>,
    #[serde(skip_serializing_if = "Option::is_none")]
    unrecorded: Option<Vec<PathText<'a>>>,
    /// Only a restore or a fork has this.
    #[serde(skip_serializing_if = "Option::is_none")]
    undo_instead: Option<Ids<'a>>,
}

#[derive(Serialize)]
struct PathText<'a>(#[serde(serialize_with = "json::path")] &'a ProjectPath);

#[derive(Serialize)]
struct Ids<'a>(#[serde(serialize_with = "json::texts")] &'a [ChangeId]);

#[derive(Serialize)]
struct StepView<'a> {
    #[serde(flatten, serialize_with = "json::path_fields")]
    path: &'a ProjectPath,
    status: &'static str,
}

#[derive(Serialize)]
struct LeftAloneView<'a> {
    #[serde(flatten, serialize_with = "json::path_fields")]
    path: &'a ProjectPath,
    reason: String,
}

#[derive(Serialize)]
struct IndexView<'a> {
    #[serde(serialize_with = "json::paths")]
    updated: &'a [ProjectPath],
    left: Vec<LeftStagedView<'a>>,
}

#[derive(Serialize)]
struct LeftStagedView<'a> {
    reason: &'a str,
    command: &'a str,
}

#[derive(Serialize)]
struct OverlapView<'a> {
    #[serde(flatten, serialize_with = "json::path_fields")]
    path: &'a ProjectPath,
    blockers: Ids<'a>,
    reason: String,
    choices: Vec<&'static str>,
    choice: Option<&'static str>,
    conflicts: Vec<ConflictView<'a>>,
}

#[derive(Serialize)]
struct ConflictView<'a> {
    line: usize,
    before: Cow<'a, str>,
    after: Cow<'a, str>,
    now: Cow<'a, str>,
    proposal: Option<Cow<'a, str>>,
}

#[derive(Serialize)]
struct DependentView<'a> {
    #[serde(flatten, serialize_with = "json::path_fields")]
    path: &'a ProjectPath,
    name: &'a str,
    line: usize,
    #[serde(serialize_with = "json::optional_text")]
    change: Option<ChangeId>,
    restored: bool,
}

impl<'a> Report<'a> {
    /// Builds the fields that every operation has.
    pub fn new(planned: &'a Planned, result: &'a Applied, warnings: &'a [Warning]) -> Self {
        let mut files = Vec::new();
        let mut steps = Vec::new();
        for file in planned.files().filter(|file| !result.has_skipped(file.path)) {
            files.push(PathText(file.path));
            steps.push(StepView { path: file.path, status: file.status.name() });
        }

        let mut left_alone = Vec::new();
        for (path, obstacle) in &planned.plan().obstacles {
            left_alone.push(LeftAloneView { path, reason: obstacle.to_string() });
        }
        for left in &result.skipped_databases {
            left_alone.push(LeftAloneView { path: &left.path, reason: left.reason.to_string() });
        }

        let mut index = IndexView { updated: &result.index.updated, left: Vec::new() };
        for left in &result.index.left {
            index.left.push(LeftStagedView { reason: &left.reason, command: &left.command });
        }

        let mut dependents = Vec::new();
        for warning in warnings {
            if let Warning::LaterUse { dependent, .. } = warning {
                dependents.push(DependentView::of(dependent));
            }
        }

        Self {
            id: result.change,
            files,
            steps,
            left_alone,
            index,
            overlaps: Vec::new(),
            dependents,
            cascaded: None,
            unrecorded: None,
            undo_instead: None,
        }
    }

    /// Adds the fields of an undo.
    pub fn add_undo(&mut self, undo: &'a UndoDetails, warnings: &'a [Warning]) {
        let unrecorded = warnings.iter().filter_map(|warning| match warning {
            Warning::Unrecorded(path) => Some(PathText(path)),
            _ => None,
        });
        self.overlaps = undo.overlaps.iter().map(OverlapView::of).collect();
        self.cascaded = Some(Ids(&undo.cascaded));
        self.unrecorded = Some(unrecorded.collect());
    }

    /// Adds the field of a restore or a fork.
    pub fn add_undo_instead(&mut self, prompts: &'a [ChangeId]) {
        self.undo_instead = Some(Ids(prompts));
    }

    /// Empties the lists of files, for a plan that the user did not ask to have carried out.
    pub fn clear_files(&mut self) {
        self.files.clear();
        self.steps.clear();
    }
}

impl<'a> OverlapView<'a> {
    fn of(overlap: &'a Overlap) -> Self {
        Self {
            path: &overlap.path,
            blockers: Ids(&overlap.blockers),
            reason: overlap.dispute.to_string(),
            choices: overlap.choices().iter().map(Choice::name).collect(),
            choice: overlap.choice.as_ref().map(Choice::name),
            conflicts: overlap.conflicts.iter().map(ConflictView::of).collect(),
        }
    }
}

impl<'a> ConflictView<'a> {
    fn of(conflict: &'a Conflict) -> Self {
        Self {
            line: conflict.now.start + 1,
            before: String::from_utf8_lossy(&conflict.before),
            after: String::from_utf8_lossy(&conflict.after),
            now: String::from_utf8_lossy(&conflict.current),
            proposal: conflict.proposal.as_deref().map(String::from_utf8_lossy),
        }
    }
}

impl<'a> DependentView<'a> {
    fn of(dependent: &'a Dependent) -> Self {
        Self {
            path: &dependent.path,
            name: &dependent.name,
            line: dependent.line,
            change: dependent.change,
            restored: dependent.is_restored,
        }
    }
}
