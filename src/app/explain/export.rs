//! Exports the whole history, with secrets redacted, to a stream or a file.

use std::io::Write;
use std::path::{Path, PathBuf};

use anyhow::Result;
use tempfile::NamedTempFile;

use crate::app::handle::App;
use crate::reports::{self, Format};

/// Says what to do if there is already something at the path to export to.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum IfExists {
    /// Leave it alone, and export nothing.
    Keep,
    /// Put the export in its place.
    Replace,
}

/// Says how [`save_export`] ended.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum SaveOutcome {
    /// The file was written.
    Saved {
        /// The number of changes in it.
        changes: usize,
    },
    /// Nothing was written, because the path is taken.
    AlreadyExists,
}

/// Writes the export to `out` as it is read, and returns the number of changes in it.
pub fn export(app: &App, format: Format, out: &mut dyn Write) -> Result<usize> {
    reports::export(&app.explainer(), format, out)
}

/// Writes the export to a file that only its owner can read. A failure leaves neither half an
/// export nor a spoilt earlier one.
pub fn save_export(
    app: &App,
    format: Format,
    path: &Path,
    if_exists: IfExists,
) -> Result<SaveOutcome> {
    if if_exists == IfExists::Keep && path.symlink_metadata().is_ok() {
        return Ok(SaveOutcome::AlreadyExists);
    }
    let path = dunce::canonicalize(path).or_else(|_| std::path::absolute(path))?;
    let draft = NamedTempFile::new_in(path.parent().unwrap_or(&path))?;
    let changes = export(app, format, &mut draft.as_file())?;
    draft.persist(path)?;
    Ok(SaveOutcome::Saved { changes })
}

/// Returns the path that a name stands for where no shell has expanded a leading `~/`.
pub fn expand_home(app: &App, name: &str) -> PathBuf {
    match name.strip_prefix("~/") {
        Some(rest) => app.engine.user().home.join(rest),
        None => PathBuf::from(name),
    }
}
