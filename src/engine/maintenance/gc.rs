//! Gives back the space that the history does not need, when asked and when it is short of room.

use std::time::Duration;

use anyhow::Result;

use super::{preconditions, prune, shrink, thin, traces};
use crate::engine::project::Engine;
use crate::engine::{query, record};
use crate::model::Time;
use crate::store;

/// The age from which states may be thinned out.
const MIN_AGE_TO_THIN: Duration = Duration::from_secs(3600);

/// After thinning, a pack is rewritten only if more than this percentage of it is waste.
const TOLERATED_WASTE: u64 = 10;

/// Holds what one `gc` did.
#[derive(Clone, Debug, Default, PartialEq)]
pub struct GcReport {
    pub pruned_changes: usize,
    /// How many turns were dropped, including those that changed nothing.
    pub pruned_turns: usize,
    pub thinned_states: usize,
    pub bytes_before: u64,
    pub bytes_after: u64,
    /// Whether it stopped, harmlessly, at a file that there was no room to rewrite.
    pub lacked_room: bool,
}

/// Gives back all the space that the history does not need. It thins old changes only if it is
/// still short of room after that.
///
/// With `prune_before`, it first drops the changes and turns from before that time, and leaves their
/// text in none of the store's files.
pub fn gc(engine: &Engine, prune_before: Option<Time>) -> Result<GcReport> {
    let mut report = GcReport { bytes_before: engine.store.disk_usage(), ..GcReport::default() };
    if let Some(time) = prune_before {
        preconditions::ensure_no_outdated_copy(engine)?;
        // On a full disk this fails, and pruning is the way out.
        let _ = traces::empty_spool(engine);
        let pruned = prune::prune(&mut record::begin(engine)?, time)?;
        report.pruned_changes = pruned.changes;
        report.pruned_turns = pruned.turns;
    }
    report.lacked_room = !shrink::shrink(engine, 0)?;
    // This runs even if nothing was dropped, since an earlier run may have been cut short just here.
    if let Some(time) = prune_before {
        traces::edit_logs(engine, |log| traces::drop_lines_before(log, time))?;
        report.lacked_room |= !traces::rewrite_database(engine)?;
    }
    if query::needs_room(engine) {
        report.thinned_states = make_room(engine)?;
    }
    store::expire_spares(&engine.location().store_dirs);
    report.bytes_after = engine.store.disk_usage();
    Ok(report)
}

/// Thins out old states, and returns how many. whydid does this unasked when it is short of room.
pub fn make_room(engine: &Engine) -> Result<usize> {
    thin_before(engine, engine.now() - MIN_AGE_TO_THIN)
}

/// Leaves each change made before `time` only the states that it needs, and returns how many went.
pub fn thin_before(engine: &Engine, time: Time) -> Result<usize> {
    let thinned = thin::thin_states(&mut record::begin(engine)?, time)?;
    shrink::shrink(engine, TOLERATED_WASTE)?;
    Ok(thinned)
}
