//! What the preview dialog shows of a restore or a fork.

use anyhow::Result;

use super::content::Content;
use crate::app::App;
use crate::app::history::LineCounts;
use crate::app::rewind::{self, Preview, RestoreRequest};
use crate::model::StateId;
use crate::model::wording::counted;
use crate::tui::describe;
use crate::tui::rich::rich;
use crate::tui::theme::Role;

/// Returns the words for what a restore puts back.
pub fn object(request: &RestoreRequest) -> &'static str {
    if request.only.is_empty() { "the project" } else { "these files" }
}

/// Builds the dialog's content for going back to `state`, but for the diffs.
pub fn content(app: &App, preview: &Preview, state: StateId, title: String) -> Result<Content> {
    let mut content = Content { title, ..Content::default() };
    let change = rewind::describe_change(app, rewind::describe_state(app, state)?.change)?;
    let lead = rich(Role::Text, "Back to just after ");
    describe::add_change_link(&mut content.summary, lead, &change, LineCounts::default());
    let promise = "Later work leaves these files, and stays in the timeline.";
    content.summary.add_line(rich(Role::Dim, promise));
    let deleted = preview.deleted_count();
    if deleted > 0 {
        let warning = format!("This deletes {}.", counted(deleted, "file"));
        describe::add_warning(&mut content.summary, warning);
    }
    content.add_cautions(preview);
    if !preview.undo_instead().is_empty() {
        let prompts = counted(preview.undo_instead().len(), "prompt");
        let offer = format!(" keeps git's work, and undoes only the {prompts} since.");
        content.summary.add_line(rich(Role::Key, "u").and(Role::Text, offer));
    }
    content.add_warnings(preview);
    Ok(content)
}
