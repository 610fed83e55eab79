//! Words the notice that tells an agent, once, that the files are no longer as it left them.

use anyhow::Result;

use super::{agent_notices, begin};
use crate::engine::project::Engine;
use crate::engine::query::{self, session_key};
use crate::model::{Cause, Change, ChangeId, Operation};
use crate::store::Snapshot;

/// How many of the latest operations a notice describes.
const MAX_OPERATIONS: usize = 5;

/// How many prompts a notice quotes for each operation.
const MAX_PROMPTS: usize = 3;

/// How many files a notice names.
const MAX_FILES: usize = 12;

/// How much of a prompt a notice quotes.
const MAX_PROMPT_CHARS: usize = 80;

/// Returns what a session should be told, if anything. Each notice is given only once.
pub fn take_notice(engine: &Engine, agent: &str, session: &str) -> Result<Option<String>> {
    let session = session_key(agent, session);
    // Most hooks have nothing to tell, and need not wait for the lock.
    if agent_notices::pending_notices(&engine.snapshot()?, session)?.is_empty() {
        return Ok(None);
    }
    let mut tx = begin::begin(engine)?;
    let operations = agent_notices::dequeue_notices(&mut tx, session)?;
    let mut notice = None;
    if tx.settings.config.tell_agents {
        notice = notice_text(tx.snapshot(), &operations)?;
    }
    tx.commit()?;
    Ok(notice)
}

fn notice_text(snapshot: &Snapshot, operations: &[ChangeId]) -> Result<Option<String>> {
    let operations = find_changes(snapshot, operations)?;
    // An undo that was redone before the agent heard of it is no news.
    let files = query::combined_files(snapshot, &operations)?;
    if files.is_empty() {
        return Ok(None);
    }
    let mut lines =
        vec!["whydid: the user has changed this project's files on purpose.".to_owned()];
    for operation in &operations[operations.len().saturating_sub(MAX_OPERATIONS)..] {
        lines.push(format!("- {}", describe_operation(snapshot, operation)?));
    }
    let files: Vec<_> =
        files.iter().map(|file| format!("{} ({})", file.path, file.status().name())).collect();
    lines.push(format!("Files: {}.", join_at_most(&files, MAX_FILES)));
    lines.push(
        "Read them again before you rely on them, and do not redo work that was taken out unless asked."
            .into(),
    );
    Ok(Some(lines.join("\n")))
}

fn describe_operation(snapshot: &Snapshot, operation: &Change) -> Result<String> {
    let Cause::Operation(Operation::Undo { partly, .. }) = &operation.cause else {
        return Ok("Restored files to an earlier state.".into());
    };
    let undone = find_changes(snapshot, &operation.cause.undone())?;
    if undone.iter().any(|change| matches!(change.cause, Cause::Operation(_))) {
        let title = quoted_title(snapshot, operation)?;
        return Ok(format!("Reversed an earlier undo or restore: {title}."));
    }
    let prompts: Vec<_> =
        undone.iter().map(|change| quoted_title(snapshot, change)).collect::<Result<_>>()?;
    let part = if partly.is_empty() { "" } else { "part of " };
    Ok(format!("Undid {part}the work done for {}.", join_at_most(&prompts, MAX_PROMPTS)))
}

/// Returns those of the changes that the history still has.
fn find_changes(snapshot: &Snapshot, ids: &[ChangeId]) -> Result<Vec<Change>> {
    let mut changes = Vec::new();
    for id in ids {
        changes.extend(query::find_change(snapshot, *id)?);
    }
    Ok(changes)
}

/// Returns the start of a change's title, on one line and in quotes.
fn quoted_title(snapshot: &Snapshot, change: &Change) -> Result<String> {
    let title = query::change_title(snapshot, change)?;
    let line = title.split_whitespace().collect::<Vec<_>>().join(" ");
    Ok(match line.char_indices().nth(MAX_PROMPT_CHARS) {
        Some((cut, _)) => format!("\"{}…\"", &line[..cut]),
        None => format!("\"{line}\""),
    })
}

/// Joins the first `limit` items with commas, and counts the rest.
fn join_at_most(items: &[String], limit: usize) -> String {
    if items.len() <= limit {
        return items.join(", ");
    }
    format!("{} and {} more", items[..limit].join(", "), items.len() - limit)
}
