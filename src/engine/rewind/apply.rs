//! Carrying out a plan: journalled, after recording the present, wholly or not at all.

use std::borrow::Cow;
use std::sync::PoisonError;
use std::time::Duration;

use anyhow::{Context, Result, anyhow, bail, ensure};

use super::applied::{self, Applied};
use super::databases::{self, Databases};
use super::plan::Plan;
use super::staged;
use crate::engine::project::Engine;
use crate::engine::record::{self, NOTHING_CHANGED, Progress, Transaction};
use crate::model::{ChangeId, Journal, Step};
use crate::platform::{Dir, OpenFiles};
use crate::store::{self, Snapshot, Writer, tables};
use crate::worktree::database::Hindrance;
use crate::worktree::{InPlace, Outcome, check_writable, read_path};

/// A catch-up this recent is not repeated. The plan's own files are always looked at again.
const FRESH: Duration = Duration::from_millis(300);

#[derive(Debug, thiserror::Error)]
#[error("the project changed after the preview, so nothing was written")]
pub struct PlanChanged;

/// Carries out the plan that was `shown`. If anything was recorded since, `replan` makes it
/// again under the lock, and a different result fails with [`PlanChanged`].
pub fn apply(
    engine: &Engine,
    shown: &Plan,
    replan: impl FnOnce(&Snapshot) -> Result<Plan>,
) -> Result<Applied> {
    apply_as(engine, None, shown, replan)
}

/// As `apply`, adding to the change of an unfinished operation if it `resumes` one.
pub fn apply_as(
    engine: &Engine,
    resumes: Option<ChangeId>,
    shown: &Plan,
    replan: impl FnOnce(&Snapshot) -> Result<Plan>,
) -> Result<Applied> {
    let mut applied = write_files(engine, resumes, shown, replan)?;
    if let Some(change) = applied.change {
        applied.index = staged::update_index(engine, change).context(
                "the files were written, but git's index was not checked\nhint: look at `git diff --cached` before you commit\ncause",
            )?;
    }
    Ok(applied)
}

fn write_files(
    engine: &Engine,
    resumes: Option<ChangeId>,
    shown: &Plan,
    replan: impl FnOnce(&Snapshot) -> Result<Plan>,
) -> Result<Applied> {
    let caught_up = *engine.caught_up.lock().unwrap_or_else(PoisonError::into_inner);
    if caught_up.is_none_or(|time| time.elapsed() > FRESH) {
        record::catch_up(engine)?;
    }
    let mut tx = record::begin(engine)?;
    let edits = record::scan_disk(
        &mut tx,
        &shown.steps().iter().map(|step| &step.path).collect(),
        &(),
        false,
    )?;
    if record::save_edits(&mut tx, edits, false)?.is_some() {
        tx.commit()?;
    }

    let open_files = OpenFiles::default();
    let Databases { mut in_place, mut left, stale, closed } =
        databases::databases_of(&tx, shown, &open_files)?;
    let mut databases: Vec<_> = in_place.keys().chain(closed.keys()).cloned().collect();
    databases.extend(left.iter().map(|(path, _)| path.clone()));
    for (path, database) in &closed {
        databases::record_locked(&mut tx, path, &database.present()?)?;
    }
    let mut locks = Vec::new();
    for (path, database) in &mut in_place {
        match database.lock()? {
            Some(lock) => {
                databases::record_locked(&mut tx, path, &lock.present()?)?;
                locks.push((path, lock));
            }
            None => left.push((path.clone(), Hindrance::Locked)),
        }
    }
    let mut plan = Cow::Borrowed(shown);
    if tx.snapshot().revision()? != shown.revision {
        plan = Cow::Owned(replan(tx.snapshot())?);
        // A server may never stop writing. Where its rows matter, the new plan has an overlap.
        ensure!(plan.is_like(shown, |path| databases.contains(path)), PlanChanged);
    }
    for (path, _) in &left {
        plan.to_mut().leave_out(path);
    }
    if plan.is_empty() {
        let Some((path, hindrance)) = left.first() else { return Ok(Applied::default()) };
        bail!(
            "cannot write {path}: {hindrance}, so nothing was written\nhint: {}, then try again",
            hindrance.remedy()
        );
    }

    let journal = Journal { token: getrandom::u32()?, intent: plan.intent.clone(), resumes };
    prepare(&mut tx, &plan)?;
    let rewrite = record::rewrite_for(&tx, &journal)?;
    let stranded = applied::stranded_by(engine, &plan, &open_files);
    let set_aside = databases::set_aside_stale(&tx, &stale)?;
    let mut writes: InPlace = Vec::new();
    for (path, lock) in locks {
        let index = plan.steps().partition_point(|step| step.path < *path);
        writes.push((index, Box::new(move || lock.write())));
    }
    let written_in_place: Vec<_> = writes.iter().map(|(index, _)| *index).collect();
    tx.writer.set(tables::JOURNAL, &journal)?;
    if let Err(error) = tx.commit() {
        bail!("{error:#}\nhint: {NOTHING_CHANGED}");
    }

    let writer: &Writer = &tx.writer;
    let Outcome { result, taken, given_back } =
        rewrite.run(&|hash| plan.content(writer.snapshot(), hash), writes);
    drop(closed);
    for index in written_in_place.iter().filter(|index| taken[**index]) {
        let Step { path, to, .. } = &plan.steps()[*index];
        if let Some((database, entry)) = in_place.remove(path).zip(*to) {
            database.finish(entry.kind);
        }
    }
    drop(in_place);
    for (index, entry, bytes) in given_back {
        let step = &plan.steps()[index];
        record::record_version(&mut tx, &step.path, step.from, entry, &bytes)?;
    }
    let progress = Progress { taken, in_place: written_in_place };
    let applied = record::settle_journal(&mut tx, &journal, &rewrite, Some(&progress));
    if let Err(error) = result {
        return Err(anyhow!("{error:#}\nhint: {}", progress.hint()));
    }
    let applied =
        applied.context("the files were written; the next whydid command will record that")?;
    let operation = &shown.intent.operation;
    let left = left
        .iter()
        .map(|(path, why)| applied::left_database(engine, operation, path, *why))
        .collect();
    Ok(Applied { left, stranded, set_aside, ..applied })
}

/// Makes sure that the store holds both sides of every step, intact.
fn prepare(tx: &mut Transaction, plan: &Plan) -> Result<()> {
    let root = Dir::open(tx.engine.root())?;
    for Step { path, from, to } in plan.steps() {
        check_writable(path)?;
        if from.is_some_and(|from| !store::is_intact(&tx.writer, from.hash)) {
            let (_, bytes) = read_path(&root, path)?.ok_or(PlanChanged)?;
            store::put_blob(&tx.writer, &bytes, None)?;
        }
        match to.map(|to| (to.hash, plan.merged.get(&to.hash))) {
            Some((_, Some(merged))) => {
                store::put_blob(&tx.writer, merged, from.map(|from| from.hash))?;
            }
            Some((hash, None)) if !store::is_intact(&tx.writer, hash) => {
                store::read_blob(tx.snapshot(), hash)
                    .with_context(|| format!("cannot bring back {path}, so nothing was written"))?;
            }
            _ => {}
        }
    }
    Ok(())
}
