//! The rows of the settings view.

use anyhow::Result;

use crate::app::agents::{AgentState, AgentView};
use crate::app::config_overview::{self, ConfigOverview, SettingRow};
use crate::app::key::KeyView;
use crate::app::{App, config};
use crate::model::wording::{counted, size, span};
use crate::model::{Provider, Time};
use crate::tui::rich::{Rich, rich};
use crate::tui::theme::{self, Role, Theme};

/// The setting whose row the API key's follows.
const MODEL_SETTING: &str = "ai.model";
/// The setting whose choices are the themes, which only the dashboard knows.
const THEME_SETTING: &str = "theme";

/// Holds one row of the view.
#[derive(Clone)]
pub struct Entry {
    /// The heading of the row's group.
    pub section: &'static str,
    pub label: String,
    pub value: Rich,
    pub help: String,
    pub control: Control,
}

/// Says what Enter does on a row.
#[derive(Clone)]
pub enum Control {
    Nothing,
    Connect {
        agent: String,
    },
    Disconnect {
        agent: String,
    },
    /// Asks for this provider's API key.
    ApiKey(Provider),
    /// Asks for a setting's value, starting from the `current` one.
    Text {
        key: String,
        current: String,
    },
    /// Offers a menu of a setting's values.
    Choice {
        key: String,
        current: String,
        choices: Vec<String>,
    },
    /// Turns a setting on or off.
    Switch {
        key: String,
        is_on: bool,
    },
}

/// Returns every row, from the top.
pub fn read(app: &App) -> Result<Vec<Entry>> {
    let overview = config_overview::read(app)?;
    let mut entries: Vec<_> =
        overview.agents.iter().map(|agent| agent_entry(agent, app.now())).collect();
    for row in &overview.settings {
        entries.push(setting_entry(app, row));
        if row.setting.key == MODEL_SETTING {
            entries.push(api_key_entry(row.heading, overview.api_key.as_ref()));
        }
    }
    entries.push(disk_entry(&overview));
    Ok(entries)
}

/// Returns the row of a setting, with the control that fits its type.
fn setting_entry(app: &App, row: &SettingRow) -> Entry {
    let key = row.setting.key.clone();
    let current = row.setting.text();
    let choices = if key == THEME_SETTING {
        Theme::names(&theme::themes_dir(config::user_dirs(app)))
    } else {
        row.choices.iter().map(|choice| choice.to_string()).collect()
    };
    let switch = row.setting.value.as_bool();
    let value = match switch {
        Some(true) => rich(Role::Good, "● on"),
        Some(false) => rich(Role::Dim, "○ off"),
        None if current.is_empty() => rich(Role::Dim, &row.placeholder),
        None => rich(Role::Text, &current),
    };
    let control = match switch {
        Some(is_on) => Control::Switch { key, is_on },
        None if choices.is_empty() => Control::Text { key, current },
        None => Control::Choice { key, current, choices },
    };
    Entry { section: row.heading, label: row.label.into(), value, help: row.help.into(), control }
}

/// Returns the row of the provider's API key. `key` is `None` if the provider takes none.
fn api_key_entry(section: &'static str, key: Option<&KeyView>) -> Entry {
    let value = match key {
        None => rich(Role::Dim, "not needed"),
        Some(KeyView { place: None, .. }) => rich(Role::Warning, "○ missing"),
        Some(KeyView { place: Some(place), .. }) => {
            rich(Role::Good, "● set").and(Role::Dim, format!("  {place}"))
        }
    };
    let control = key.map_or(Control::Nothing, |key| Control::ApiKey(key.provider));
    let help =
        "For the anthropic and openai providers. It is kept outside the project, and never shown.";
    Entry { section, label: "API key".into(), value, help: help.into(), control }
}

/// Returns the row of the history's size.
fn disk_entry(overview: &ConfigOverview) -> Entry {
    let content =
        format!("  {} to {}", counted(overview.changes, "change"), counted(overview.files, "file"));
    Entry {
        section: "Disk",
        label: "History".into(),
        value: rich(Role::Text, size(overview.store_bytes)).and(Role::Dim, content),
        help: "`whydid gc` makes it smaller.".into(),
        control: Control::Nothing,
    }
}

/// Returns the row of an agent.
fn agent_entry(agent: &AgentView, now: Time) -> Entry {
    let name = agent.name.clone();
    let (role, state) = match agent.state {
        AgentState::CallsHook => (Role::Good, "● calls a hook"),
        AgentState::Connected { .. } => (Role::Good, "● connected"),
        AgentState::Silent { .. } => (Role::Warning, "● connected"),
        AgentState::TranscriptsOnly { .. } => (Role::Text, "○ transcripts only"),
        AgentState::NotConnected { .. } => (Role::Text, "○ not connected"),
        AgentState::Unknown { .. } => (Role::Bad, "○ unknown"),
    };
    let (help, control) = match &agent.state {
        AgentState::CallsHook => (String::new(), Control::Nothing),
        AgentState::Connected { approval } | AgentState::Silent { approval } => (
            format!("Its hooks run once you {approval}. Enter disconnects it."),
            Control::Disconnect { agent: name },
        ),
        AgentState::TranscriptsOnly { file } | AgentState::NotConnected { file } => {
            (format!("Enter adds whydid's hooks to {file}."), Control::Connect { agent: name })
        }
        AgentState::Unknown { error } => (error.clone(), Control::Nothing),
    };
    let heard = match (agent.last_heard, &agent.state) {
        (Some(time), _) => format!("  heard {} ago", span(now.since(time))),
        (None, AgentState::Silent { .. }) => "  never heard from".to_owned(),
        (None, _) => String::new(),
    };
    let value = rich(role, state).and(Role::Dim, heard);
    Entry { section: "Agents", label: agent.title.clone(), value, help, control }
}
