//! What the settings view lists.

use anyhow::Result;

use crate::ai::Explainer;
use crate::app::App;
use crate::app::agents::{AgentState, AgentView};
use crate::config::{self, Setting};
use crate::engine::query;
use crate::model::wording::{counted, size, span};
use crate::model::{ProjectPath, Provider, Time};
use crate::sandbox;
use crate::tui::rich::{Rich, rich};
use crate::tui::theme::{self, Role, Theme};

#[derive(Clone)]
pub struct Entry {
    pub section: &'static str,
    pub label: String,
    pub value: Rich,
    pub help: String,
    pub control: Control,
}

/// What Enter does.
#[derive(Clone)]
pub enum Control {
    Nothing,
    Connect {
        agent: String,
    },
    Disconnect {
        agent: String,
    },
    Key(Provider),
    /// The setting's key, and its value as it would be typed.
    Text(&'static str, String),
    Choice(&'static str, String, Vec<String>),
    Switch(&'static str, bool),
}

const AI: &str = "AI summaries";

/// Section, key, label and help.
#[rustfmt::skip]
const SETTINGS: [[&str; 4]; 8] = [
    ["Tests", "test_command", "Command", "What Find what broke runs, in the project's top folder. Left empty, it is detected."],
    [AI, "ai.provider", "Provider", "auto has Claude Code and Codex summarise only their own changes, so nobody new sees your code."],
    [AI, "ai.model", "Model", "Left empty, the provider's default is used."],
    [AI, "ai.monthly_limit", "Monthly limit", "The most requests to make in a month."],
    [AI, "ai.send_prompt", "Send prompts", "Whether a request may hold your prompt and the agent's reply. Secrets are redacted."],
    [AI, "ai.send_diff", "Send diffs", "Whether a request may hold the changed lines. Unchanged source is never sent."],
    ["Look", "theme", "Theme", "auto follows the terminal's background. A terminal with 16 colours always gets ansi."],
    ["Look", "mouse", "Mouse", "With this off, the terminal's own text selection works without Shift."],
];

pub fn read(engine: &App) -> Result<Vec<Entry>> {
    let (explainer, status) = (Explainer::new(engine), query::project_status(engine)?);
    let settings = config::project_settings(&explainer)?;
    let mut entries: Vec<_> = status
        .agents
        .iter()
        .map(|agent| agent_entry(&AgentView::of(agent), engine.now()))
        .collect();
    for [section, key, label, help] in SETTINGS {
        let setting = Setting::named(settings.clone(), key)?;
        let (value, control) = control(engine, key, &setting);
        entries.push(Entry { section, label: label.into(), value, help: help.into(), control });
        if key == "ai.model" {
            entries.push(api_key(&explainer)?);
        }
    }
    let held = format!(
        "  {} to {}",
        counted(status.changes, "change"),
        counted(status.head.files as usize, "file")
    );
    entries.push(Entry {
        section: "Disk",
        label: "History".into(),
        value: rich(Role::Text, size(status.store_bytes)).and(Role::Dim, held),
        help: "`whydid gc` makes it smaller.".into(),
        control: Control::Nothing,
    });
    Ok(entries)
}

fn control(engine: &App, key: &'static str, setting: &Setting) -> (Rich, Control) {
    let text = setting.text();
    let value = rich(Role::Text, &text);
    match (key, setting.value.as_bool()) {
        (_, Some(true)) => (rich(Role::Good, "● on"), Control::Switch(key, true)),
        (_, Some(false)) => (rich(Role::Dim, "○ off"), Control::Switch(key, false)),
        ("ai.provider", _) => {
            (value, Control::Choice(key, text, Provider::ALL.map(|it| it.to_string()).into()))
        }
        ("theme", _) => {
            (value, Control::Choice(key, text, Theme::names(&theme::folder(engine.user()))))
        }
        ("test_command", _) if text.is_empty() => {
            let detected = sandbox::test_command(engine, &ProjectPath::root())
                .map(|it| format!("detected: {}", it.command.text));
            (rich(Role::Dim, detected.as_deref().unwrap_or("none")), Control::Text(key, text))
        }
        _ if text.is_empty() => (rich(Role::Dim, "default"), Control::Text(key, text)),
        _ => (value, Control::Text(key, text)),
    }
}

fn api_key(explainer: &Explainer) -> Result<Entry> {
    let provider = config::ai_settings(explainer)?.provider;
    let (value, control) = match provider {
        Provider::Anthropic | Provider::Openai => {
            match config::key_place(&explainer.outside, provider)? {
                Some(place) => (
                    rich(Role::Good, "● set").and(Role::Dim, format!("  {place}")),
                    Control::Key(provider),
                ),
                None => (rich(Role::Warning, "○ missing"), Control::Key(provider)),
            }
        }
        _ => (rich(Role::Dim, "not needed"), Control::Nothing),
    };
    let help =
        "For the anthropic and openai providers. It is kept outside the project, and never shown.";
    Ok(Entry { section: AI, label: "API key".into(), value, help: help.into(), control })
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
