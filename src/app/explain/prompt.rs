//! Writes a prompt that has an agent revert or continue a change to a file.

use anyhow::Result;

use crate::ai::{self, GeneratedText, Goal};
use crate::app::caller::Caller;
use crate::app::handle::App;
use crate::app::history::{self, IfMoved};
use crate::model::{ChangeId, ProjectPath};

/// Says what the prompt is to be about.
#[derive(Clone, Debug)]
pub struct PromptRequest {
    /// The file that the change edited.
    pub path: ProjectPath,
    /// The change. The default is the file's latest edit that still stands.
    pub change: Option<ChangeId>,
    /// What the agent should do. The default is to revert, or with an instruction to continue.
    pub goal: Option<Goal>,
    /// What else to tell the agent.
    pub instruction: Option<String>,
}

/// Returns a prompt to paste into an agent. A model words it if one may be asked.
pub fn agent_prompt(app: &App, request: &PromptRequest) -> Result<GeneratedText> {
    let instruction = request.instruction.as_deref();
    let default_goal = if instruction.is_some() { Goal::Continue } else { Goal::Revert };
    let goal = request.goal.unwrap_or(default_goal);
    ai::agent_prompt(&app.explainer(), &request.path, request.change, goal, instruction)
}

/// Records the latest edits, and then does as [`agent_prompt`] does. `change_name` is a number or an
/// id as the user typed it, and takes the place of the request's own change.
pub fn agent_prompt_by_name(
    app: &App,
    caller: &Caller,
    change_name: Option<&str>,
    mut request: PromptRequest,
) -> Result<GeneratedText> {
    // The name is resolved first, since recording could move its number.
    if let Some(name) = change_name {
        let change = history::resolve_change(&app.engine, caller, name, IfMoved::UseShownRow)?;
        request.change = Some(change.id);
    }
    caller.catch_up(&app.engine);
    agent_prompt(app, &request)
}
