//! Lists the changes that touched a file, across its renames.

use anyhow::Result;
use serde::{Serialize, Serializer};

use super::change_view::{ChangeInfo, FileView};
use crate::app::handle::App;
use crate::app::json;
use crate::engine::query::{self, FileEvent};
use crate::model::{ChangeId, ProjectPath};

/// Says what one change did to a file, and what has become of that.
#[derive(Clone, Debug, Serialize)]
pub struct FileEffect {
    /// The file, under the name that it had after the change.
    #[serde(skip)]
    pub file: FileView,
    #[serde(serialize_with = "optional_path")]
    pub renamed_from: Option<ProjectPath>,
    /// How many lines it added, not counting those in which only whitespace changed.
    pub added: usize,
    /// How many lines it removed, counted likewise.
    pub removed: usize,
    /// How many of the present lines it wrote.
    pub lines_left: usize,
    /// The later changes, oldest first and not undone, that rewrote its lines or wrote among them.
    #[serde(serialize_with = "json::texts")]
    pub built_on_by: Vec<ChangeId>,
}

impl FileEffect {
    pub(super) fn of(event: &FileEvent) -> Self {
        Self {
            file: FileView {
                path: event.path.clone(),
                status: event.status,
                inferred: event.inferred,
            },
            renamed_from: event.renamed_from.clone(),
            added: event.added,
            removed: event.removed,
            lines_left: event.lines_left,
            built_on_by: event.built_on_by.clone(),
        }
    }
}

/// Returns each change that touched a file, newest first, with what it did to it. A change stands
/// twice if another edited the file in the middle of it. Nothing is recorded first.
pub fn file_history(app: &App, path: &ProjectPath) -> Result<Vec<(ChangeInfo, FileEffect)>> {
    let snapshot = app.engine.snapshot()?;
    let mut history = Vec::new();
    for event in query::file_history(&snapshot, path)?.events {
        let effect = FileEffect::of(&event);
        history.push((ChangeInfo::read(&snapshot, event.change)?, effect));
    }
    Ok(history)
}

fn optional_path<S: Serializer>(
    path: &Option<ProjectPath>,
    serializer: S,
) -> Result<S::Ok, S::Error> {
    match path {
        Some(path) => json::path(path, serializer),
        None => serializer.serialize_none(),
    }
}
