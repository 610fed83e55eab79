use std::io::Write;

use anyhow::{Context as _, Result, bail};
use serde_json::{Value, json};

use crate::agents::setup::{AGENTS, Agent, Program};
use crate::cli::Context;
use crate::cli::output::warn;
use crate::cli::render::change::age;
use crate::cli::render::json;
use crate::cli::render::style::{DIM, GOOD, WARNING};
use crate::engine::project::Engine;
use crate::engine::query::{self, AgentStatus};
use crate::engine::record;
use crate::model::wording::{one_line, printable};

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
        /// claude, codex or cursor
        name: String,
    },
    /// Take whydid's hooks out again, and leave the rest of the file
    #[command(after_long_help = "Example:\n  whydid agents disconnect cursor")]
    Disconnect {
        /// claude, codex or cursor
        name: String,
    },
}

impl Args {
    pub fn run(self, context: &Context) -> Result<()> {
        let engine = context.open()?;
        let mut out = context.output();
        let (only, said) = match self.action {
            None => {
                context.catch_up(&engine);
                (None, None)
            }
            Some(Action::Connect { name }) => {
                let agent = Agent::named(&name)?;
                (Some(agent), Some(record::as_one_change(&engine, || connect(&engine, &agent))?))
            }
            Some(Action::Disconnect { name }) => {
                let agent = Agent::named(&name)?;
                let said = match record::as_one_change(&engine, || agent.disconnect(engine.root()))?
                {
                    true => format!(
                        "Disconnected {}: whydid's hooks are out of {}.",
                        agent.title, agent.file
                    ),
                    false => format!("{} was not connected.", agent.title),
                };
                (Some(agent), Some(said))
            }
        };
        let mut agents = query::agent_statuses(&engine)?;
        agents.retain(|status| only.is_none() || status.agent == only);
        match said {
            _ if context.json => agents.iter().try_for_each(|status| out.json(&to_json(status)))?,
            Some(said) => writeln!(out, "{said}")?,
            None => agents.iter().try_for_each(|status| write_agent(&mut out, status))?,
        }
        out.finish()
    }
}

/// Returns what to tell the user.
fn connect(engine: &Engine, agent: &Agent) -> Result<String> {
    let path = std::env::current_exe().context("cannot tell where whydid is")?;
    let program = Program { path, home: engine.user().home.clone() };
    let Agent { title, file, approval, .. } = agent;
    let done = match agent.connect(engine.root(), &program)? {
        true => format!("{GOOD}Connected {title}{GOOD:#} in {file}."),
        false => format!("{title} is connected already, in {file}."),
    };
    Ok(format!("{done}\n  Its hooks run once you {approval}."))
}

/// Connects every agent whose file allows it, and then fails if one did not.
pub fn connect_all(engine: &Engine, out: &mut impl Write) -> Result<()> {
    let mut failed = Vec::new();
    for agent in &AGENTS {
        match connect(engine, agent) {
            Ok(said) => writeln!(out, "{said}")?,
            Err(error) => {
                warn(format_args!("{error:#}"));
                failed.push(agent.name);
            }
        }
    }
    if let Some(first) = failed.first() {
        bail!(
            "could not connect {}\nhint: put that right, then run `whydid agents connect {first}`",
            failed.join(" or ")
        );
    }
    Ok(())
}

fn write_agent(out: &mut impl Write, status: &AgentStatus) -> Result<()> {
    let (heard, name) = (status.heard, one_line(&status.name, 24));
    let (style, state) = match (&status.connected, status.agent) {
        (_, None) => (GOOD, "calls a hook"),
        (Ok(true), _) if status.is_silent() => (WARNING, "connected"),
        (Ok(true), _) => (GOOD, "connected"),
        (Ok(false), _) => (DIM, "not connected"),
        (Err(_), _) => (WARNING, "unknown"),
    };
    let last = match heard.by_hook.max(heard.by_transcript) {
        Some(time) if heard.by_hook.is_none() => {
            format!("last heard {}, by its transcript", age(time))
        }
        Some(time) => format!("last heard {}", age(time)),
        None => "never heard from".into(),
    };
    writeln!(out, "{name:8} {style}{state:14}{style:#} {last}")?;
    let advice = match (&status.connected, status.agent) {
        (Err(error), _) => printable(error),
        (Ok(true), Some(agent)) if status.is_silent() => {
            format!("its hooks run once you {}", agent.approval)
        }
        (Ok(false), Some(_)) if name == "claude" => {
            "followed by its transcripts; `whydid agents connect claude` is more exact".into()
        }
        (Ok(false), Some(_)) => format!("`whydid agents connect {name}` records its prompts"),
        _ => return Ok(()),
    };
    Ok(writeln!(out, "{:8} {DIM}{advice}{DIM:#}", "")?)
}

/// Flags the agents whose hooks are in place and have never run.
pub fn write_silent(out: &mut impl Write, agents: &[AgentStatus]) -> Result<()> {
    let silent: Vec<_> = agents
        .iter()
        .filter(|status| status.is_silent())
        .filter_map(|status| status.agent)
        .collect();
    if !silent.is_empty() {
        writeln!(out, "\n{WARNING}Connected, but their hooks have never run:{WARNING:#}")?;
    }
    silent.iter().try_for_each(|agent| {
        Ok(writeln!(out, "  {:8} {DIM}{}{DIM:#}", agent.name, agent.approval)?)
    })
}

pub fn to_json(status: &AgentStatus) -> Value {
    let heard = status.heard;
    json!({
        "name": status.name,
        "connected": status.connected == Ok(true),
        "file": status.agent.map(|agent| agent.file),
        "error": status.connected.as_ref().err(),
        "last_heard": heard.by_hook.max(heard.by_transcript).map(json::time),
        "last_hook": heard.by_hook.map(json::time),
    })
}
