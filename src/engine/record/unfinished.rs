use anyhow::Result;

use super::transaction::Transaction;
use crate::engine::query;
use crate::model::{Journal, Operation, Step, Unfinished};
use crate::store::tables::{self, EARLIER_UNFINISHED};

/// Notes the end of a journalled operation: the unfinished ones that it settles go, and its own
/// `rest`, if it was cut short, is added.
pub fn update_unfinished(
    tx: &mut Transaction,
    journal: &Journal,
    rest: Option<Unfinished>,
) -> Result<()> {
    let mut all = query::all_unfinished(tx.snapshot())?;
    all.retain(|earlier| !takes_over(journal, earlier));
    if rest.is_none() {
        all.retain(|earlier| !makes_needless(&journal.intent.operation, earlier));
    }
    all.extend(rest);
    set_unfinished(tx, all)
}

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
    let steps = &journal.intent.steps;
    let is_among_steps = |left: &Step| {
        let found = steps.binary_search_by(|step| step.path.cmp(&left.path));
        found.is_ok_and(|index| steps[index].to == left.to)
    };
    journal.resumes.is_some() && journal.resumes == earlier.done
        || earlier.rest.steps.iter().all(is_among_steps)
}

/// Returns whether a finished operation leaves no trace of an earlier one's half-done work.
fn makes_needless(operation: &Operation, earlier: &Unfinished) -> bool {
    match operation {
        Operation::Undo { whole, .. } => earlier.done.is_some_and(|done| whole.contains(&done)),
        Operation::Restore { some_files, .. } => !some_files,
        Operation::Fork { .. } => true,
    }
}
