//! Checks the set-up: the watcher, unprotected files, agents' hooks, context files and AI.

use anyhow::Result;

use super::explain;
use super::handle::App;
use crate::engine::maintenance;
use crate::engine::project::WatcherInfo;
use crate::engine::query::AgentStatus;
use crate::model::wording::counted;
use crate::model::{Problem, Unfinished, Unprotected};
use crate::reports;

/// Returns all that is wrong with the set-up, starting with what stops edits from being recorded.
pub fn problems(app: &App) -> Result<Vec<Problem>> {
    let status = maintenance::project_status(&app.engine)?;
    let mut problems = Vec::new();
    problems.extend(watcher_problem(status.watcher.as_ref()));
    problems.extend(status.unfinished.as_ref().map(unfinished_problem));
    problems.extend(unprotected_problem(&status.unprotected));
    problems.extend(status.agents.iter().filter_map(agent_problem));
    problems.extend(reports::quoted_prompts_problem(&app.engine)?);
    problems.extend(explain::ai_status(app).problems);
    Ok(problems)
}

fn watcher_problem(watcher: Option<&WatcherInfo>) -> Option<Problem> {
    let Some(watcher) = watcher else {
        return Some(Problem::new(
            "no watcher is running, so edits are recorded only when a command or a hook runs",
            "`whydid daemon start`",
        ));
    };
    let failure = watcher.failure.as_ref()?;
    Some(Problem::new(
        format!("the watcher cannot record: {failure}"),
        "put that right; it keeps trying by itself",
    ))
}

fn unfinished_problem(unfinished: &Unfinished) -> Problem {
    let operation = unfinished.rest.operation.kind();
    Problem::new(format!("an earlier {operation} was cut short"), "`whydid resume`")
}

fn unprotected_problem(files: &[Unprotected]) -> Option<Problem> {
    let first = files.first()?;
    let count = counted(files.len(), "file");
    Some(Problem::new(
        format!("not protected: {count}, such as {} ({})", first.path, first.reason.describe()),
        "`whydid status` lists them; put that right, or ignore them",
    ))
}

fn agent_problem(agent: &AgentStatus) -> Option<Problem> {
    let name = &agent.name;
    if let Err(error) = &agent.connected {
        let fix = format!("correct it, then run `whydid agents connect {name}`");
        return Some(Problem::new(error, fix));
    }
    if agent.is_silent() {
        return Some(Problem::new(
            format!("the hooks for {name} are installed, and have never run"),
            "if you use it here, `whydid agents` says how to approve them",
        ));
    }
    None
}
