use std::io::Write;

use anyhow::Result;
use serde_json::{Value, json};

use crate::cli::Context;
use crate::cli::output::{Output, note, width};
use crate::cli::render::change::{age, file_line, labelled};
use crate::cli::render::json;
use crate::cli::render::style::{AUTHOR, DIM, ID, STRONG, WARNING};
use crate::engine::query;
use crate::model::wording::{counted, one_line, printable};
use crate::model::{Cause, Change, Session, Time, Turn};
use crate::store::Snapshot;

const USUAL_SESSIONS: usize = 10;

/// Of each session in the overview, the last turns.
const USUAL_TURNS: usize = 5;

const NO_PROMPT: &str = "(no prompt recorded)";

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
        let engine = context.open()?;
        context.catch_up(&engine);
        let snapshot = engine.snapshot()?;
        let all = query::list_sessions(&snapshot)?;
        let picked = self.id.as_deref().map(|id| query::find_session(&snapshot, id)).transpose()?;
        let is_whole = self.all || picked.is_some() || context.json;
        let sessions = if picked.is_some() { picked.as_slice() } else { &all };
        let shown =
            if is_whole { sessions } else { &sessions[..sessions.len().min(USUAL_SESSIONS)] };
        let mut out = context.paged_output();
        for (index, session) in shown.iter().enumerate() {
            let turns = query::session_turns(&snapshot, session)?;
            if context.json {
                out.json(&to_json(&snapshot, session, &turns)?)?;
                continue;
            }
            let name = printable(&session.short_name(&all));
            let gap = if index > 0 { "\n" } else { "" };
            write!(
                out,
                "{gap}{STRONG}Session{STRONG:#} {ID}{name}{ID:#}  {AUTHOR}{}{AUTHOR:#}  ",
                printable(&session.agent)
            )?;
            writeln!(
                out,
                "{DIM}{}, last heard {}{DIM:#}",
                counted(turns.len(), "turn"),
                age(session.last_heard)
            )?;
            let hidden = if is_whole { 0 } else { turns.len().saturating_sub(USUAL_TURNS) };
            if hidden > 0 {
                writeln!(
                    out,
                    "  {DIM}`whydid sessions {name}` shows the first {hidden} too{DIM:#}"
                )?;
            }
            for turn in &turns[hidden..] {
                let write = if picked.is_some() { write_in_full } else { write_in_brief };
                write(&mut out, &snapshot, turn)?;
            }
        }
        out.finish()?;
        if all.is_empty() && !context.json {
            note("No sessions yet. `whydid agents` shows which agents are connected.");
        } else if shown.len() < sessions.len() {
            note(format_args!(
                "{} more; `whydid sessions --all` shows them.",
                sessions.len() - shown.len()
            ));
        }
        Ok(())
    }
}

fn mark(turn: &Turn) -> &'static str {
    match turn.ended {
        _ if turn.interrupted => " [cut short]",
        None if turn.is_running(Time::now()) => " [still running]",
        _ => "",
    }
}

fn write_in_brief(out: &mut Output, snapshot: &Snapshot, turn: &Turn) -> Result<()> {
    let room = width().saturating_sub(11);
    let prompt = one_line(
        turn.prompt().as_deref().unwrap_or(NO_PROMPT),
        room.saturating_sub(mark(turn).len()),
    );
    write!(out, "  {DIM}{:>7}{DIM:#}  ", age(turn.started.time))?;
    writeln!(out, "{STRONG}{prompt}{STRONG:#}{WARNING}{}{WARNING:#}", mark(turn))?;
    if let Some(reply) = &turn.reply {
        writeln!(out, "{:11}{DIM}↳{DIM:#} {}", "", one_line(reply, room.saturating_sub(2)))?;
    }
    write_changes(out, snapshot, turn, 11)
}

fn write_in_full(out: &mut Output, snapshot: &Snapshot, turn: &Turn) -> Result<()> {
    writeln!(out, "\n{DIM}{}{DIM:#}{WARNING}{}{WARNING:#}", age(turn.started.time), mark(turn))?;
    labelled(out, "Prompt", turn.prompt().as_deref().unwrap_or(NO_PROMPT))?;
    turn.reply.as_ref().map(|reply| labelled(out, "Reply", reply)).transpose()?;
    write_changes(out, snapshot, turn, 8)
}

fn write_changes(out: &mut Output, snapshot: &Snapshot, turn: &Turn, indent: usize) -> Result<()> {
    if turn.changes.is_empty() {
        writeln!(out, "{:indent$}{DIM}no changes{DIM:#}", "")?;
    }
    for change in changes_of(snapshot, turn)? {
        let kind = match &change.cause {
            Cause::Candidates(_) => " [may be another's]".into(),
            Cause::Git { action, .. } => format!(" [git {}]", one_line(action, 40)),
            _ => String::new(),
        };
        let undone =
            query::undone_by(snapshot, &change)?.map(|undo| format!(" [undone by {undo}]"));
        let marks = kind + undone.as_deref().unwrap_or_default();
        let files = file_line(
            &query::change_files(snapshot, &change)?,
            width().saturating_sub(indent + 9 + marks.len()),
        );
        writeln!(out, "{:indent$}{ID}{}{ID:#}  {files}{WARNING}{marks}{WARNING:#}", "", change.id)?;
    }
    Ok(())
}

fn changes_of(snapshot: &Snapshot, turn: &Turn) -> Result<Vec<Change>> {
    turn.changes.iter().map(|id| query::get_change(snapshot, *id)).collect()
}

fn to_json(snapshot: &Snapshot, session: &Session, turns: &[Turn]) -> Result<Value> {
    let turn = |turn: &Turn| {
        let (unsure, own): (Vec<_>, Vec<_>) = changes_of(snapshot, turn)?
            .into_iter()
            .partition(|change| matches!(change.cause, Cause::Candidates(_)));
        let ids = |changes: Vec<Change>| {
            changes.iter().map(|change| change.id.to_string()).collect::<Vec<_>>()
        };
        Ok(json!({
            "prompt": turn.prompt(),
            "reply": turn.reply,
            "time": json::time(turn.started.time),
            "running": turn.is_running(Time::now()),
            "interrupted": turn.interrupted,
            "changes": ids(own),
            "candidate_for": ids(unsure),
        }))
    };
    Ok(json!({
        "id": session.id,
        "agent": session.agent,
        "last_heard": json::time(session.last_heard),
        "turns": turns.iter().map(turn).collect::<Result<Vec<_>>>()?,
    }))
}
