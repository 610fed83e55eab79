//! Carries out a plan: journalled, after recording the present, wholly or not at all.

use std::borrow::Cow;
use std::path::PathBuf;
use std::time::Duration;

use anyhow::{Context, Result, bail, ensure};

use super::applied::{Applied, SkippedDatabase};
use super::databases::{self, Databases};
use super::plan::{self, Plan, PlanChanged};
use super::{staged, stale_logs, stranded};
use crate::engine::project::Engine;
use crate::engine::record::{self, StepProgress, Transaction};
use crate::model::{ChangeId, Error, ErrorKind, Hint, Journal, ProjectPath, Step};
use crate::platform::{Dir, OpenFiles};
use crate::store::{self, Snapshot, Writer};
use crate::worktree::database::WriteBlocker;
use crate::worktree::{RewriteOutcome, check_writable, read_path};

/// A catch-up that is at most this old is not repeated. The plan's own files are always scanned again.
const MAX_CATCH_UP_AGE: Duration = Duration::from_millis(300);

/// Carries out the plan that was `shown` to the user. If anything was recorded since, `replan` makes
/// it again under the lock, and a different result fails with [`PlanChanged`].
pub fn apply(
    engine: &Engine,
    shown: &Plan,
    replan: impl FnOnce(&Snapshot) -> Result<Plan>,
) -> Result<Applied> {
    apply_resuming(engine, None, shown, replan)
}

/// Does what [`apply`] does. If it `resumes` the change of an unfinished operation, it adds to that
/// change, and makes no new one.
pub(super) fn apply_resuming(
    engine: &Engine,
    resumes: Option<ChangeId>,
    shown: &Plan,
    replan: impl FnOnce(&Snapshot) -> Result<Plan>,
) -> Result<Applied> {
    let mut moved_logs = Vec::new();
    let result = write_files(engine, resumes, shown, replan, &mut moved_logs)
        .and_then(|applied| update_git_index(engine, applied));
    match result {
        Ok(applied) => Ok(Applied { moved_logs, ..applied }),
        Err(error) => Err(stale_logs::add_hints(error, &moved_logs)),
    }
}

/// Writes a plan's files and records the result, under the lock. This is the only function that
/// carries out a plan, and the order of its steps is what makes it safe to kill at any point.
///
/// It adds the new place of each stale log to `moved_logs`, whether or not it then fails.
fn write_files(
    engine: &Engine,
    resumes: Option<ChangeId>,
    shown: &Plan,
    replan: impl FnOnce(&Snapshot) -> Result<Plan>,
    moved_logs: &mut Vec<PathBuf>,
) -> Result<Applied> {
    // 1. Take the lock and record the present, so that nothing unrecorded is overwritten.
    let mut tx = lock_and_record_present(engine, shown)?;

    // 2. Lock each database against other programs, and record what it holds under that lock.
    let open_files = OpenFiles::default();
    let databases = databases::open_databases(&tx, shown, &open_files)?;
    let database_paths = databases.paths();
    let Databases { mut in_place, mut skipped, stale_files, locked } = databases;
    databases::record_locked(&mut tx, &locked)?;
    let pending_writes = databases::lock_and_record(&mut tx, &mut in_place, &mut skipped)?;

    // 3. Plan again, and leave out the databases that cannot be written.
    let mut plan = plan_again(tx.snapshot(), shown, replan, &database_paths)?;
    for (path, _) in &skipped {
        plan.to_mut().leave_out(path);
    }
    if plan.is_empty() {
        return nothing_to_write(&skipped);
    }

    // 4. Commit the journal, with both sides of every step. No file has been touched up to here.
    let journal = Journal { token: getrandom::u32()?, intent: plan.intent.clone(), resumes };
    store_both_sides(&tx, &plan)?;
    let rewrite = record::rewrite_for(&tx, &journal)?;
    let stranded = stranded::find_stranded(engine.root(), plan.steps(), &open_files);
    let sqlite_writes = databases::by_step(pending_writes, plan.steps());
    let sqlite_steps = sqlite_writes.iter().map(|(index, _)| *index).collect();
    record::begin_journal(&mut tx, &journal)?;

    // 5. Move stale logs out of the way. Then write and sync each file under a temporary name, swap
    //    the files in, check the displaced ones, and write the open databases through SQLite.
    let writer: &Writer = &tx.writer;
    let RewriteOutcome { result, taken, concurrent_writes } =
        match stale_logs::set_aside(engine.location(), &stale_files, moved_logs) {
            Ok(()) => rewrite.run(&|hash| plan.content(writer.snapshot(), hash), sqlite_writes),
            Err(error) => {
                drop(sqlite_writes);
                no_step_taken(&plan, error)
            }
        };
    let progress = StepProgress { taken, in_place: sqlite_steps };

    // 6. Give the databases back to other programs.
    drop(locked);
    databases::close(in_place, plan.steps(), &progress);

    // 7. Record the result and end the journal. A failed write is reported only after that.
    for (index, entry, bytes) in concurrent_writes {
        let step = &plan.steps()[index];
        record::record_version(&mut tx, &step.path, step.from, entry, &bytes)?;
    }
    let settled = record::finish_journal(&mut tx, &journal, &rewrite, &progress);
    if let Err(error) = result {
        return Err(explain_failed_write(error, &progress, moved_logs));
    }
    let settled =
        settled.context("the files were written; the next whydid command will record that")?;

    let skipped_databases = skipped
        .iter()
        .map(|(path, reason)| {
            SkippedDatabase::new(engine.root(), &shown.intent.operation, path, *reason)
        })
        .collect();
    let change = settled.change;
    Ok(Applied {
        change,
        rescued: settled.rescued,
        skipped_databases,
        stranded,
        ..Applied::default()
    })
}

/// Catches up unless that has just been done, takes the lock, and records the plan's own files as
/// they are on disk.
fn lock_and_record_present<'a>(engine: &'a Engine, plan: &Plan) -> Result<Transaction<'a>> {
    if engine.time_since_catch_up().is_none_or(|age| age > MAX_CATCH_UP_AGE) {
        record::catch_up(engine)?;
    }
    let mut tx = record::begin(engine)?;
    let scope = plan.steps().iter().map(|step| &step.path).collect();
    if record::record_scope(&mut tx, &scope)?.is_some() {
        tx.commit()?;
    }
    Ok(tx)
}

/// Returns the plan for the history as it now is, which must do what the `shown` one said.
fn plan_again<'a>(
    snapshot: &Snapshot,
    shown: &'a Plan,
    replan: impl FnOnce(&Snapshot) -> Result<Plan>,
    databases: &[ProjectPath],
) -> Result<Cow<'a, Plan>> {
    if snapshot.revision()? == shown.revision {
        return Ok(Cow::Borrowed(shown));
    }
    let plan = replan(snapshot)?;
    // A server may never stop writing its database, so that may differ from the preview. Where its
    // new rows matter, the new plan has an overlap, and so other steps.
    ensure!(plan.is_like(shown, |path| databases.contains(path)), PlanChanged);
    Ok(Cow::Owned(plan))
}

/// Returns the result of an empty plan. That is an error if a skipped database made it empty.
fn nothing_to_write(skipped: &[(ProjectPath, WriteBlocker)]) -> Result<Applied> {
    let Some((path, reason)) = skipped.first() else { return Ok(Applied::default()) };
    let kind = match reason {
        WriteBlocker::Locked | WriteBlocker::InUse => ErrorKind::Busy,
        WriteBlocker::Unopenable => ErrorKind::Refused,
    };
    bail!(
        Error::new(kind, format!("cannot write {path}: {reason}, so nothing was written"))
            .hint(Hint::advice(format!("{}, then try again", reason.remedy())))
    )
}

/// Makes sure that the store holds both sides of every step, intact, so that the step can be taken
/// and taken back.
fn store_both_sides(tx: &Transaction, plan: &Plan) -> Result<()> {
    let root = Dir::open(tx.engine.root())?;
    for Step { path, from, to } in plan.steps() {
        check_writable(path)?;
        if from.is_some_and(|from| !store::is_blob_intact(&tx.writer, from.hash)) {
            let (_, bytes) = read_path(&root, path)?.ok_or(PlanChanged)?;
            store::put_blob(&tx.writer, &bytes, None)?;
        }
        let Some(to) = to else { continue };
        if let Some(merged) = plan.merged.get(&to.hash) {
            store::put_blob(&tx.writer, merged, from.map(|from| from.hash))?;
        } else if !store::is_blob_intact(&tx.writer, to.hash) {
            // Reading the blob gives the error that says what is wrong with it.
            store::read_blob(tx.snapshot(), to.hash)
                .with_context(|| plan::cannot_bring_back(path))?;
        }
    }
    Ok(())
}

/// Returns the outcome of a write that failed before its first step.
fn no_step_taken(plan: &Plan, error: anyhow::Error) -> RewriteOutcome {
    RewriteOutcome {
        result: Err(error),
        taken: vec![false; plan.steps().len()],
        concurrent_writes: Vec::new(),
    }
}

/// Adds a hint to the error of a failed write that says how it left the files.
fn explain_failed_write(
    error: anyhow::Error,
    progress: &StepProgress,
    moved_logs: &[PathBuf],
) -> anyhow::Error {
    if moved_logs.is_empty() || progress.taken.contains(&true) {
        return progress.add_hint(&error);
    }
    Error::new(ErrorKind::Failed, "nothing was written, but a log was moved out of the project")
        .caused_by(error)
        .into()
}

/// Brings git's index in line with the files that were written. It runs outside the lock.
fn update_git_index(engine: &Engine, mut applied: Applied) -> Result<Applied> {
    if let Some(change) = applied.change {
        applied.index = staged::update_index(engine, change).map_err(|error| {
            Error::new(ErrorKind::Failed, "the files were written, but git's index was not checked")
                .hint(Hint::advice("look at `git diff --cached` before you commit"))
                .caused_by(error)
        })?;
    }
    Ok(applied)
}
