//! Writes a prompt that has an agent revert or continue a change to a file.

use std::slice;

use anyhow::Result;

use super::client::Client;
use super::explainer::Explainer;
use super::generate::{GeneratedText, generate};
use super::markdown::markdown_block;
use super::material::{MAX_CHANGES, turn_of};
use super::prose::shorten_to_line;
use super::shareable::{Body, Sharing};
use super::task::Task;
use crate::engine::query::{self, FileEvent, FileHistory};
use crate::engine::rewind::{self, UndoRequest};
use crate::model::wording::printable_lines;
use crate::model::{Cause, ChangeId, Error, ErrorKind, ErrorReport, Hint, Operation, ProjectPath};
use crate::store::Snapshot;

const MAX_DIFF_LINES: usize = 150;

const DIFF_CONTEXT_LINES: usize = 2;

/// The most characters that are quoted of the change's own prompt, and of its reply.
const MAX_QUOTE_CHARS: usize = 600;

/// The most characters that are quoted of a later change's title.
const MAX_TITLE_CHARS: usize = 160;

/// Says what a prompt should get an agent to do about a change.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Goal {
    Revert,
    Continue,
}

/// Holds the part of a file's history that a prompt is about.
struct Subject<'a> {
    target: &'a FileEvent,
    /// The changes after it that still stand, oldest first, without undos.
    later: Vec<&'a FileEvent>,
}

/// Returns a prompt to paste into an agent, about `change` or else the file's latest edit. A model
/// words it if one may be asked. The facts about later work always come from the history.
pub fn agent_prompt(
    explainer: &Explainer,
    path: &ProjectPath,
    change: Option<ChangeId>,
    goal: Goal,
    instruction: Option<&str>,
) -> Result<GeneratedText> {
    let snapshot = explainer.engine.snapshot()?;
    let file = query::file_history(&snapshot, path)?;
    let Some(subject) = find_subject(&snapshot, &file, change)? else {
        return Err(no_subject_error(path, change).into());
    };
    let target = subject.target;
    let order = word_order(path, target.change.id, goal, instruction);
    let warning = later_work_warning(&snapshot, path, &subject, goal)?;
    let fallback =
        fill_template(&mut Sharing::new(explainer, &snapshot)?, &subject, &order, &warning)?;
    let agent = turn_of(&snapshot, &target.change)?.map(|turn| turn.agent);
    drop(snapshot);
    if Client::new(explainer)?.router.provider_for(agent.as_deref()).is_none() {
        return Ok(GeneratedText::without_model(fallback));
    }

    let newest_first = subject.later.iter().rev().take(MAX_CHANGES - 1).chain([&target]);
    let changes: Vec<_> = newest_first.map(|event| event.change.clone()).collect();
    let task = Task::AgentPrompt { brief: format!("{order}\n{warning}") };
    match generate(explainer, &task, &changes, &[path.clone(), target.path.clone()]) {
        Ok(mut generated) => {
            generated.text = format!("{}\n\n{warning}\n", generated.text.trim_end());
            Ok(generated)
        }
        Err(error) => {
            let note = format!("written without AI: {}", ErrorReport::of(&error));
            Ok(GeneratedText { text: fallback, by: None, note: Some(note) })
        }
    }
}

/// Finds `change` in the file's history, or else its latest edit that is not undone.
fn find_subject<'a>(
    snapshot: &Snapshot,
    file: &'a FileHistory,
    change: Option<ChangeId>,
) -> Result<Option<Subject<'a>>> {
    let mut later = Vec::new();
    for event in &file.events {
        let cause = &event.change.cause;
        let is_standing = query::undone_by(snapshot, &event.change)?.is_none();
        let is_target = match change {
            Some(id) => event.change.id == id,
            None => cause.is_edit() && is_standing,
        };
        if is_target {
            later.reverse();
            return Ok(Some(Subject { target: event, later }));
        }
        if is_standing && !matches!(cause, Cause::Operation(Operation::Undo { .. })) {
            later.push(event);
        }
    }
    Ok(None)
}

fn no_subject_error(path: &ProjectPath, change: Option<ChangeId>) -> Error {
    match change {
        Some(id) => Error::new(ErrorKind::NotFound, format!("{id} did not touch {path}"))
            .hint(Hint::run(format!("whydid why {path}"), "lists the changes that did")),
        None => Error::new(
            ErrorKind::NotFound,
            format!("{path} has no recorded edit to write a prompt about"),
        ),
    }
}

/// Returns the sentence that tells the agent what to do, and then the user's own instruction.
fn word_order(path: &ProjectPath, id: ChangeId, goal: Goal, instruction: Option<&str>) -> String {
    let order = match goal {
        Goal::Revert => format!("Revert what change {id} did to {path}, and nothing else."),
        Goal::Continue => format!("Continue the work that change {id} began in {path}."),
    };
    match instruction {
        Some(instruction) => format!("{order} {}", instruction.trim()),
        None => order,
    }
}

/// Says what later work the agent must keep, and whether that is in the way of a revert. It names
/// changes by id only, since it goes to a model whoever made them.
fn later_work_warning(
    snapshot: &Snapshot,
    path: &ProjectPath,
    subject: &Subject,
    goal: Goal,
) -> Result<String> {
    let Subject { target, later } = subject;
    if later.is_empty() {
        return Ok(format!("No later change touches {path}."));
    }
    let later_ids: Vec<_> = later.iter().map(|event| event.change.id).collect();
    let keep = format!("Later work in {path} must be kept: {}.", join_ids(&later_ids));
    if goal == Goal::Continue || matches!(target.change.cause, Cause::Init { .. }) {
        return Ok(keep);
    }
    let request = UndoRequest {
        changes: vec![target.change.id],
        only: vec![target.path.clone()],
        ..Default::default()
    };
    let overlaps = rewind::plan_undo(snapshot, &request)?.overlaps;
    if overlaps.is_empty() {
        return Ok(format!("{keep} None of it overlaps the lines to revert."));
    }
    let blockers: Vec<_> =
        overlaps.iter().flat_map(|overlap| overlap.blockers.iter().copied()).collect();
    let blockers = if blockers.is_empty() { "later work".into() } else { join_ids(&blockers) };
    Ok(format!(
        "{keep} A clean revert is impossible: {blockers} changed the same lines. Rework those \
         lines so that the later work still holds, and say what you could not take out."
    ))
}

fn join_ids(ids: &[ChangeId]) -> String {
    ids.iter().map(ChangeId::to_string).collect::<Vec<_>>().join(", ")
}

/// Returns the prompt as whydid words it with no model, with secrets redacted.
fn fill_template(
    sharing: &mut Sharing,
    subject: &Subject,
    order: &str,
    warning: &str,
) -> Result<String> {
    let Subject { target, later } = subject;
    sharing.learn_secrets_from(slice::from_ref(&target.change))?;
    let snapshot = sharing.snapshot;
    let row = query::change_row(snapshot, target.change.clone())?;
    let diff = markdown_block("diff", &diff_lines(sharing, target)?.join("\n"));
    let quote = |text: &str, max_chars| shorten_to_line(&sharing.redactor.redact(text), max_chars);

    let mut text = format!("{}\n\n", printable_lines(order));
    if !target.change.is_plain_edit() {
        text += &format!("That change was made for: {}\n", quote(&row.title, MAX_QUOTE_CHARS));
    }
    if let Some(reply) = row.reply() {
        text += &format!("Its author reported: {}\n", quote(reply, MAX_QUOTE_CHARS));
    }
    text += &format!("This is what it did to the file:\n\n{diff}\n{warning}\n");
    for event in &later[later.len().saturating_sub(MAX_CHANGES)..] {
        let title = query::change_title(snapshot, &event.change)?;
        text += &format!("- {}: {}\n", event.change.id, quote(&title, MAX_TITLE_CHARS));
    }
    text += "\nRead the file as it is now before you edit it, and run the tests afterwards.\n";
    Ok(text)
}

/// Returns the first lines of the redacted diff that a change made to the file.
fn diff_lines(sharing: &mut Sharing, target: &FileEvent) -> Result<Vec<String>> {
    let files = query::change_files(sharing.snapshot, &target.change)?;
    let mut lines = Vec::new();
    for file in files.iter().filter(|file| file.path == target.path) {
        match sharing.body_of(file, DIFF_CONTEXT_LINES)? {
            Body::Withheld(reason) => lines.push(format!("({reason})")),
            Body::Lines(hunks) => {
                for hunk in hunks {
                    lines.push(hunk.header);
                    lines.extend(hunk.lines.iter().map(ToString::to_string));
                }
            }
        }
    }
    if lines.len() > MAX_DIFF_LINES {
        lines.truncate(MAX_DIFF_LINES);
        lines.push(format!("(cut here; `whydid diff {}` shows the rest)", target.change.id));
    }
    Ok(lines)
}
