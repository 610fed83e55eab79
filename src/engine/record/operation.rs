//! Records the files that an undo, restore or fork has written, as a state and a change.

use anyhow::Result;

use super::transaction::Transaction;
use super::{agent_notices, changes, dir_rows};
use crate::engine::query;
use crate::model::{Cause, Change, ChangeId, Edit, Graft, Label, Operation};
use crate::store::tables;

/// Adds an operation's edits as a state, and returns the change that holds them. That is a new one,
/// unless the operation `resumes` one that was cut short.
pub(super) fn record_operation(
    tx: &mut Transaction,
    operation: &Operation,
    graft: Option<&Graft>,
    resumes: Option<ChangeId>,
    mut edits: Vec<Edit>,
) -> Result<ChangeId> {
    let cause = Cause::Operation(operation.clone());
    let resumed = resumes.map(|id| query::get_change(tx.snapshot(), id)).transpose()?;
    let mut change = match &resumed {
        Some(resumed) => Change { cause, ..resumed.clone() },
        None => changes::new_change(tx, cause),
    };
    for edit in &mut edits {
        edit.label = Some(Label { change: change.id, inferred: false });
    }
    dir_rows::apply_edits(tx, &edits)?;

    let mut state = tx.next_state(edits);
    if let Some(graft) = graft {
        switch_branch(tx, &graft.branch)?;
        state.parent = Some(graft.parent);
        state.branch = graft.branch.clone();
    }
    tx.add_state(&state)?;
    change.states.push(state.id);
    change.time = state.time;
    changes::put_change(tx, resumed.as_ref(), &change)?;

    if resumed.is_none() {
        for id in change.cause.undone() {
            let mut undone = query::get_change(tx.snapshot(), id)?;
            undone.undos.push(change.id);
            tx.writer.put(tables::CHANGES, &undone.id, &undone)?;
        }
    }
    agent_notices::queue_notices(tx, &change)?;
    tx.head.burst = None;
    tx.head.checkpointed = state.id;
    Ok(change.id)
}

/// Makes `branch` the current one, and stores the tip of the branch that is left.
fn switch_branch(tx: &mut Transaction, branch: &String) -> Result<()> {
    if *branch != tx.head.branch {
        tx.writer.put(tables::BRANCHES, &tx.head.branch, &tx.head.state)?;
        tx.writer.remove(tables::BRANCHES, branch);
        tx.head.branch.clone_from(branch);
    }
    Ok(())
}
