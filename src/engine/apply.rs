//! Carrying out a plan: journalled, after recording the present, wholly or not at all.

use std::borrow::Cow;
use std::sync::PoisonError;
use std::time::Duration;

use anyhow::{Context, Result, anyhow, bail, ensure};

use super::databases::Databases;
use super::recorder::Recorder;
use super::{Applied, Engine, History, Plan};
use crate::model::{
    Cause, Change, ChangeId, Edit, Entry, Intent, Journal, Label, Operation, Step, Time, Unfinished,
};
use crate::platform::{Dir, OpenFiles};
use crate::store::{Writer, tables};
use crate::worktree::database::Hindrance;
use crate::worktree::{InPlace, Outcome, Rewrite, check_writable, read_path};

/// A catch-up this recent is not repeated. The plan's own files are always looked at again.
const FRESH: Duration = Duration::from_millis(300);

const NOTHING_CHANGED: &str = "no file was changed by whydid; try again once that is put right";

#[derive(Debug, thiserror::Error)]
#[error("the project changed after the preview, so nothing was written")]
pub struct PlanChanged;

/// What this process knows of the steps that it has just tried.
pub(super) struct Progress {
    taken: Vec<bool>,
    /// The steps that were written through SQLite.
    in_place: Vec<usize>,
}

impl Engine {
    /// Carries out the plan that was `shown`. If anything was recorded since, `replan` makes it
    /// again under the lock, and a different result fails with [`PlanChanged`].
    pub fn apply(
        &self,
        shown: &Plan,
        replan: impl FnOnce(&History) -> Result<Plan>,
    ) -> Result<Applied> {
        self.apply_as(None, shown, replan)
    }

    /// As [`Self::apply`], adding to the change of an unfinished operation if it `resumes` one.
    pub(super) fn apply_as(
        &self,
        resumes: Option<ChangeId>,
        shown: &Plan,
        replan: impl FnOnce(&History) -> Result<Plan>,
    ) -> Result<Applied> {
        let mut applied = self.write_files(resumes, shown, replan)?;
        if let Some(change) = applied.change {
            applied.index = self.update_index(change).context(
                "the files were written, but git's index was not checked\nhint: look at `git diff --cached` before you commit\ncause",
            )?;
        }
        Ok(applied)
    }

    fn write_files(
        &self,
        resumes: Option<ChangeId>,
        shown: &Plan,
        replan: impl FnOnce(&History) -> Result<Plan>,
    ) -> Result<Applied> {
        let caught_up = *self.caught_up.lock().unwrap_or_else(PoisonError::into_inner);
        if caught_up.is_none_or(|time| time.elapsed() > FRESH) {
            self.catch_up()?;
        }
        let mut recorder = self.recorder()?;
        let edits =
            recorder.scan(&shown.steps().iter().map(|step| &step.path).collect(), &(), false)?;
        if recorder.save(edits, false)?.is_some() {
            recorder.commit()?;
        }

        let open_files = OpenFiles::default();
        let Databases { mut in_place, mut left, stale, closed } =
            recorder.databases_of(shown, &open_files)?;
        let mut databases: Vec<_> = in_place.keys().chain(closed.keys()).cloned().collect();
        databases.extend(left.iter().map(|(path, _)| path.clone()));
        for (path, database) in &closed {
            recorder.record_locked(path, &database.present()?)?;
        }
        let mut locks = Vec::new();
        for (path, database) in &mut in_place {
            match database.lock()? {
                Some(lock) => {
                    recorder.record_locked(path, &lock.present()?)?;
                    locks.push((path, lock));
                }
                None => left.push((path.clone(), Hindrance::Locked)),
            }
        }
        let mut plan = Cow::Borrowed(shown);
        if recorder.revision()? != shown.revision {
            plan = Cow::Owned(replan(&recorder)?);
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
        recorder.prepare(&plan)?;
        let rewrite = recorder.rewrite_for(&journal)?;
        let stranded = self.stranded_by(&plan, &open_files);
        let set_aside = recorder.clear_away(&stale)?;
        let mut writes: InPlace = Vec::new();
        for (path, lock) in locks {
            let index = plan.steps().partition_point(|step| step.path < *path);
            writes.push((index, Box::new(move || lock.write())));
        }
        let written_in_place: Vec<_> = writes.iter().map(|(index, _)| *index).collect();
        recorder.set(tables::JOURNAL, &journal)?;
        if let Err(error) = recorder.commit() {
            bail!("{error:#}\nhint: {NOTHING_CHANGED}");
        }

        let writer: &Writer = &recorder;
        let Outcome { result, taken, given_back } =
            rewrite.run(&|hash| plan.content(writer, hash), writes);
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
            recorder.record_version(&step.path, step.from, entry, &bytes)?;
        }
        let progress = Progress { taken, in_place: written_in_place };
        let applied = recorder.settle(&journal, &rewrite, Some(&progress));
        if let Err(error) = result {
            return Err(anyhow!("{error:#}\nhint: {}", progress.hint()));
        }
        let applied =
            applied.context("the files were written; the next whydid command will record that")?;
        let operation = &shown.intent.operation;
        let left = left.iter().map(|(path, why)| self.left(operation, path, *why)).collect();
        Ok(Applied { left, stranded, set_aside, ..applied })
    }
}

impl Progress {
    /// Returns what to do after a failure that left the steps so.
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

impl Recorder<'_> {
    /// Makes sure that the store holds both sides of every step, intact.
    fn prepare(&mut self, plan: &Plan) -> Result<()> {
        let root = Dir::open(self.engine.root())?;
        for Step { path, from, to } in plan.steps() {
            check_writable(path)?;
            if from.is_some_and(|from| !self.is_intact(from.hash)) {
                let (_, bytes) = read_path(&root, path)?.ok_or(PlanChanged)?;
                self.keep(&bytes, None)?;
            }
            match to.map(|to| (to.hash, plan.merged.get(&to.hash))) {
                Some((_, Some(merged))) => drop(self.keep(merged, from.map(|from| from.hash))?),
                Some((hash, None)) if !self.is_intact(hash) => {
                    self.content(hash).with_context(|| {
                        format!("cannot bring back {path}, so nothing was written")
                    })?;
                }
                _ => {}
            }
        }
        Ok(())
    }

    pub(super) fn rewrite_for<'j>(&self, journal: &'j Journal) -> Result<Rewrite<'j>> {
        let Intent { operation, steps, .. } = &journal.intent;
        let folders = self.folder_plan(operation, steps)?;
        Ok(Rewrite::new(self.engine.root(), journal.token, steps)?.with_folders(folders))
    }

    /// Returns what a step has left on disk, or `None` if it was not taken.
    fn result_of(
        &self,
        rewrite: &Rewrite,
        index: usize,
        step: &Step,
        progress: Option<&Progress>,
    ) -> Result<Option<Option<Entry>>> {
        let Some(progress) = progress else {
            if let Some(database) = self.written_database(step)? {
                return Ok(Some(Some(database)));
            }
            return Ok(rewrite.is_taken(index)?.then_some(step.to));
        };
        if !progress.taken[index] {
            return Ok(None);
        }
        if progress.in_place.contains(&index) {
            return Ok(Some(self.written_database(step)?.or(step.to)));
        }
        Ok(Some(step.to))
    }

    /// Tidies up after a journalled operation and records what it did. Unless its `progress` is
    /// known, the disk says. No file of the project is written here.
    pub(super) fn settle(
        &mut self,
        journal: &Journal,
        rewrite: &Rewrite,
        progress: Option<&Progress>,
    ) -> Result<Applied> {
        let Intent { operation, steps, graft } = &journal.intent;
        let rescued = self.tidy(rewrite, steps)?;

        let (mut edits, mut rest, now) = (Vec::new(), Vec::new(), Time::now());
        let mut present = self.present();
        for (index, step) in steps.iter().enumerate() {
            let result = self.result_of(rewrite, index, step, progress);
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
            true => Some(self.record_operation(journal, edits)?),
            false if edits.is_empty() => journal.resumes,
            false => {
                let intent =
                    Intent { operation: operation.in_part(), steps: Vec::new(), graft: None };
                Some(self.record_operation(&Journal { intent, ..*journal }, edits)?)
            }
        };
        if rest.is_empty() {
            self.update_unfinished(journal, None)?;
        } else if !is_void {
            let rest = Intent { operation: operation.clone(), steps: rest, graft: graft.clone() };
            self.update_unfinished(journal, Some(Unfinished { done: change, rest }))?;
        }
        self.clear(tables::JOURNAL);
        self.commit()?;
        Ok(Applied { change, rescued, ..Applied::default() })
    }

    fn record_operation(&mut self, journal: &Journal, mut edits: Vec<Edit>) -> Result<ChangeId> {
        let Intent { operation, graft, .. } = &journal.intent;
        let cause = Cause::Operation(operation.clone());
        let old = journal.resumes.map(|id| self.change(id)).transpose()?;
        let mut change = match old.clone() {
            Some(old) => Change { cause, ..old },
            None => self.new_change(cause),
        };
        edits
            .iter_mut()
            .for_each(|edit| edit.label = Some(Label { change: change.id, inferred: false }));
        self.note_written(&edits)?;
        let mut state = self.next_state(edits);
        if let Some(graft) = graft {
            if graft.line != self.head.line {
                let (left, tip) =
                    (std::mem::replace(&mut self.head.line, graft.line.clone()), self.head.state);
                self.put(tables::LINES, &left, &tip)?;
                self.remove(tables::LINES, &graft.line);
            }
            (state.parent, state.line) = (Some(graft.parent), graft.line.clone());
        }
        self.add_state(&state)?;
        change.states.push(state.id);
        change.time = state.time;
        self.put_change(old.as_ref(), &change)?;
        if let (Operation::Undo { whole, partly }, None) = (operation, old) {
            for id in whole.iter().chain(partly) {
                let mut target = self.change(*id)?;
                target.undos.push(change.id);
                self.put(tables::CHANGES, &target.id, &target)?;
            }
        }
        self.leave_notes(&change)?;
        (self.head.burst, self.head.checkpointed) = (None, state.id);
        Ok(change.id)
    }
}
