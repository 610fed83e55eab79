//! The previews of a restore and of a fork.

use anyhow::Result;

use super::outlook::Outlook;
use crate::app::App;
use crate::engine::query;
use crate::engine::rewind::{self, Plan, RestoreRequest};
use crate::model::StateId;
use crate::model::wording::counted;
use crate::store::Snapshot;
use crate::tui::describe;
use crate::tui::rich::rich;
use crate::tui::theme::Role;

pub fn restore(engine: &App, request: RestoreRequest) -> Result<Outlook> {
    let snapshot = engine.snapshot()?;
    let plan = rewind::plan_restore(&snapshot, &request)?;
    let mut outlook = going_to(engine, &snapshot, request.to, &plan)?;
    let what = if request.only.is_empty() { "the project" } else { "these files" };
    (outlook.title, outlook.done) = (format!("Restore {what}?"), format!("Restored {what}"));
    outlook.offer(plan, move |engine, plan| rewind::apply_restore(engine, &request, plan));
    Ok(outlook)
}

pub fn fork(engine: &App, from: StateId, name: String) -> Result<Outlook> {
    let snapshot = engine.snapshot()?;
    let plan = rewind::plan_fork(&snapshot, from, &name)?;
    let mut outlook = going_to(engine, &snapshot, from, &plan)?;
    (outlook.title, outlook.done) = (format!("Fork {name}?"), format!("Now on {name}"));
    outlook.offer(plan, move |engine, plan| rewind::apply_fork(engine, from, &name, plan));
    Ok(outlook)
}

fn going_to(engine: &App, snapshot: &Snapshot, state: StateId, plan: &Plan) -> Result<Outlook> {
    let mut outlook = Outlook::default();
    let row = query::change_row(snapshot, query::change_of(snapshot, state)?)?;
    describe::add_link(&mut outlook.summary, rich(Role::Text, "Back to just after "), &row, (0, 0));
    outlook
        .summary
        .line(rich(Role::Dim, "Later work leaves these files, and stays in the timeline."));
    let deleted = plan.steps().iter().filter(|step| step.to.is_none()).count();
    if deleted > 0 {
        describe::add_warning(
            &mut outlook.summary,
            format!("This deletes {}.", counted(deleted, "file")),
        );
    }
    outlook.add_cautions(rewind::restore_cautions(engine, state, plan)?);
    if !outlook.undo_instead.is_empty() {
        let prompts = counted(outlook.undo_instead.len(), "prompt");
        let offer = format!(" keeps git's work, and undoes only the {prompts} since.");
        outlook.summary.line(rich(Role::Key, "u").and(Role::Text, offer));
    }
    outlook.add_rehearsal(engine, snapshot, plan)?;
    outlook.add_plan(snapshot, plan)?;
    Ok(outlook)
}
