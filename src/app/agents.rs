//! Shows which agents are connected to a project, and connects or disconnects them.

use anyhow::{Context, Result};
use serde::Serialize;

use super::handle::App;
use super::json;
use crate::agents::setup::Program;
use crate::agents::{self, Adapter};
use crate::engine::project::Engine;
use crate::engine::query::{self, AgentStatus};
use crate::engine::record;
use crate::model::{Error, ErrorKind, Hint, Time};
use crate::platform;

pub use crate::agents::name_list;

/// Describes one agent in a project.
#[derive(Clone, Debug, PartialEq, Serialize)]
pub struct AgentView {
    /// The agent's id.
    pub name: String,
    /// Whether whydid's hooks are in the agent's settings.
    pub connected: bool,
    /// The file that holds those hooks. It is `None` for a tool that calls a hook by itself.
    pub file: Option<&'static str>,
    /// Why whydid cannot tell whether the agent is connected.
    pub error: Option<String>,
    /// The time of the agent's latest event, from a hook or a transcript.
    #[serde(serialize_with = "json::optional_time")]
    pub last_heard: Option<Time>,
    /// The time at which one of its hooks last ran.
    #[serde(serialize_with = "json::optional_time")]
    pub last_hook: Option<Time>,
    /// The agent's name in a sentence.
    #[serde(skip)]
    pub title: String,
    /// The fields above, put as the one case that a front end must show.
    #[serde(skip)]
    pub state: AgentState,
}

/// Says how whydid hears from an agent. An `approval` is what the user must do before the agent
/// runs its hooks, worded to follow "once you".
#[derive(Clone, Debug, PartialEq)]
pub enum AgentState {
    /// The agent is a tool that whydid does not know, and that calls a hook by itself.
    CallsHook,
    /// The agent's hooks are in place, and have run.
    Connected { approval: &'static str },
    /// The agent's hooks are in place and have never run, most likely for want of approval.
    Silent { approval: &'static str },
    /// The agent has no hooks in `file`, but whydid reads its transcripts.
    TranscriptsOnly { file: &'static str },
    /// The agent has no hooks in `file`, so its prompts are not recorded.
    NotConnected { file: &'static str },
    /// The agent's settings cannot be read.
    Unknown { error: String },
}

impl AgentView {
    /// Returns the view of what the engine knows of an agent.
    pub(super) fn of(status: &AgentStatus) -> Self {
        let adapter = agents::by_name(&status.name);
        Self {
            name: status.name.clone(),
            connected: status.connected == Ok(true),
            file: adapter.map(|adapter| adapter.setup.file()),
            error: status.connected.clone().err(),
            last_heard: status.heard.by_hook.max(status.heard.by_transcript),
            last_hook: status.heard.by_hook,
            title: adapter.map_or(status.name.as_str(), |adapter| adapter.title).to_owned(),
            state: adapter.map_or(AgentState::CallsHook, |adapter| state_of(adapter, status)),
        }
    }
}

fn state_of(adapter: &Adapter, status: &AgentStatus) -> AgentState {
    let approval = adapter.approval;
    let file = adapter.setup.file();
    match &status.connected {
        Err(error) => AgentState::Unknown { error: error.clone() },
        Ok(true) if status.is_silent() => AgentState::Silent { approval },
        Ok(true) => AgentState::Connected { approval },
        Ok(false) if adapter.log.is_some() => AgentState::TranscriptsOnly { file },
        Ok(false) => AgentState::NotConnected { file },
    }
}

/// Reports on connecting or disconnecting one agent.
#[derive(Clone, Copy, Debug, PartialEq)]
pub struct HookEdit {
    /// The agent's id.
    pub name: &'static str,
    /// The agent's name in a sentence.
    pub title: &'static str,
    /// The file that holds, or held, whydid's hooks.
    pub file: &'static str,
    /// What the user must do before the agent runs its hooks, worded to follow "once you".
    pub approval: &'static str,
    /// Whether the file had to change.
    pub changed: bool,
}

impl HookEdit {
    fn unchanged(adapter: &Adapter) -> Self {
        let Adapter { name, title, approval, .. } = *adapter;
        Self { name, title, file: adapter.setup.file(), approval, changed: false }
    }
}

/// Reports on connecting every agent.
pub struct Connections {
    /// The agents that are connected.
    pub done: Vec<HookEdit>,
    /// The id of each other agent, with the reason.
    pub failed: Vec<(&'static str, anyhow::Error)>,
}

impl Connections {
    /// Fails if any agent could not be connected.
    pub fn check(&self) -> Result<()> {
        let names: Vec<_> = self.failed.iter().map(|(name, _)| *name).collect();
        let Some(first) = names.first() else { return Ok(()) };
        let message = format!("could not connect {}", names.join(" or "));
        let advice = format!("put that right, then run `whydid agents connect {first}`");
        Err(Error::new(ErrorKind::Failed, message).hint(Hint::advice(advice)).into())
    }
}

/// Returns the agents that whydid can connect to, then any others that it has heard from.
pub fn list(app: &App) -> Result<Vec<AgentView>> {
    Ok(query::agent_statuses(&app.engine)?.iter().map(AgentView::of).collect())
}

/// Adds whydid's hooks to the settings of the agent with this id or title, as a change of its own.
pub fn connect(app: &App, agent: &str) -> Result<HookEdit> {
    let adapter = agents::find(agent)?;
    record::as_one_change(&app.engine, || add_hooks(&app.engine, adapter))
}

/// Takes whydid's hooks out of that agent's settings, as a change of its own.
pub fn disconnect(app: &App, agent: &str) -> Result<HookEdit> {
    let adapter = agents::find(agent)?;
    let changed = record::as_one_change(&app.engine, || adapter.disconnect(app.root()))?;
    Ok(HookEdit { changed, ..HookEdit::unchanged(adapter) })
}

/// Connects every agent whose settings allow it. The caller makes the edits one change.
pub(super) fn connect_every_agent(engine: &Engine) -> Connections {
    let mut connections = Connections { done: Vec::new(), failed: Vec::new() };
    for adapter in agents::ALL {
        match add_hooks(engine, adapter) {
            Ok(edit) => connections.done.push(edit),
            Err(error) => connections.failed.push((adapter.name, error)),
        }
    }
    connections
}

fn add_hooks(engine: &Engine, adapter: &Adapter) -> Result<HookEdit> {
    let path = platform::own_program().context("cannot tell where whydid is")?;
    let program = Program { path, home: engine.user().home.clone() };
    let changed = adapter.connect(engine.root(), &program)?;
    Ok(HookEdit { changed, ..HookEdit::unchanged(adapter) })
}
