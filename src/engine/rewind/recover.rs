//! Brings back the files that were deleted along with `.whydid/`, or in one sweep.

use std::collections::BTreeMap;
use std::time::Duration;

use anyhow::Result;

use super::applied::Applied;
use super::plan::{self, Plan, WantedFiles};
use super::{apply, stale_logs};
use crate::engine::project::Engine;
use crate::engine::{query, record};
use crate::model::{Edit, Entry, Head, Operation, ProjectPath, Slot, StateId, Time};
use crate::store::Snapshot;

/// While one command is deleting files, the watcher saves states closer together than this.
const MAX_PAUSE_IN_SWEEP: Duration = Duration::from_millis(1500);

/// Describes what has become of one file since the state that a recovery goes back to.
struct Fate {
    /// Whether the file was there by the time of the loss, and is not newer work.
    existed_before_loss: bool,
    /// The file's last version, if its last edit deleted it.
    deleted_version: Option<Entry>,
}

/// Carries out the plan of [`plan_recovery`].
pub fn recover_files(engine: &Engine, shown: &Plan) -> Result<Applied> {
    let applied = apply::apply(engine, shown, plan_recovery)?;
    record::clear_lost_at(engine)
        .map_err(|error| stale_logs::add_hints(error, &applied.moved_logs))?;
    Ok(applied)
}

/// Plans to bring back the files that were deleted with `.whydid/` or since. If that was never
/// deleted, they are the files of the latest sweep of deletions. No file that exists is touched.
pub fn plan_recovery(snapshot: &Snapshot) -> Result<Plan> {
    let head = query::get_head(snapshot)?;
    let lost_at = record::lost_at(snapshot)?.unwrap_or(head.time);
    let base = state_before_loss(snapshot, &head, lost_at)?;

    let mut fates: BTreeMap<ProjectPath, Fate> = BTreeMap::new();
    for state in query::states_between(snapshot, base, head.state)? {
        for edit in state?.edits {
            let existed_before_loss = edit.before.entry().is_some() || edit.time <= lost_at;
            let deleted_version = deleted_version(&edit);
            let first_seen = Fate { existed_before_loss, deleted_version };
            fates.entry(edit.path).or_insert(first_seen).deleted_version = deleted_version;
        }
    }
    let mut wanted = WantedFiles::new();
    for (path, fate) in fates {
        if fate.existed_before_loss && fate.deleted_version.is_some() {
            wanted.insert(path, fate.deleted_version);
        }
    }
    plan::build_plan(snapshot, Operation::Restore { to: base, some_files: true }, &wanted)
}

/// Returns the last state from before the deletions began. They may have begun before `lost_at`,
/// since `.whydid/` need not have been the first thing to go.
fn state_before_loss(snapshot: &Snapshot, head: &Head, lost_at: Time) -> Result<StateId> {
    let mut base = head.state;
    let mut sweep_start = lost_at;
    for state in query::states_newest_first(snapshot)? {
        let state = state?;
        base = state.id;
        let is_part_of_sweep = sweep_start.since(state.time) < MAX_PAUSE_IN_SWEEP
            && state.edits.iter().any(|edit| deleted_version(edit).is_some())
            && state.id != head.checkpointed;
        if state.time < lost_at && !is_part_of_sweep {
            break;
        }
        sweep_start = sweep_start.min(state.time);
    }
    Ok(base)
}

/// Returns the version that an edit deleted, if it is a deletion.
fn deleted_version(edit: &Edit) -> Option<Entry> {
    match (edit.before, edit.after) {
        (Slot::Present(entry), Slot::Absent) => Some(entry),
        _ => None,
    }
}
