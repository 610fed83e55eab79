use std::collections::BTreeMap;
use std::time::Duration;

use anyhow::Result;

use super::apply;
use super::plan::{self, Plan};
use crate::engine::project::Engine;
use crate::engine::{query, record};
use crate::model::{Edit, Operation, Slot};
use crate::store::tables::{self, LOST_AT};
use crate::store::{Order, Snapshot};

/// While files are being deleted, the watcher saves states closer together than this.
const ONE_SWEEP: Duration = Duration::from_millis(1500);

/// Carries out `plan_recovery`.
pub fn recover_files(engine: &Engine, shown: &Plan) -> Result<super::applied::Applied> {
    let applied = apply::apply(engine, shown, plan_recovery)?;
    let mut tx = record::begin(engine)?;
    tx.writer.clear(LOST_AT);
    tx.commit()?;
    Ok(applied)
}

/// Brings back the files that went with `.whydid/` or since, and touches none that is there.
/// If that never went, these are the files of the latest sweep of deletions.
pub fn plan_recovery(snapshot: &Snapshot) -> Result<Plan> {
    let head = query::get_head(snapshot)?;
    let lost = snapshot.cell(LOST_AT)?.unwrap_or(head.time);
    let is_deletion = |edit: &Edit| edit.before.entry().is_some() && edit.after == Slot::Absent;
    let (mut base, mut since) = (head.state, lost);
    for row in snapshot.rows(tables::STATES, .., Order::Descending)? {
        let (id, state) = row?;
        base = id;
        // `.whydid/` need not have been the first thing to go.
        let is_same_sweep = since.since(state.time) < ONE_SWEEP
            && state.edits.iter().any(is_deletion)
            && id != head.checkpointed;
        if state.time < lost && !is_same_sweep {
            break;
        }
        since = since.min(state.time);
    }
    let mut fates = BTreeMap::new();
    for state in query::states_between(snapshot, base, head.state)? {
        for edit in state?.edits {
            let was_there = edit.before.entry().is_some() || edit.time <= lost;
            let last = edit.before.entry().filter(|_| is_deletion(&edit));
            fates.entry(edit.path).or_insert((was_there, None)).1 = last;
        }
    }
    let wanted = fates.into_iter().filter(|(_, (was_there, last))| *was_there && last.is_some());
    let operation = Operation::Restore { to: base, some_files: true };
    plan::build_plan(snapshot, operation, wanted.map(|(path, (_, last))| (path, last)).collect())
}
