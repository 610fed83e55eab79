//! Checks that it is safe to take things out of a history.

use anyhow::{Result, bail};

use crate::engine::project::Engine;
use crate::engine::query;
use crate::model::{Error, ErrorKind, Hint};
use crate::store::{Snapshot, Standing};

/// Fails while an operation is unfinished, since its remaining steps need their states and contents.
pub(super) fn ensure_nothing_unfinished(snapshot: &Snapshot) -> Result<()> {
    if query::latest_unfinished(snapshot)?.is_some() {
        bail!(
            Error::new(ErrorKind::Refused, "an earlier undo or restore was cut short")
                .hint(Hint::advice("settle it first, with `whydid resume`"))
        );
    }
    Ok(())
}

/// Fails while `.whydid/` is an outdated copy of the history, from which nothing would be removed.
pub(super) fn ensure_no_outdated_copy(engine: &Engine) -> Result<()> {
    if engine.location().store_dirs.standing() == Standing::Copied {
        bail!(
            Error::new(
                ErrorKind::Refused,
                "the outdated copy in .whydid would keep what is removed"
            )
            .hint(Hint::advice("run `whydid recover` first"))
        );
    }
    Ok(())
}
