//! Clears away the side files that a deleted database left, before a database comes back there.
//!
//! SQLite would replay such a log into the new database, and corrupt it. The log may hold the only
//! copy of some rows, so it is moved out of the project, and the user is always told where to.

use std::fs;
use std::path::{Path, PathBuf};

use anyhow::{Context, Result};

use crate::engine::project::{self, Location};
use crate::model::{Error, ErrorReport, Hint};

/// Removes the side files that hold no data, and moves the others out of the project. Each new
/// place is added to `moved_logs` at once, so that it is known even if the next file fails.
pub(super) fn set_aside(
    location: &Location,
    stale: &[PathBuf],
    moved_logs: &mut Vec<PathBuf>,
) -> Result<()> {
    for file in stale {
        // SQLite's shared memory is only an index of the log.
        let is_shared_memory = file.as_os_str().as_encoded_bytes().ends_with(b"-shm");
        if is_shared_memory || file.symlink_metadata()?.len() == 0 {
            fs::remove_file(file).with_context(|| format!("cannot remove {}", file.display()))?;
        } else {
            let name = file.file_name().unwrap_or_default();
            moved_logs.push(project::set_aside_as(location, file, name)?);
        }
    }
    Ok(())
}

/// Returns the sentence that tells the user where a log went.
pub(super) fn moved_message(log: &Path) -> String {
    format!("the deleted database had left a log, which is now {}", log.display())
}

/// Adds a hint to an error for each log that was moved before it happened.
pub(super) fn add_hints(error: anyhow::Error, moved_logs: &[PathBuf]) -> anyhow::Error {
    if moved_logs.is_empty() {
        return error;
    }
    let report = ErrorReport::of(&error);
    let mut error = Error::new(report.kind, report.message);
    error.hints = report.hints;
    error.hints.extend(moved_logs.iter().map(|log| Hint::advice(moved_message(log))));
    error.into()
}
