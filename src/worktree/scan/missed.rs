//! Why a scan can come away from a path with nothing to record.

use std::io;

use anyhow::{Context, Result};

use crate::model::{Refused, SkipReason};
use crate::worktree::read::is_gone;

/// What a scan made of one path. It travels inside an `anyhow::Result`, whose error ends the scan.
pub(super) type Scanned<T> = Result<T, Missed>;

/// Why a directory gets no row, or a file no entry.
#[derive(Clone, Copy)]
pub(super) enum Missed {
    /// The path counts as not being there.
    Absent,
    /// Something is there that cannot be recorded.
    Skipped(SkipReason),
}

impl Missed {
    /// Returns what a failure to read a path says about that path.
    ///
    /// Running out of file descriptors or memory says nothing about it, and so is passed on as an error.
    pub fn from_error(error: io::Error) -> Result<Self> {
        const ENFILE: i32 = 23;
        const EMFILE: i32 = 24;

        if let Some(Refused(reason)) = error.get_ref().and_then(|error| error.downcast_ref()) {
            return Ok(Self::Skipped(*reason));
        }
        let is_out_of_descriptors =
            cfg!(unix) && matches!(error.raw_os_error(), Some(ENFILE | EMFILE));
        if is_out_of_descriptors || error.kind() == io::ErrorKind::OutOfMemory {
            return Err(error).context("cannot scan the project");
        }
        Ok(if is_gone(&error) { Self::Absent } else { Self::Skipped(SkipReason::Unreadable) })
    }
}
