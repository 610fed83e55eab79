//! What a user may ask for: an answer about a file, or a prompt for an agent.

use anyhow::{Context, Result};

use super::explainer::Explainer;
use super::prose::{brief, markdown_block};
use super::request::{Material, Request, Task};
use super::shareable::{self, Body, Sharing};
use crate::agents::route::Author;
use crate::config;
use crate::engine::query::{self, FileEvent};
use crate::engine::record;
use crate::engine::rewind::{self, UndoRequest};
use crate::model::wording::counted;
use crate::model::{Cause, Change, ChangeId, ProjectPath, Provider, Turn};
use crate::store::Snapshot;

const MOST_CHANGES: usize = 40;

const MOST_FILES: usize = 200;

const PROMPT_DIFF_LINES: usize = 150;

/// A text for the user, and what they should know about how it was made.
#[derive(Clone, Debug, PartialEq, Eq, serde::Serialize)]
pub struct GeneratedText {
    pub text: String,
    /// The model that wrote it, if one did.
    pub by: Option<Provider>,
    #[serde(skip)]
    pub note: Option<String>,
}

/// What a prompt should get an agent to do about a change.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Goal {
    Revert,
    Continue,
}

/// A model's answer from the file's history, or from that of the change behind one `line` of it.
pub fn ask(
    explainer: &Explainer,
    path: &ProjectPath,
    line: Option<usize>,
    question: Option<&str>,
) -> Result<GeneratedText> {
    let file = query::file_history(&explainer.engine.snapshot()?, path)?;
    let origin = line.and_then(|line| file.origins().nth(line.checked_sub(1)?)?);
    let events = file.events.iter().filter(|event| origin.is_none_or(|origin| origin == *event));
    let (changes, mut names): (Vec<_>, Vec<_>) =
        events.map(|event| (event.change.clone(), event.path.clone())).unzip();
    names.dedup();
    let place = line.map_or(path.to_string(), |line| format!("line {line} of {path}"));
    let question = question.unwrap_or("Why is it the way it is now?");
    generate(
        explainer,
        &Task::Answer { question: format!("About {place}: {question}") },
        &changes,
        &names,
    )
}

/// A prompt to paste into an agent, about `change` or else the file's latest. A model words it if
/// one may be asked; the facts about later work always come from the record.
pub fn agent_prompt(
    explainer: &Explainer,
    path: &ProjectPath,
    change: Option<ChangeId>,
    goal: Goal,
    instruction: Option<&str>,
) -> Result<GeneratedText> {
    let snapshot = explainer.engine.snapshot()?;
    let file = query::file_history(&snapshot, path)?;
    let mut standing = Vec::new();
    for event in &file.events {
        let is_target = match change {
            Some(id) => event.change.id == id,
            None => {
                event.change.cause.kind() == "edit"
                    && query::undone_by(&snapshot, &event.change)?.is_none()
            }
        };
        if is_target || query::undone_by(&snapshot, &event.change)?.is_none() {
            standing.push((is_target, event));
        }
    }
    let at =
        standing.iter().position(|(is_target, _)| *is_target).with_context(|| match change {
            Some(id) => format!(
                "{id} did not touch {path}\nhint: `whydid why {path}` lists the changes that did"
            ),
            None => format!("{path} has no recorded edit to write a prompt about"),
        })?;
    let later = standing[..at].iter().rev().map(|(_, event)| *event);
    let later: Vec<_> = later.filter(|event| event.change.cause.kind() != "undo").collect();
    let target = standing[at].1;

    let mut order = match goal {
        Goal::Revert => {
            format!("Revert what change {} did to {path}, and nothing else.", target.change.id)
        }
        Goal::Continue => {
            format!("Continue the work that change {} began in {path}.", target.change.id)
        }
    };
    order.extend(instruction.map(|instruction| format!(" {}", instruction.trim())));
    let warning = later_work(&snapshot, path, target, &later, goal)?;
    let own_words = template(
        &mut shareable::new_sharing(explainer, &snapshot)?,
        target,
        &later,
        &order,
        &warning,
    )?;
    let turn = target.change.cause.turn().map(|id| query::get_turn(&snapshot, id)).transpose()?;
    drop(snapshot);
    if config::client(explainer)?
        .provider_for(turn.as_ref().map(|turn| turn.agent.as_str()))
        .is_none()
    {
        return Ok(GeneratedText { text: own_words, by: None, note: None });
    }
    let shown = later.iter().rev().take(MOST_CHANGES - 1).chain([&target]);
    let changes: Vec<_> = shown.map(|event| event.change.clone()).collect();
    let task = Task::AgentPrompt { brief: format!("{order}\n{warning}") };
    Ok(match generate(explainer, &task, &changes, &[path.clone(), target.path.clone()]) {
        Ok(told) => {
            GeneratedText { text: format!("{}\n\n{warning}\n", told.text.trim_end()), ..told }
        }
        Err(error) => GeneratedText {
            text: own_words,
            by: None,
            note: Some(format!("written without AI: {error:#}")),
        },
    })
}

/// `changes` go newest first.
pub fn generate(
    explainer: &Explainer,
    task: &Task,
    changes: &[Change],
    only: &[ProjectPath],
) -> Result<GeneratedText> {
    let request = build_request(explainer, task, changes, only)?;
    let (provider, unseen) = (request.provider(), request.unseen_changes);
    let notes = [
        (unseen > 0).then(|| {
            format!(
                "{provider} saw only the file names of {} that it did not make, or not with \
                     this service and account; \
                     `whydid config ai.provider {provider}` shows it all",
                counted(unseen, "change")
            )
        }),
        (changes.len() > MOST_CHANGES).then(|| {
            format!("only the latest {MOST_CHANGES} of {} changes were sent", changes.len())
        }),
    ];
    let note = notes.into_iter().flatten().reduce(|all, note| format!("{all}\n{note}"));
    Ok(GeneratedText {
        text: config::client(explainer)?.text(&request)? + "\n",
        by: Some(provider),
        note,
    })
}

pub fn author_of(explainer: &Explainer, snapshot: &Snapshot, turn: &Turn) -> Result<Author> {
    Ok(Author::new(turn, record::route_evidence(explainer.engine, snapshot, turn)?))
}

/// About these changes, newest first, in the files that `only` picks.
pub fn build_request(
    explainer: &Explainer,
    task: &Task,
    changes: &[Change],
    only: &[ProjectPath],
) -> Result<Request> {
    let snapshot = explainer.engine.snapshot()?;
    let mut sharing = shareable::new_sharing(explainer, &snapshot)?;
    let changes = &changes[..changes.len().min(MOST_CHANGES)];
    sharing.learn_from(changes)?;
    let mut materials = Vec::new();
    for change in changes.iter().rev() {
        let turn = change.cause.turn().map(|id| query::get_turn(&snapshot, id)).transpose()?;
        // What git brought in, the agent that ran it may never have seen.
        let author = turn.as_ref().filter(|_| matches!(change.cause, Cause::Turn(_)));
        let (files, most) = (sharing.files_of(change)?, MOST_FILES / changes.len());
        let (files, files_left_out) =
            sharing.share_changed_lines(&change.cause, &files, only, most)?;
        materials.push(Material {
            id: change.id,
            kind: change.cause.kind(),
            author: author.map(|turn| author_of(explainer, &snapshot, turn)).transpose()?,
            agent_names_files: author.is_some_and(|turn| turn.reports_tools),
            prompt: turn.as_ref().map_or(change.message.clone(), |turn| turn.prompt()),
            reply: turn.and_then(|turn| turn.reply),
            files,
            files_left_out,
        });
    }
    config::client(explainer)?.request(task, &materials, &sharing.redactor)
}

/// What the agent must mind. It names changes by id only, since it goes to a model as it is.
fn later_work(
    snapshot: &Snapshot,
    path: &ProjectPath,
    target: &FileEvent,
    later: &[&FileEvent],
    goal: Goal,
) -> Result<String> {
    let list =
        |ids: &[ChangeId]| ids.iter().map(ChangeId::to_string).collect::<Vec<_>>().join(", ");
    if later.is_empty() {
        return Ok(format!("No later change touches {path}."));
    }
    let later: Vec<_> = later.iter().map(|event| event.change.id).collect();
    let keep = format!("Later work in {path} must be kept: {}.", list(&later));
    if goal == Goal::Continue || matches!(target.change.cause, Cause::Init { .. }) {
        return Ok(keep);
    }
    let request = UndoRequest {
        changes: vec![target.change.id],
        only: vec![target.path.clone()],
        ..Default::default()
    };
    let overlaps = rewind::plan_undo(snapshot, &request)?.overlaps;
    let blockers: Vec<_> =
        overlaps.iter().flat_map(|overlap| overlap.blockers.iter().copied()).collect();
    Ok(match overlaps.is_empty() {
        true => format!("{keep} None of it overlaps the lines to revert."),
        false => format!(
            "{keep} A clean revert is impossible: {} changed the same lines. Rework those lines so \
             that the later work still holds, and say what you could not take out.",
            if blockers.is_empty() { "later work".into() } else { list(&blockers) }
        ),
    })
}

fn template(
    sharing: &mut Sharing,
    target: &FileEvent,
    later: &[&FileEvent],
    order: &str,
    warning: &str,
) -> Result<String> {
    sharing.learn_from(std::slice::from_ref(&target.change))?;
    let snapshot = sharing.snapshot;
    let row = query::change_row(snapshot, target.change.clone())?;
    let mut diff = Vec::new();
    for file in query::change_files(snapshot, &target.change)?
        .iter()
        .filter(|file| file.path == target.path)
    {
        match sharing.body(file, 2)? {
            Body::Withheld(reason) => diff.push(format!("({reason})")),
            Body::Lines(hunks) => diff.extend(hunks.into_iter().flat_map(|hunk| {
                let lines = hunk.lines.into_iter();
                let lines = lines.map(|line| format!("{}{}", line.sign, line.text));
                [hunk.header].into_iter().chain(lines)
            })),
        }
    }
    if diff.len() > PROMPT_DIFF_LINES {
        diff.truncate(PROMPT_DIFF_LINES);
        diff.push(format!("(cut here; `whydid diff {}` shows the rest)", target.change.id));
    }
    let words = |text: &str, limit| brief(&sharing.redactor.redact(text), limit);
    let mut text = format!("{}\n\n", super::prose::plain(order));
    if !target.change.is_plain_edit() {
        text += &format!("That change was made for: {}\n", words(&row.title, 600));
    }
    text.extend(row.reply().map(|reply| format!("Its author reported: {}\n", words(reply, 600))));
    text += &format!(
        "This is what it did to the file:\n\n{}\n{warning}\n",
        markdown_block("diff", &diff.join("\n"))
    );
    for event in later.iter().rev().take(MOST_CHANGES).rev() {
        text += &format!(
            "- {}: {}\n",
            event.change.id,
            words(&query::change_title(snapshot, &event.change)?, 160)
        );
    }
    Ok(text + "\nRead the file as it is now before you edit it, and run the tests afterwards.\n")
}
