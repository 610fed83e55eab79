//! The previews of a restore and of a fork.

use anyhow::Result;

use super::outlook::Outlook;
use crate::engine::{Engine, History, Plan, RestoreRequest};
use crate::model::StateId;
use crate::text::counted;
use crate::tui::describe;
use crate::tui::rich::rich;
use crate::tui::theme::Role;

pub fn restore(engine: &Engine, request: RestoreRequest) -> Result<Outlook> {
    let history = engine.history()?;
    let plan = history.plan_restore(&request)?;
    let mut outlook = going_to(engine, &history, request.to, &plan)?;
    let what = if request.only.is_empty() { "the project" } else { "these files" };
    (outlook.title, outlook.done) = (format!("Restore {what}?"), format!("Restored {what}"));
    outlook.offer(plan, move |engine, plan| engine.restore(&request, plan));
    Ok(outlook)
}

pub fn fork(engine: &Engine, from: StateId, name: String) -> Result<Outlook> {
    let history = engine.history()?;
    let plan = history.plan_fork(from, &name)?;
    let mut outlook = going_to(engine, &history, from, &plan)?;
    (outlook.title, outlook.done) = (format!("Fork {name}?"), format!("Now on {name}"));
    outlook.offer(plan, move |engine, plan| engine.fork(from, &name, plan));
    Ok(outlook)
}

fn going_to(engine: &Engine, history: &History, state: StateId, plan: &Plan) -> Result<Outlook> {
    let mut outlook = Outlook::default();
    let row = history.row(history.change_of(state)?)?;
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
    outlook.add_cautions(engine.restore_cautions(state, plan)?);
    if !outlook.undo_instead.is_empty() {
        let prompts = counted(outlook.undo_instead.len(), "prompt");
        let offer = format!(" keeps git's work, and undoes only the {prompts} since.");
        outlook.summary.line(rich(Role::Key, "u").and(Role::Text, offer));
    }
    outlook.add_rehearsal(engine, history, plan)?;
    outlook.add_plan(history, plan)?;
    Ok(outlook)
}
