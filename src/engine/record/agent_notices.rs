//! Telling an agent, once, that the files are no longer as it left them.

use std::collections::BTreeSet;

use anyhow::Result;

use super::begin;
use super::transaction::Transaction;
use crate::engine::project::Engine;
use crate::engine::query::{self, session_key};
use crate::model::{Cause, Change, ChangeId, Operation, Turn, TurnId};
use crate::store::tables::{self, UNTOLD};
use crate::store::{Order, Snapshot};

/// A note names at most this many operations, and this many prompts and files for each.
const OPERATIONS: usize = 5;

const PROMPTS: usize = 3;

const FILES: usize = 12;

const PROMPT_LETTERS: usize = 80;

/// A restore is announced to the sessions of this many of the turns that it goes back past.
const RECENT_TURNS: usize = 200;

/// What a session should be told, if anything. It is given only once.
pub fn take_notice(engine: &Engine, agent: &str, session: &str) -> Result<Option<String>> {
    let session = session_key(agent, session);
    if pending_notices(&engine.snapshot()?, session)?.is_empty() {
        return Ok(None);
    }
    let mut tx = begin::begin(engine)?;
    let untold = pending_notices(tx.snapshot(), session)?;
    let note = notice_text(tx.snapshot(), &untold)?.filter(|_| tx.settings.config.tell_agents);
    untold.into_iter().for_each(|id| tx.writer.remove(UNTOLD, &(session, id)));
    tx.commit()?;
    Ok(note)
}

/// Marks an operation as news for the sessions whose work it affects.
pub fn queue_notices(tx: &mut Transaction, operation: &Change) -> Result<()> {
    if tx.settings.config.tell_agents {
        for turn in affected_turns(tx.snapshot(), operation)? {
            tx.writer.put(UNTOLD, &(session_key(&turn.agent, &turn.session), operation.id), &())?;
        }
    }
    Ok(())
}

fn pending_notices(snapshot: &Snapshot, session: u64) -> Result<Vec<ChangeId>> {
    let range = (session, ChangeId(0))..=(session, ChangeId(u64::MAX));
    snapshot.rows(UNTOLD, range, Order::Ascending)?.map(|row| Ok(row?.0.1)).collect()
}

fn affected_turns(snapshot: &Snapshot, operation: &Change) -> Result<Vec<Turn>> {
    let (mut turns, mut seen) = (BTreeSet::new(), BTreeSet::new());
    let mut changes = vec![operation.clone()];
    while let Some(change) = changes.pop() {
        turns.extend(change.cause.turns());
        for id in change.cause.undone().into_iter().filter(|id| seen.insert(*id)) {
            changes.extend(query::find_change(snapshot, id)?);
        }
        if let Cause::Operation(Operation::Restore { to, .. } | Operation::Fork { from: to, .. }) =
            change.cause
        {
            let since =
                snapshot.get(tables::STATES, &to)?.map(|state| state.time).unwrap_or_default();
            for row in snapshot
                .rows(tables::TURN_ENDS, (since, TurnId(0)).., Order::Descending)?
                .take(RECENT_TURNS)
            {
                turns.insert(row?.0.1);
            }
        }
    }
    turns.into_iter().map(|id| query::get_turn(snapshot, id)).collect()
}

fn notice_text(snapshot: &Snapshot, untold: &[ChangeId]) -> Result<Option<String>> {
    let operations = untold.iter().filter_map(|id| query::find_change(snapshot, *id).transpose());
    let operations = operations.collect::<Result<Vec<_>>>()?;
    // An undo that was redone before the agent heard of it is no news.
    let files = query::combined_files(snapshot, &operations)?;
    if files.is_empty() {
        return Ok(None);
    }
    let mut lines =
        vec!["whydid: the user has changed this project's files on purpose.".to_owned()];
    for operation in &operations[operations.len().saturating_sub(OPERATIONS)..] {
        lines.push(format!("- {}", describe(snapshot, operation)?));
    }
    let files: Vec<_> =
        files.iter().map(|file| format!("{} ({})", file.path, file.status().name())).collect();
    lines.push(format!("Files: {}.", listed(&files, FILES)));
    lines.push("Read them again before you rely on them, and do not redo work that was taken out unless asked.".into());
    Ok(Some(lines.join("\n")))
}

fn describe(snapshot: &Snapshot, operation: &Change) -> Result<String> {
    let Cause::Operation(Operation::Undo { partly, .. }) = &operation.cause else {
        return Ok("Restored files to an earlier state.".into());
    };
    let undone = operation
        .cause
        .undone()
        .into_iter()
        .filter_map(|id| query::find_change(snapshot, id).transpose());
    let undone = undone.collect::<Result<Vec<_>>>()?;
    if undone.iter().any(|change| matches!(change.cause, Cause::Operation(_))) {
        return Ok(format!(
            "Reversed an earlier undo or restore: {}.",
            quoted(&query::change_title(snapshot, operation)?)
        ));
    }
    let prompts = undone
        .iter()
        .map(|change| Ok(quoted(&query::change_title(snapshot, change)?)))
        .collect::<Result<Vec<_>>>()?;
    let part = if partly.is_empty() { "" } else { "part of " };
    Ok(format!("Undid {part}the work done for {}.", listed(&prompts, PROMPTS)))
}

fn quoted(text: &str) -> String {
    let line = text.split_whitespace().collect::<Vec<_>>().join(" ");
    match line.char_indices().nth(PROMPT_LETTERS) {
        Some((cut, _)) => format!("\"{}…\"", &line[..cut]),
        None => format!("\"{line}\""),
    }
}

fn listed(items: &[String], limit: usize) -> String {
    match items.split_at_checked(limit) {
        Some((first, rest)) if !rest.is_empty() => {
            format!("{} and {} more", first.join(", "), rest.len())
        }
        _ => items.join(", "),
    }
}
