use anyhow::{Context, Result};

use super::transaction::Transaction;
use super::{agent_notices, displaced, folder_facts, folder_rows, label, unfinished};
use crate::engine::query;
use crate::engine::rewind::Applied;
use crate::model::{
    Cause, Change, ChangeId, Edit, Entry, Intent, Journal, Label, Operation, Step, Time, Unfinished,
};
use crate::platform::Dir;
use crate::store::{self, tables};
use crate::worktree::{Rewrite, database, read_path};

pub const NOTHING_CHANGED: &str = "no file was changed by whydid; try again once that is put right";

/// What this process knows of the steps that it has just tried.
pub struct Progress {
    pub taken: Vec<bool>,
    /// The steps that were written through SQLite.
    pub in_place: Vec<usize>,
}

impl Progress {
    /// Returns what to do after a failure that left the steps so.
    pub fn hint(&self) -> &'static str {
        if !self.taken.contains(&true) {
            NOTHING_CHANGED
        } else if self.taken.contains(&false) {
            "some files were written; see `whydid resume`"
        } else {
            "the files were written all the same; `whydid list` shows what happened"
        }
    }
}

pub fn rewrite_for<'j>(tx: &Transaction, journal: &'j Journal) -> Result<Rewrite<'j>> {
    let Intent { operation, steps, .. } = &journal.intent;
    let folders = folder_facts::folder_plan(tx.snapshot(), operation, steps)?;
    Ok(Rewrite::new(tx.engine.root(), journal.token, steps)?.with_folders(folders))
}

/// Returns what a step has left on disk, or `None` if it was not taken.
fn result_of(
    tx: &Transaction,
    rewrite: &Rewrite,
    index: usize,
    step: &Step,
    progress: Option<&Progress>,
) -> Result<Option<Option<Entry>>> {
    let Some(progress) = progress else {
        if let Some(database) = written_database(tx, step)? {
            return Ok(Some(Some(database)));
        }
        return Ok(rewrite.is_taken(index)?.then_some(step.to));
    };
    if !progress.taken[index] {
        return Ok(None);
    }
    if progress.in_place.contains(&index) {
        return Ok(Some(written_database(tx, step)?.or(step.to)));
    }
    Ok(Some(step.to))
}

/// Tidies up after a journalled operation and records what it did. Unless its `progress` is
/// known, the disk says. No file of the project is written here.
pub fn settle_journal(
    tx: &mut Transaction,
    journal: &Journal,
    rewrite: &Rewrite,
    progress: Option<&Progress>,
) -> Result<Applied> {
    let Intent { operation, steps, graft } = &journal.intent;
    let rescued = displaced::tidy(tx, rewrite, steps)?;

    let (mut edits, mut rest, now) = (Vec::new(), Vec::new(), Time::now());
    let mut present = query::current_files(tx.snapshot());
    for (index, step) in steps.iter().enumerate() {
        let result = result_of(tx, rewrite, index, step, progress);
        match result.with_context(|| format!("cannot check {}", step.path))? {
            Some(after) => {
                let before = present.slot(&step.path)?;
                edits.push(Edit::new(step.path.clone(), before, after.into(), now));
            }
            None => rest.push(step.clone()),
        }
    }
    // Its own process is there to say that it failed, and there is nothing to take back.
    let is_void = progress.is_some() && edits.is_empty() && !rest.is_empty();
    let change = match rest.is_empty() {
        true => Some(record_operation(tx, journal, edits)?),
        false if edits.is_empty() => journal.resumes,
        false => {
            let intent = Intent { operation: operation.in_part(), steps: Vec::new(), graft: None };
            Some(record_operation(tx, &Journal { intent, ..*journal }, edits)?)
        }
    };
    if rest.is_empty() {
        unfinished::update_unfinished(tx, journal, None)?;
    } else if !is_void {
        let rest = Intent { operation: operation.clone(), steps: rest, graft: graft.clone() };
        unfinished::update_unfinished(tx, journal, Some(Unfinished { done: change, rest }))?;
    }
    tx.writer.clear(tables::JOURNAL);
    tx.commit()?;
    Ok(Applied { change, rescued, ..Applied::default() })
}

fn record_operation(
    tx: &mut Transaction,
    journal: &Journal,
    mut edits: Vec<Edit>,
) -> Result<ChangeId> {
    let Intent { operation, graft, .. } = &journal.intent;
    let cause = Cause::Operation(operation.clone());
    let old = journal.resumes.map(|id| query::get_change(tx.snapshot(), id)).transpose()?;
    let mut change = match old.clone() {
        Some(old) => Change { cause, ..old },
        None => label::new_change(tx, cause),
    };
    edits
        .iter_mut()
        .for_each(|edit| edit.label = Some(Label { change: change.id, inferred: false }));
    folder_rows::note_written(tx, &edits)?;
    let mut state = tx.next_state(edits);
    if let Some(graft) = graft {
        if graft.line != tx.head.line {
            let (left, tip) =
                (std::mem::replace(&mut tx.head.line, graft.line.clone()), tx.head.state);
            tx.writer.put(tables::LINES, &left, &tip)?;
            tx.writer.remove(tables::LINES, &graft.line);
        }
        (state.parent, state.line) = (Some(graft.parent), graft.line.clone());
    }
    tx.add_state(&state)?;
    change.states.push(state.id);
    change.time = state.time;
    label::put_change(tx, old.as_ref(), &change)?;
    if let (Operation::Undo { whole, partly }, None) = (operation, old) {
        for id in whole.iter().chain(partly) {
            let mut target = query::get_change(tx.snapshot(), *id)?;
            target.undos.push(change.id);
            tx.writer.put(tables::CHANGES, &target.id, &target)?;
        }
    }
    agent_notices::queue_notices(tx, &change)?;
    (tx.head.burst, tx.head.checkpointed) = (None, state.id);
    Ok(change.id)
}

/// Returns what is on disk, stored, if it has the rows that a step was to leave there. SQLite
/// keeps its own counters in a database that it writes, so the bytes may differ from the step's.
pub fn written_database(tx: &Transaction, step: &Step) -> Result<Option<Entry>> {
    let Some(to) = step.to else { return Ok(None) };
    let found = read_path(&Dir::open(tx.engine.root())?, &step.path).ok().flatten();
    let Some((entry, bytes)) = found.filter(|(_, bytes)| database::is_database(bytes)) else {
        return Ok(None);
    };
    let is_written = Some(entry) != step.from
        && store::read_blob(tx.snapshot(), to.hash)
            .is_ok_and(|wanted| database::has_same_rows(&bytes, &wanted));
    if !is_written {
        return Ok(None);
    }
    store::put_blob(&tx.writer, &bytes, Some(to.hash))?;
    Ok(Some(entry))
}
