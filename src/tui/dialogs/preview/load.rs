//! The background work of the preview dialog: previewing an operation, and applying it.

use anyhow::Result;

use super::content::Content;
use super::{restore, undo};
use crate::app::App;
use crate::app::rewind::{self, Applied, Consent, Operation, Outcome, Preview, Rehearsal};

/// Holds a preview, and what the dialog draws of it.
pub struct Loaded {
    pub preview: Preview,
    pub content: Content,
}

/// Says what came of an attempt to write.
pub enum Attempt {
    Applied(Box<Applied>),
    /// Nothing was written, and the user must look at this preview first.
    NeedsLook(Box<Loaded>),
}

/// Previews an operation.
pub fn preview(app: &App, operation: Operation) -> Result<Loaded> {
    with_content(app, rewind::preview(app, operation, Rehearsal::Run)?)
}

/// Carries out a preview that the user has seen and agreed to.
pub fn apply_confirmed(app: &App, preview: Preview) -> Result<Attempt> {
    apply(app, preview, Consent::Confirmed)
}

/// Carries out an operation at once, unless there is anything to tell the user about it.
pub fn apply_unless_warned(app: &App, operation: Operation) -> Result<Attempt> {
    let preview = rewind::preview(app, operation, Rehearsal::Run)?;
    if preview.is_empty() {
        return needs_look(app, preview);
    }
    apply(app, preview, Consent::UnlessWarned)
}

fn apply(app: &App, preview: Preview, consent: Consent) -> Result<Attempt> {
    match rewind::apply(app, preview, consent)? {
        Outcome::Applied(applied) => Ok(Attempt::Applied(applied)),
        Outcome::Stale(preview) | Outcome::NeedsDecision(preview, _) => needs_look(app, *preview),
    }
}

fn needs_look(app: &App, preview: Preview) -> Result<Attempt> {
    Ok(Attempt::NeedsLook(Box::new(with_content(app, preview)?)))
}

fn with_content(app: &App, preview: Preview) -> Result<Loaded> {
    let mut content = match (preview.operation(), preview.undo()) {
        (_, Some(details)) => undo::content(app, &preview, details)?,
        (Operation::Restore(request), _) => {
            let title = format!("Restore {}?", restore::object(request));
            restore::content(app, &preview, request.to, title)?
        }
        (Operation::Fork { from, name }, _) => {
            restore::content(app, &preview, *from, format!("Fork {name}?"))?
        }
        _ => {
            let mut content = Content { title: "Go ahead?".to_owned(), ..Content::default() };
            content.add_cautions(&preview);
            content.add_warnings(&preview);
            content
        }
    };
    content.add_files(app, &preview)?;
    Ok(Loaded { preview, content })
}

/// Returns what to say once an operation has been carried out.
pub fn done_message(applied: &Applied) -> String {
    match (applied.preview.operation(), applied.preview.undo().zip(applied.extent())) {
        (_, Some((details, extent))) => undo::done_message(details, extent),
        (Operation::Restore(request), _) => format!("Restored {}", restore::object(request)),
        (Operation::Fork { name, .. }, _) => format!("Now on {name}"),
        _ => "Done".to_owned(),
    }
}
