//! Writes a commit message or a pull-request description.

use anyhow::Result;

use crate::ai::GeneratedText;
use crate::app::handle::App;
use crate::reports::{self, Style, Work, WrittenBy};

/// Says what to write up, and how.
#[derive(Clone, Debug)]
pub struct WriteUpRequest {
    /// The changes to describe.
    pub work: Work,
    /// The form of the text.
    pub style: Style,
    /// Whether a model is asked.
    pub written_by: WrittenBy,
}

/// Returns a write-up with secrets redacted, or `None` if none of the work still stands.
pub fn write_up(app: &App, request: &WriteUpRequest) -> Result<Option<GeneratedText>> {
    reports::write_up(&app.explainer(), &request.work, request.style, request.written_by)
}
