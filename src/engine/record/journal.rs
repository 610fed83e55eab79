//! Journals an operation that writes the project's files, and records afterwards how far it got.

use anyhow::{Context, Result};

use super::transaction::Transaction;
use super::{dir_plan, displaced, operation, unfinished};
use crate::engine::query;
use crate::model::{
    ChangeId, Edit, Entry, Error, ErrorReport, Hint, Intent, Journal, ProjectPath, Step, Unfinished,
};
use crate::platform::Dir;
use crate::store;
use crate::store::tables::JOURNAL;
use crate::worktree::{Rewrite, database, read_path};

/// The hint after a failure that left every file as it was.
const NOTHING_CHANGED: &str = "no file was changed by whydid; try again once that is put right";

/// Holds what this process knows of the steps that it has just tried.
pub struct StepProgress {
    /// Whether each step was taken.
    pub taken: Vec<bool>,
    /// The indexes of the steps that were written through SQLite.
    pub in_place: Vec<usize>,
}

impl StepProgress {
    /// Returns the error that stopped the steps, with a hint that says how the files stand.
    pub fn add_hint(&self, error: &anyhow::Error) -> anyhow::Error {
        with_advice(error, self.hint())
    }

    fn hint(&self) -> &'static str {
        if !self.taken.contains(&true) {
            NOTHING_CHANGED
        } else if self.taken.contains(&false) {
            "some files were written; see `whydid resume`"
        } else {
            "the files were written all the same; `whydid list` shows what happened"
        }
    }
}

/// Reports what was recorded of a journalled operation.
pub struct Settled {
    /// The change that holds the steps that were taken, if any ever was.
    pub change: Option<ChangeId>,
    /// The paths that a program wrote to while they were being replaced. Those writes are recorded.
    pub rescued: Vec<ProjectPath>,
}

/// Says what became of one step.
enum StepResult {
    NotTaken,
    /// The step was taken, and left this at its path.
    Taken(Option<Entry>),
}

/// Returns the rewrite that takes a journal's steps.
pub fn rewrite_for<'j>(tx: &Transaction, journal: &'j Journal) -> Result<Rewrite<'j>> {
    let Intent { operation, steps, .. } = &journal.intent;
    let dir_plan = dir_plan::dir_plan(tx.snapshot(), operation, steps)?;
    Ok(Rewrite::new(tx.engine.root(), journal.token, steps)?.with_dir_plan(dir_plan))
}

/// Commits a journal, along with all else that is pending. No file may be touched before this returns.
pub fn begin_journal(tx: &mut Transaction, journal: &Journal) -> Result<()> {
    tx.writer.set(JOURNAL, journal)?;
    tx.commit().map_err(|error| with_advice(&error, NOTHING_CHANGED))
}

/// Records what this process did of a journal's steps, clears the journal and commits.
pub fn finish_journal(
    tx: &mut Transaction,
    journal: &Journal,
    rewrite: &Rewrite,
    progress: &StepProgress,
) -> Result<Settled> {
    settle(tx, journal, rewrite, Some(progress))
}

/// Settles the journal of a process that died holding the lock, if there is one.
pub(super) fn settle_abandoned_journal(tx: &mut Transaction) -> Result<()> {
    if let Some(journal) = tx.snapshot().cell(JOURNAL)? {
        let rewrite = rewrite_for(tx, &journal)?;
        settle(tx, &journal, &rewrite, None)?;
    }
    Ok(())
}

/// Clears away an operation's temporary files and records what it did. Unless its `progress` is
/// known, the disk tells. No file of the project is written here.
fn settle(
    tx: &mut Transaction,
    journal: &Journal,
    rewrite: &Rewrite,
    progress: Option<&StepProgress>,
) -> Result<Settled> {
    let Intent { operation, steps, graft } = &journal.intent;
    let rescued = displaced::collect_displaced(tx, rewrite, steps)?;

    let now = tx.now();
    let mut current_files = query::current_files(tx.snapshot());
    let mut edits = Vec::new();
    let mut steps_left = Vec::new();
    for (index, step) in steps.iter().enumerate() {
        let result = match progress {
            Some(progress) => known_result(tx, progress, index, step),
            None => result_on_disk(tx, rewrite, index, step),
        };
        match result.with_context(|| format!("cannot check {}", step.path))? {
            StepResult::Taken(after) => {
                let before = current_files.slot(&step.path)?;
                edits.push(Edit::new(step.path.clone(), before, after.into(), now));
            }
            StepResult::NotTaken => steps_left.push(step.clone()),
        }
    }

    let mut change = journal.resumes;
    if steps_left.is_empty() {
        change = Some(operation::record_operation(tx, operation, graft.as_ref(), change, edits)?);
        unfinished::update_unfinished(tx, journal, None)?;
    } else {
        let took_any_step = !edits.is_empty();
        if took_any_step {
            change =
                Some(operation::record_operation(tx, &operation.in_part(), None, change, edits)?);
        }
        // An operation that took no step, and whose process lives to report that, leaves nothing to
        // resume or take back.
        if took_any_step || progress.is_none() {
            let rest =
                Intent { operation: operation.clone(), steps: steps_left, graft: graft.clone() };
            unfinished::update_unfinished(tx, journal, Some(Unfinished { done: change, rest }))?;
        }
    }
    tx.writer.clear(JOURNAL);
    tx.commit()?;
    Ok(Settled { change, rescued })
}

/// Returns what became of a step that this process tried.
fn known_result(
    tx: &Transaction,
    progress: &StepProgress,
    index: usize,
    step: &Step,
) -> Result<StepResult> {
    if !progress.taken[index] {
        return Ok(StepResult::NotTaken);
    }
    if progress.in_place.contains(&index) {
        return Ok(StepResult::Taken(store_written_database(tx, step)?.or(step.to)));
    }
    Ok(StepResult::Taken(step.to))
}

/// Returns what became of a step of a process that died.
fn result_on_disk(
    tx: &Transaction,
    rewrite: &Rewrite,
    index: usize,
    step: &Step,
) -> Result<StepResult> {
    if let Some(database) = store_written_database(tx, step)? {
        return Ok(StepResult::Taken(Some(database)));
    }
    Ok(if rewrite.is_taken(index)? { StepResult::Taken(step.to) } else { StepResult::NotTaken })
}

/// Stores the database at a step's path and returns its entry, if it has the rows that the step was
/// to leave there.
///
/// SQLite keeps its own counters in a database that it writes, so the bytes may differ from the step's.
fn store_written_database(tx: &Transaction, step: &Step) -> Result<Option<Entry>> {
    let Some(target) = step.to else { return Ok(None) };
    let Ok(Some((entry, bytes))) = read_path(&Dir::open(tx.engine.root())?, &step.path) else {
        return Ok(None);
    };
    let is_written = database::is_database(&bytes)
        && Some(entry) != step.from
        && store::read_blob(tx.snapshot(), target.hash)
            .is_ok_and(|wanted| database::has_same_rows(&bytes, &wanted));
    if !is_written {
        return Ok(None);
    }
    store::put_blob(&tx.writer, &bytes, Some(target.hash))?;
    Ok(Some(entry))
}

/// Returns an error that says all that `error` does, and has one more hint.
fn with_advice(error: &anyhow::Error, advice: &str) -> anyhow::Error {
    let report = ErrorReport::of(error);
    let mut advised = Error::new(report.kind, report.message);
    advised.hints = report.hints;
    advised.hint(Hint::advice(advice)).into()
}
