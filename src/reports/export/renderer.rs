//! What each export format implements.

use std::io::Write;

use anyhow::Result;

use super::records::{ExportedChange, ExportedFile, Heading};

/// Writes an export piece by piece. A change's files come one at a time, since one change may hold
/// a whole tree.
pub(super) trait Renderer {
    /// Writes what comes before the first change.
    fn start(&mut self, out: &mut dyn Write, heading: &Heading) -> Result<()>;

    /// Writes what comes before a change's files.
    fn start_change(&mut self, out: &mut dyn Write, change: &ExportedChange) -> Result<()>;

    /// Writes one file. `index` counts from 0 in each change.
    fn file(&mut self, out: &mut dyn Write, index: usize, file: &ExportedFile) -> Result<()>;

    /// Writes what comes after a change's files.
    fn end_change(&mut self, _out: &mut dyn Write) -> Result<()> {
        Ok(())
    }

    /// Writes what comes after the last change.
    fn end(&mut self, _out: &mut dyn Write) -> Result<()> {
        Ok(())
    }
}
