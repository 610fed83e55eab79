//! Keeps the list of operations that were cut short, and that can be resumed or taken back.

use anyhow::Result;

use super::transaction::Transaction;
use crate::engine::query;
use crate::model::{Journal, Operation, Step, Unfinished};
use crate::store::tables::{self, EARLIER_UNFINISHED};

/// Notes the end of a journalled operation: the unfinished ones that it settles go, and its own
/// `rest`, if it was cut short, is added.
pub(super) fn update_unfinished(
    tx: &mut Transaction,
    journal: &Journal,
    rest: Option<Unfinished>,
) -> Result<()> {
    let mut all = query::all_unfinished(tx.snapshot())?;
    all.retain(|earlier| !takes_over(journal, earlier));
    if rest.is_none() {
        all.retain(|earlier| !supersedes(&journal.intent.operation, earlier));
    }
    all.extend(rest);
    set_unfinished(tx, all)
}

/// Replaces the list of unfinished operations with `all`, oldest first.
pub fn set_unfinished(tx: &mut Transaction, mut all: Vec<Unfinished>) -> Result<()> {
    if all == query::all_unfinished(tx.snapshot())? {
        return Ok(());
    }
    match all.pop() {
        Some(latest) => tx.writer.set(tables::UNFINISHED, &latest)?,
        None => tx.writer.clear(tables::UNFINISHED),
    }
    tx.writer.set(EARLIER_UNFINISHED, &all)
}

/// Returns whether an operation resumes an earlier one, or takes all the steps that it had left.
fn takes_over(journal: &Journal, earlier: &Unfinished) -> bool {
    if journal.resumes.is_some() && journal.resumes == earlier.done {
        return true;
    }
    earlier.rest.steps.iter().all(|step| includes_step(&journal.intent.steps, step))
}

/// Returns whether `steps`, which are sorted by path, leave the same at a path as `wanted` does.
fn includes_step(steps: &[Step], wanted: &Step) -> bool {
    let found = steps.binary_search_by(|step| step.path.cmp(&wanted.path));
    found.is_ok_and(|index| steps[index].to == wanted.to)
}

/// Returns whether a finished operation leaves no trace of an earlier one's half-done work.
fn supersedes(operation: &Operation, earlier: &Unfinished) -> bool {
    match operation {
        Operation::Undo { whole, .. } => earlier.done.is_some_and(|done| whole.contains(&done)),
        Operation::Restore { some_files, .. } => !some_files,
        Operation::Fork { .. } => true,
    }
}
