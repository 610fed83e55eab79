//! Records the project now, and ends the change that is being made by hand.

use std::collections::HashSet;

use anyhow::Result;

use crate::app::caller::Caller;
use crate::app::handle::App;
use crate::app::history::{self, ChangeView, InitFiles};
use crate::daemon::summaries;
use crate::engine::query;
use crate::engine::record::{self, RecordRequest};

/// Asks for a checkpoint.
#[derive(Clone, Debug, Default)]
pub struct CheckpointRequest {
    /// What to call the change. A blank message counts as none.
    pub message: Option<String>,
    /// Whether to stop obeying ignore files that have been deleted, and record what they hid.
    pub drop_lost_rules: bool,
}

/// Makes a checkpoint, and returns the change that it ended, if there was anything new. Warns of each
/// file that has just ceased to be protected.
pub fn checkpoint(
    app: &App,
    request: CheckpointRequest,
    caller: &Caller,
) -> Result<Option<ChangeView>> {
    let engine = &app.engine;
    let unprotected_before: HashSet<_> =
        query::unprotected_paths(&engine.snapshot()?)?.into_iter().map(|file| file.path).collect();
    if request.drop_lost_rules {
        let rescan = RecordRequest { drop_lost_rules: true, ..RecordRequest::everything() };
        record::record_disk(engine, &rescan, &())?;
    }
    let message = request.message.filter(|message| !message.trim().is_empty());
    let change = record::checkpoint(engine, message)?;
    history::forget_numbers(engine, caller);
    summaries::after_recording(engine);

    let snapshot = engine.snapshot()?;
    for file in query::unprotected_paths(&snapshot)? {
        if !unprotected_before.contains(&file.path) {
            caller.warn(format_args!("{} is not protected: {}", file.path, file.reason.describe()));
        }
    }
    change.map(|change| ChangeView::read(&snapshot, 1, change, InitFiles::List)).transpose()
}
