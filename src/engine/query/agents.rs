//! Reports which agents are connected, and when each was last heard from.

use anyhow::Result;

use crate::agents;
use crate::engine::project::Engine;
use crate::model::ErrorReport;
use crate::store::{LastSeen, Order, tables};

/// Describes how one agent reports to whydid.
#[derive(Clone, Debug, PartialEq)]
pub struct AgentStatus {
    pub name: String,
    /// Whether whydid's hooks are in the agent's hook file, or why that cannot be told.
    pub connected: Result<bool, String>,
    pub heard: LastSeen,
}

impl AgentStatus {
    /// Returns whether the agent's hooks are installed and have never run, most likely because the
    /// user has not approved them.
    pub fn is_silent(&self) -> bool {
        self.connected == Ok(true) && self.heard.by_hook.is_none()
    }
}

/// Lists the agents that whydid can connect to, and then any other tool that has called a hook.
pub fn agent_statuses(engine: &Engine) -> Result<Vec<AgentStatus>> {
    let snapshot = engine.snapshot()?;
    let mut statuses = Vec::new();
    for adapter in agents::ALL {
        let name = adapter.name.to_owned();
        let heard = snapshot.get(tables::LAST_SEEN, &name)?.unwrap_or_default();
        let connected = adapter
            .is_connected(engine.root())
            .map_err(|error| ErrorReport::of(&error).to_string());
        statuses.push(AgentStatus { name, connected, heard });
    }
    for row in snapshot.rows(tables::LAST_SEEN, .., Order::Ascending)? {
        let (name, heard) = row?;
        if agents::by_name(&name).is_none() {
            statuses.push(AgentStatus { name, connected: Ok(false), heard });
        }
    }
    Ok(statuses)
}
