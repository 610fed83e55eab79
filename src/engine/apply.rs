//! Carrying out a plan: journalled, after recording the present, wholly or not at all.

use std::collections::BTreeMap;
use std::sync::PoisonError;
use std::time::Duration;

use anyhow::{Context, Result, anyhow, ensure};

use super::recorder::Recorder;
use super::{Engine, History, Plan};
use crate::model::{
    Cause, Change, ChangeId, Edit, Intent, Journal, Label, Operation, ProjectPath, Step, Time,
    Unfinished,
};
use crate::platform::Dir;
use crate::store::{Writer, tables};
use crate::worktree::{Outcome, Rewrite, check_writable, read_path};

/// A catch-up this recent is not repeated. The plan's own files are always looked at again.
const FRESH: Duration = Duration::from_millis(300);

#[derive(Debug, thiserror::Error)]
#[error("the project changed after the preview, so nothing was written")]
pub struct PlanChanged;

#[derive(Clone, Debug, Default, PartialEq)]
pub struct Applied {
    /// The change that it made. `None` if there was nothing to do.
    pub change: Option<ChangeId>,
    /// Files that something else wrote at the very moment they were replaced. Those versions are in
    /// the history, just before this change.
    pub rescued: Vec<ProjectPath>,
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

    fn apply_as(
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
        if recorder.revision()? != shown.revision {
            ensure!(replan(&recorder)?.intent == shown.intent, PlanChanged);
        }
        if shown.is_empty() {
            return Ok(Applied::default());
        }
        let journal = Journal { token: getrandom::u32()?, intent: shown.intent.clone(), resumes };
        recorder.prepare(shown)?;
        let rewrite = Rewrite::new(self.root(), journal.token, shown.steps())?;
        let unsynced = recorder.begin(&journal)?;

        let writer: &Writer = &recorder;
        let Outcome { result, taken, given_back } = rewrite.run(
            &|hash| shown.content(writer, hash),
            &[&|| writer.prepare_commit(), &|| unsynced.sync()],
        );
        for (index, entry, bytes) in given_back {
            recorder.record_given_back(&shown.steps()[index], entry, &bytes)?;
        }
        let applied = recorder.settle(&journal, &rewrite, Some(&taken));
        let Err(error) = result else {
            return applied
                .context("the files were written; the next whydid command will record that");
        };
        let hint = match (taken.contains(&true), taken.contains(&false)) {
            (false, _) => "no file was changed by whydid; try again once that is put right",
            (true, true) => "some files were written; see `whydid resume`",
            (true, false) => {
                "the files were written all the same; `whydid list` shows what happened"
            }
        };
        Err(anyhow!("{error:#}\nhint: {hint}"))
    }

    /// Takes the steps that an unfinished operation has left, as planned by [`History::plan_rest`].
    pub fn finish(&self, unfinished: &Unfinished, shown: &Plan) -> Result<Applied> {
        let applied =
            self.apply_as(unfinished.done, shown, |history| history.plan_rest(unfinished))?;
        self.dismiss_unfinished()?;
        Ok(applied)
    }

    /// Leaves the files as they are, and stops reporting an unfinished operation.
    pub fn dismiss_unfinished(&self) -> Result<()> {
        let mut recorder = self.recorder()?;
        if recorder.unfinished()?.is_some() {
            recorder.clear(tables::UNFINISHED);
        }
        recorder.commit()
    }
}

impl History {
    /// An operation that a crash or an error cut short.
    pub fn unfinished(&self) -> Result<Option<Unfinished>> {
        self.cell(tables::UNFINISHED)
    }

    /// The remaining steps of an unfinished operation. A file edited since is left alone.
    pub fn plan_rest(&self, unfinished: &Unfinished) -> Result<Plan> {
        let (mut present, mut wanted, mut edited) = (self.present(), BTreeMap::new(), Vec::new());
        for step in &unfinished.rest.steps {
            match present.slot(&step.path)? {
                slot if slot == step.from.into() || slot == step.to.into() => {
                    wanted.insert(step.path.clone(), step.to);
                }
                _ => edited.push((step.path.clone(), super::Obstacle::EditedSince)),
            }
        }
        let mut plan = self.plan(unfinished.rest.operation.clone(), wanted)?;
        plan.obstacles.extend(edited);
        match plan.obstacles.is_empty() {
            true => plan.intent.graft = unfinished.rest.graft.clone(),
            false => plan.intent.operation = plan.intent.operation.in_part(),
        }
        Ok(plan)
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

    /// Tidies up after a journalled operation and records what it did. Unless it is known which steps
    /// were `taken`, the disk says. No file of the project is written here.
    pub(super) fn settle(
        &mut self,
        journal: &Journal,
        rewrite: &Rewrite,
        taken: Option<&[bool]>,
    ) -> Result<Applied> {
        let Intent { operation, steps, graft } = &journal.intent;
        let rescued = self.tidy(rewrite, steps)?;

        let (mut edits, mut rest, now) = (Vec::new(), Vec::new(), Time::now());
        let mut present = self.present();
        for (index, step) in steps.iter().enumerate() {
            let is_taken = taken.map_or_else(|| rewrite.is_taken(index), |taken| Ok(taken[index]));
            match is_taken.with_context(|| format!("cannot check {}", step.path))? {
                true => edits.push(Edit::new(
                    step.path.clone(),
                    present.slot(&step.path)?,
                    step.to.into(),
                    now,
                )),
                false => rest.push(step.clone()),
            }
        }
        // Its own process is there to say that it failed, and there is nothing to take back.
        let is_void = taken.is_some() && edits.is_empty() && !rest.is_empty();
        let change = match rest.is_empty() {
            true => Some(self.record_operation(journal, edits)?),
            false if edits.is_empty() => journal.resumes,
            false => {
                let intent =
                    Intent { operation: operation.in_part(), steps: Vec::new(), graft: None };
                Some(self.record_operation(&Journal { intent, ..*journal }, edits)?)
            }
        };
        if !rest.is_empty() && !is_void {
            let rest = Intent { operation: operation.clone(), steps: rest, graft: graft.clone() };
            self.set(tables::UNFINISHED, &Unfinished { done: change, rest })?;
        } else if rest.is_empty() && self.unfinished()?.is_some() {
            self.clear(tables::UNFINISHED);
        }
        self.clear(tables::JOURNAL);
        // If the history cannot be written, what did not happen must not turn up as cut short.
        if is_void {
            self.erase_journal();
        }
        self.commit()?;
        // Or a copy of the database from before this commit would take it up again.
        self.erase_journal();
        Ok(Applied { change, rescued })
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
