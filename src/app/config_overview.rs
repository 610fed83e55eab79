//! Gathers all that a screen of settings shows: agents, settings, the API key and the history's size.

use anyhow::Result;

use super::agents::AgentView;
use super::config::SettingView;
use super::handle::App;
use super::key::{self, KeyView};
use crate::config::{self, Placement, SETTINGS, Trust};
use crate::engine::maintenance;
use crate::model::ProjectPath;
use crate::sandbox;

/// Holds what a screen of settings shows.
pub struct ConfigOverview {
    /// The agents that whydid can connect to, then any others that it has heard from.
    pub agents: Vec<AgentView>,
    /// The settings that the table puts on the dashboard, in its order.
    pub settings: Vec<SettingRow>,
    /// Where the provider's key comes from. It is `None` if the provider takes no key.
    pub api_key: Option<KeyView>,
    /// The history's size on disk.
    pub store_bytes: u64,
    /// The number of changes in the history.
    pub changes: usize,
    /// The number of files that are recorded.
    pub files: usize,
}

/// Describes one setting on such a screen.
pub struct SettingRow {
    /// The setting's key and its value in force.
    pub setting: SettingView,
    /// The heading of the setting's group.
    pub heading: &'static str,
    /// The setting's name within that group.
    pub label: &'static str,
    /// A sentence or two about the setting.
    pub help: &'static str,
    /// The values that the setting can have, if they are a fixed few.
    pub choices: &'static [&'static str],
    /// What to show in place of an empty value.
    pub placeholder: String,
}

/// Returns the overview of a project.
pub fn read(app: &App) -> Result<ConfigOverview> {
    let env = app.env();
    let status = maintenance::project_status(&app.engine)?;
    let mut values = config::project_values(&*app.engine, &env)?;
    let provider = config::resolve_ai_settings(&*app.engine, &env)?.provider;
    let mut settings = Vec::new();
    for setting in SETTINGS.iter() {
        let Some(Placement { heading, label }) = setting.rules.dashboard else { continue };
        let value = values.remove(&setting.key).unwrap_or_default();
        let view = SettingView { key: setting.key.clone(), value };
        let is_test_command = setting.rules.trust == Trust::AskBeforeRunning;
        let placeholder = if is_test_command && view.text().is_empty() {
            detected_test_command(app)
        } else {
            "default".to_owned()
        };
        let choices = &setting.choices;
        settings.push(SettingRow {
            setting: view,
            heading,
            label,
            help: setting.help,
            choices,
            placeholder,
        });
    }
    Ok(ConfigOverview {
        agents: status.agents.iter().map(AgentView::of).collect(),
        settings,
        api_key: key::look_up(&env, provider)?,
        store_bytes: status.store_bytes,
        changes: status.changes,
        files: status.head.files as usize,
    })
}

/// Describes the test command that is used when none is set.
fn detected_test_command(app: &App) -> String {
    match sandbox::test_command(&app.engine, &ProjectPath::root()) {
        Some(detected) => format!("detected: {}", detected.command.text),
        None => "none".to_owned(),
    }
}
