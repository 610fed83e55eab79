//! `whydid agents`: shows which agents are connected, and connects or disconnects one.

use std::io::Write;

use anyhow::Result;

use crate::app::App;
use crate::app::agents::{self, AgentState, AgentView, Connections, HookEdit};
use crate::cli::Context;
use crate::cli::output::warn;
use crate::cli::render::style::{DIM, GOOD, WARNING};
use crate::model::wording::{one_line, printable, span};
use crate::model::{ErrorReport, Time};

/// Show which agents are connected, or connect one
///
/// Connecting adds whydid's hooks to the agent's file in this project, beside any of your own.
/// Claude Code is followed through its transcripts even without them.
#[derive(clap::Args)]
#[command(after_long_help = "Examples:\n  whydid agents\n  whydid agents connect codex")]
pub struct Args {
    #[command(subcommand)]
    action: Option<Action>,
}

#[derive(clap::Subcommand)]
enum Action {
    /// Add whydid's hooks to an agent's settings in this project
    #[command(after_long_help = "Example:\n  whydid agents connect codex")]
    Connect {
        #[arg(help = agents::name_list())]
        name: String,
    },
    /// Take whydid's hooks out again, and leave the rest of the file
    #[command(after_long_help = "Example:\n  whydid agents disconnect cursor")]
    Disconnect {
        #[arg(help = agents::name_list())]
        name: String,
    },
}

impl Args {
    pub fn run(self, context: &Context) -> Result<()> {
        let app = context.open()?;
        match self.action {
            None => show_all(context, &app),
            Some(Action::Connect { name }) => {
                let edit = agents::connect(&app, &name)?;
                show_edit(context, &app, edit.name, &describe_connection(&edit))
            }
            Some(Action::Disconnect { name }) => {
                let edit = agents::disconnect(&app, &name)?;
                show_edit(context, &app, edit.name, &describe_disconnection(&edit))
            }
        }
    }
}

fn show_all(context: &Context, app: &App) -> Result<()> {
    context.catch_up(app);
    let mut out = context.output();
    for agent in agents::list(app)? {
        if context.json {
            out.json(&agent)?;
        } else {
            write_agent(&mut out, &agent, app.now())?;
        }
    }
    out.finish()
}

/// Prints `message`, or with `--json` the state in which an edit left the agent called `name`.
fn show_edit(context: &Context, app: &App, name: &str, message: &str) -> Result<()> {
    let mut out = context.output();
    if !context.json {
        writeln!(out, "{message}")?;
    } else if let Some(agent) = agents::list(app)?.iter().find(|agent| agent.name == name) {
        out.json(agent)?;
    }
    out.finish()
}

fn describe_connection(edit: &HookEdit) -> String {
    let HookEdit { title, file, approval, .. } = edit;
    let outcome = if edit.changed {
        format!("{GOOD}Connected {title}{GOOD:#} in {file}.")
    } else {
        format!("{title} is connected already, in {file}.")
    };
    format!("{outcome}\n  Its hooks run once you {approval}.")
}

fn describe_disconnection(edit: &HookEdit) -> String {
    let HookEdit { title, file, .. } = edit;
    if edit.changed {
        format!("Disconnected {title}: whydid's hooks are out of {file}.")
    } else {
        format!("{title} was not connected.")
    }
}

/// Writes an agent's row, and below it any advice.
fn write_agent(out: &mut impl Write, agent: &AgentView, now: Time) -> Result<()> {
    let name = one_line(&agent.name, 24);
    let (style, state) = match agent.state {
        AgentState::CallsHook => (GOOD, "calls a hook"),
        AgentState::Connected { .. } => (GOOD, "connected"),
        AgentState::Silent { .. } => (WARNING, "connected"),
        AgentState::TranscriptsOnly { .. } | AgentState::NotConnected { .. } => {
            (DIM, "not connected")
        }
        AgentState::Unknown { .. } => (WARNING, "unknown"),
    };
    let last_heard = match agent.last_heard.map(|time| span(now.since(time))) {
        None => "never heard from".to_owned(),
        Some(age) if agent.last_hook.is_none() => {
            format!("last heard {age} ago, by its transcript")
        }
        Some(age) => format!("last heard {age} ago"),
    };
    writeln!(out, "{name:8} {style}{state:14}{style:#} {last_heard}")?;
    let advice = match &agent.state {
        AgentState::CallsHook | AgentState::Connected { .. } => return Ok(()),
        AgentState::Silent { approval } => format!("its hooks run once you {approval}"),
        AgentState::TranscriptsOnly { .. } => {
            format!("followed by its transcripts; `whydid agents connect {name}` is more exact")
        }
        AgentState::NotConnected { .. } => {
            format!("`whydid agents connect {name}` records its prompts")
        }
        AgentState::Unknown { error } => printable(error),
    };
    Ok(writeln!(out, "{:8} {DIM}{advice}{DIM:#}", "")?)
}

/// Says which agents were connected, and warns of each that was not.
pub fn write_connections(out: &mut impl Write, connections: &Connections) -> Result<()> {
    for edit in &connections.done {
        writeln!(out, "{}", describe_connection(edit))?;
    }
    for (_, error) in &connections.failed {
        warn(ErrorReport::of(error));
    }
    Ok(())
}

/// Lists the agents whose hooks are in place and have never run, if there are any.
pub fn write_silent_agents(out: &mut impl Write, agents: &[AgentView]) -> Result<()> {
    let mut rows = String::new();
    for agent in agents {
        if let AgentState::Silent { approval } = agent.state {
            rows += &format!("  {:8} {DIM}{approval}{DIM:#}\n", agent.name);
        }
    }
    if !rows.is_empty() {
        write!(out, "\n{WARNING}Connected, but their hooks have never run:{WARNING:#}\n{rows}")?;
    }
    Ok(())
}
