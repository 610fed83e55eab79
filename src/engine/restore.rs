//! Going back to a state.

use std::collections::BTreeMap;

use anyhow::Result;

use super::{History, Obstacle, Plan};
use crate::model::{Graft, Operation, ProjectPath, Slot, StateId};

#[derive(Clone, Debug, Default, PartialEq)]
pub struct RestoreRequest {
    pub to: StateId,
    /// Files and folders. Empty for the whole project.
    pub only: Vec<ProjectPath>,
}

impl History {
    pub fn plan_restore(&self, request: &RestoreRequest) -> Result<Plan> {
        let (head, target) = (self.head()?, self.state(request.to)?);
        let (mut wanted, mut unknown) = (BTreeMap::new(), Vec::new());
        for (path, (_, then)) in self.differences(head.state, target.id)? {
            match then {
                _ if !path.is_picked_by(&request.only) => {}
                Slot::Unobserved => unknown.push((path, Obstacle::UnobservedThen)),
                slot => wanted.extend([(path, slot.entry())]),
            }
        }
        let some_files = !request.only.is_empty();
        let mut plan = self.plan(Operation::Restore { to: target.id, some_files }, wanted)?;
        plan.obstacles.extend(unknown);
        if !some_files && !plan.steps().is_empty() {
            plan.intent.graft = Some(Graft { parent: target.id, line: head.line });
        }
        Ok(plan)
    }
}
