//! Going back to a state: in place, on a new line of work, or in another folder.

use std::collections::{BTreeMap, HashMap};
use std::fs;
use std::path::Path;

use anyhow::{Context, Result, ensure};

use super::{Applied, Engine, History, Obstacle, Plan};
use crate::model::{Gap, Graft, Operation, ProjectPath, Slot, StateId, Step};
use crate::platform::resolve_existing_part;
use crate::worktree::Rewrite;

#[derive(Clone, Debug, Default, PartialEq)]
pub struct RestoreRequest {
    pub to: StateId,
    /// Files and folders. Empty for the whole project.
    pub only: Vec<ProjectPath>,
    /// The line of work to carry on, if not the present one.
    pub line: Option<String>,
}

impl Engine {
    pub fn restore(&self, request: &RestoreRequest, shown: &Plan) -> Result<Applied> {
        self.apply(shown, |history| history.plan_restore(request))
    }

    pub fn fork(&self, from: StateId, name: &str, shown: &Plan) -> Result<Applied> {
        self.apply(shown, |history| history.plan_fork(from, name))
    }

    /// Writes a state's files to a new or empty folder outside the project, and counts them.
    pub fn write_state(&self, state: StateId, folder: &Path) -> Result<usize> {
        let shown = folder.display();
        ensure!(
            ProjectPath::below(self.root(), &resolve_existing_part(folder)).is_none(),
            "{shown} is inside the project, which would record the copy\nhint: name a folder outside it"
        );
        fs::create_dir_all(folder).with_context(|| format!("cannot create {shown}"))?;
        let mut names = fs::read_dir(folder).with_context(|| format!("cannot read {shown}"))?;
        ensure!(names.next().is_none(), "{shown} is not empty\nhint: name a new or empty folder");
        let history = self.history()?;
        let step = |(path, entry)| Step { path, from: None, to: Some(entry) };
        let steps: Vec<_> = history.tree_at(state)?.into_iter().map(step).collect();
        let folders = history.folders_at(history.state(state)?.time)?;
        let rewrite = Rewrite::new(folder, getrandom::u32()?, &steps)?.with_folders(folders);
        let written = rewrite.run(&|hash| history.content(hash), Vec::new()).result;
        written
            .and(rewrite.sweep(|file| Ok(file.folder.remove_file(&file.name)?)))
            .map(|()| steps.len())
    }
}

impl History {
    pub fn plan_restore(&self, request: &RestoreRequest) -> Result<Plan> {
        let (head, to) = (self.head()?, self.state(request.to)?.id);
        let some_files = !request.only.is_empty();
        let mut plan =
            self.plan_return(Operation::Restore { to, some_files }, to, &request.only)?;
        let line = request.line.clone().unwrap_or(head.line.clone());
        if !some_files && (!plan.steps().is_empty() || line != head.line) {
            plan.intent.graft = Some(Graft { parent: to, line });
        }
        Ok(plan)
    }

    pub fn plan_fork(&self, from: StateId, name: &str) -> Result<Plan> {
        self.check_name_is_free(name)?;
        let (from, name) = (self.state(from)?.id, name.to_owned());
        let mut plan = self.plan_return(Operation::Fork { from, name: name.clone() }, from, &[])?;
        plan.intent.graft = Some(Graft { parent: from, line: name });
        Ok(plan)
    }

    fn plan_return(&self, operation: Operation, to: StateId, only: &[ProjectPath]) -> Result<Plan> {
        let differences = self.differences(self.head()?.state, to)?;
        for pick in only {
            let is_known = differences.keys().any(|path| path.is_within(pick));
            ensure!(
                is_known || self.present().seen(pick)?.is_some(),
                "{pick} is neither in the project now nor in {to}\nhint: paths are relative to the current folder"
            );
        }
        let (mut wanted, mut left) = (BTreeMap::new(), Vec::new());
        let mut side_files = Vec::new();
        for (path, (_, then)) in differences {
            match then {
                _ if self.is_side_file(&path, to) => side_files.push(path),
                _ if !path.is_picked_by(only) => {}
                Slot::Unobserved => left.push((path, Obstacle::UnobservedThen)),
                slot => wanted.extend([(path, slot.entry())]),
            }
        }
        let mut folded = HashMap::new();
        for log in side_files {
            if let Some((path, entry, bytes)) = self.with_recorded_log(&log, to)?
                && path.is_picked_by(only)
            {
                wanted.insert(path, Some(entry));
                folded.insert(entry.hash, bytes);
            }
        }
        let mut plan = self.plan(operation, wanted)?;
        plan.merged = folded;
        // A file that is too large or unreadable in both states makes no difference between them.
        for gap in self.unprotected()?.into_iter().filter(|gap| gap.path.is_picked_by(only)) {
            let is_named = left.iter().chain(&plan.obstacles).any(|(path, _)| *path == gap.path);
            if !is_named && gap.gap != Gap::IgnoreFileLost {
                left.push((gap.path, Obstacle::Unobserved));
            }
        }
        plan.obstacles.extend(left);
        Ok(plan)
    }
}
