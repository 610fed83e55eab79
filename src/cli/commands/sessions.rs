//! `whydid sessions`: prints agents' sessions as work logs.

use std::io::Write;

use anyhow::Result;

use crate::app::history::sessions::{self, ChangeWithFiles, SessionChoice, SessionLog, TurnView};
use crate::cli::caller::caller;
use crate::cli::context::Context;
use crate::cli::output::{Output, note, width};
use crate::cli::render::change::{ago, files_line, write_labelled};
use crate::cli::render::style::{AUTHOR, DIM, ID, STRONG, WARNING};
use crate::model::wording::{counted, one_line, printable};
use crate::model::{Cause, Time};

/// Read agents' sessions as work logs: prompts, replies and changes
///
/// The newest session comes first, with its latest turns. Name one to read all of it.
#[derive(clap::Args)]
#[command(after_long_help = "Examples:\n  whydid sessions\n  whydid sessions 87cfe04a")]
pub struct Args {
    /// A session's id, or the start of it
    id: Option<String>,
    /// List every session and every turn
    #[arg(long, conflicts_with = "id")]
    all: bool,
}

impl Args {
    pub fn run(self, context: &Context) -> Result<()> {
        let app = context.open()?;
        let choice = match self.id {
            Some(id) => SessionChoice::Named(id),
            None if self.all || context.json => SessionChoice::All,
            None => SessionChoice::Recent,
        };
        let sessions = sessions::sessions(&app, &caller(), &choice)?;
        let mut out = context.paged_output();
        if context.json {
            for log in sessions.logs() {
                out.json(&log?)?;
            }
            return out.finish();
        }

        let now = app.now();
        for (index, log) in sessions.named_logs().enumerate() {
            let (name, log) = log?;
            if index > 0 {
                writeln!(out)?;
            }
            write_heading(&mut out, &printable(&name), &log, now)?;
            for turn in &log.turns {
                if matches!(choice, SessionChoice::Named(_)) {
                    write_full_turn(&mut out, turn, now)?;
                } else {
                    write_brief_turn(&mut out, turn, now)?;
                }
            }
        }
        out.finish()?;
        if sessions.is_empty() {
            note("No sessions yet. `whydid agents` shows which agents are connected.");
        } else if sessions.omitted > 0 {
            note(format_args!("{} more; `whydid sessions --all` shows them.", sessions.omitted));
        }
        Ok(())
    }
}

fn write_heading(
    out: &mut Output,
    name: &str,
    log: &SessionLog<ChangeWithFiles>,
    now: Time,
) -> Result<()> {
    let agent = printable(&log.agent);
    let omitted = log.omitted_turns;
    let turns = counted(omitted + log.turns.len(), "turn");
    write!(out, "{STRONG}Session{STRONG:#} {ID}{name}{ID:#}  {AUTHOR}{agent}{AUTHOR:#}  ")?;
    writeln!(out, "{DIM}{turns}, last heard {}{DIM:#}", ago(log.last_heard, now))?;
    if omitted > 0 {
        writeln!(out, "  {DIM}`whydid sessions {name}` shows the first {omitted} too{DIM:#}")?;
    }
    Ok(())
}

/// Returns the mark of a turn that did not end as usual, or else nothing.
fn status_mark(turn: &TurnView<ChangeWithFiles>) -> &'static str {
    if turn.is_interrupted {
        " [cut short]"
    } else if turn.is_running {
        " [still running]"
    } else {
        ""
    }
}

/// Writes a turn with its prompt and its reply on one line each.
fn write_brief_turn(out: &mut Output, turn: &TurnView<ChangeWithFiles>, now: Time) -> Result<()> {
    const INDENT: usize = 11;
    let room = width().saturating_sub(INDENT);
    let mark = status_mark(turn);
    let prompt = one_line(turn.prompt_or_placeholder(), room.saturating_sub(mark.len()));
    write!(out, "  {DIM}{:>7}{DIM:#}  ", ago(turn.time, now))?;
    writeln!(out, "{STRONG}{prompt}{STRONG:#}{WARNING}{mark}{WARNING:#}")?;
    if let Some(reply) = &turn.reply {
        writeln!(out, "{:INDENT$}{DIM}↳{DIM:#} {}", "", one_line(reply, room.saturating_sub(2)))?;
    }
    write_changes(out, &turn.details, INDENT)
}

/// Writes a turn with all of its prompt and its reply.
fn write_full_turn(out: &mut Output, turn: &TurnView<ChangeWithFiles>, now: Time) -> Result<()> {
    let age = ago(turn.time, now);
    writeln!(out, "\n{DIM}{age}{DIM:#}{WARNING}{}{WARNING:#}", status_mark(turn))?;
    write_labelled(out, "Prompt", turn.prompt_or_placeholder())?;
    if let Some(reply) = &turn.reply {
        write_labelled(out, "Reply", reply)?;
    }
    write_changes(out, &turn.details, 8)
}

fn write_changes(out: &mut Output, changes: &[ChangeWithFiles], indent: usize) -> Result<()> {
    if changes.is_empty() {
        writeln!(out, "{:indent$}{DIM}no changes{DIM:#}", "")?;
    }
    for change in changes {
        let mut marks = match &change.cause {
            Cause::Candidates(_) => " [may be another's]".to_owned(),
            Cause::Git { action, .. } => format!(" [git {}]", one_line(action, 40)),
            _ => String::new(),
        };
        if let Some(undo) = change.undone_by {
            marks += &format!(" [undone by {undo}]");
        }
        let files = files_line(&change.files, width().saturating_sub(indent + 9 + marks.len()));
        writeln!(out, "{:indent$}{ID}{}{ID:#}  {files}{WARNING}{marks}{WARNING:#}", "", change.id)?;
    }
    Ok(())
}
