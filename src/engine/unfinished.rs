//! Operations that were cut short. Each stays on offer until it is settled, whatever else is done.

use std::collections::BTreeMap;

use anyhow::Result;

use super::recorder::Recorder;
use super::{Applied, Engine, History, Obstacle, Plan};
use crate::model::{Journal, Operation, Step, Unfinished};
use crate::store::tables;
use crate::store::tables::EARLIER_UNFINISHED;

impl Engine {
    /// Takes the steps that an unfinished operation has left, as planned by [`History::plan_rest`].
    pub fn finish(&self, unfinished: &Unfinished, shown: &Plan) -> Result<Applied> {
        let applied =
            self.apply_as(unfinished.done, shown, |history| history.plan_rest(unfinished))?;
        self.dismiss_unfinished(unfinished)?;
        Ok(applied)
    }

    /// Leaves the files as they are, and stops reporting an unfinished operation.
    pub fn dismiss_unfinished(&self, unfinished: &Unfinished) -> Result<()> {
        let mut recorder = self.recorder()?;
        let mut all = recorder.all_unfinished()?;
        all.retain(|other| other != unfinished);
        recorder.set_unfinished(all)?;
        recorder.commit()
    }
}

impl History {
    /// Returns the latest operation that a crash or an error cut short.
    pub fn unfinished(&self) -> Result<Option<Unfinished>> {
        self.cell(tables::UNFINISHED)
    }

    /// Returns every operation that was cut short, oldest first.
    pub(super) fn all_unfinished(&self) -> Result<Vec<Unfinished>> {
        let mut all = self.cell(EARLIER_UNFINISHED)?.unwrap_or_default();
        all.extend(self.unfinished()?);
        Ok(all)
    }

    /// Plans the remaining steps of an unfinished operation. A file edited since is left alone.
    pub fn plan_rest(&self, unfinished: &Unfinished) -> Result<Plan> {
        let mut present = self.present();
        let mut wanted = BTreeMap::new();
        let mut edited = Vec::new();
        for step in &unfinished.rest.steps {
            let slot = present.slot(&step.path)?;
            if slot == step.from.into() || slot == step.to.into() {
                wanted.insert(step.path.clone(), step.to);
            } else {
                edited.push((step.path.clone(), Obstacle::EditedSince));
            }
        }
        let mut plan = self.plan(unfinished.rest.operation.clone(), wanted)?;
        plan.obstacles.extend(edited);
        if plan.obstacles.is_empty() {
            plan.intent.graft = unfinished.rest.graft.clone();
        } else {
            plan.intent.operation = plan.intent.operation.in_part();
        }
        Ok(plan)
    }
}

impl Recorder<'_> {
    /// Notes the end of a journalled operation: the unfinished ones that it settles go, and its own
    /// `rest`, if it was cut short, is added.
    pub(super) fn update_unfinished(
        &mut self,
        journal: &Journal,
        rest: Option<Unfinished>,
    ) -> Result<()> {
        let mut all = self.all_unfinished()?;
        all.retain(|earlier| !takes_over(journal, earlier));
        if rest.is_none() {
            all.retain(|earlier| !makes_needless(&journal.intent.operation, earlier));
        }
        all.extend(rest);
        self.set_unfinished(all)
    }

    fn set_unfinished(&mut self, mut all: Vec<Unfinished>) -> Result<()> {
        if all == self.all_unfinished()? {
            return Ok(());
        }
        match all.pop() {
            Some(latest) => self.set(tables::UNFINISHED, &latest)?,
            None => self.clear(tables::UNFINISHED),
        }
        self.set(EARLIER_UNFINISHED, &all)
    }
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
