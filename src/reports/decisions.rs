//! The recent decisions that still stand, redacted, as the next agent should hear of them.

use anyhow::Result;

use super::headline::statements;
use super::quotation::PromptWords;
use super::writeup::{Point, by_its_files};
use crate::ai::{self, Explainer, Sharing, brief, markdown_code, markdown_text};
use crate::engine::query::{self, FileChange};
use crate::engine::record::is_context_file;
use crate::model::{Cause, Change, ChangeId, ProjectPath, Risk, StateId, Time};
use crate::store::Snapshot;

const RECENT_CHANGES: usize = 1000;

const MOST_DECISIONS: usize = 15;

const NAMED_FILES: usize = 6;

const MOST_CHOICES: usize = 4;

/// Whether the user's own words may appear in a decision.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Prompts {
    Shown,
    /// For a file that may be committed or served.
    Withheld,
}

/// One change that somebody explained.
#[derive(Clone, Debug, PartialEq)]
pub struct Decision {
    pub id: ChangeId,
    pub time: Time,
    /// The agent's name, or `None` for a hand edit.
    pub agent: Option<String>,
    pub title: String,
    /// The prompt, where it may be shown and the title does not already say all of it.
    pub asked: Option<String>,
    pub outcome: Option<String>,
    /// The key decisions that an AI summary names.
    pub choices: Vec<String>,
    pub risk: Risk,
    pub files: Vec<String>,
}

/// Returns the latest decisions about a file or folder, newest first. Changes whose edits are
/// gone, by an undo, a restore, git or later work, are not among them.
pub fn recent_decisions(
    explainer: &Explainer,
    path: &ProjectPath,
    prompts: Prompts,
) -> Result<Vec<Decision>> {
    let snapshot = explainer.engine.snapshot()?;
    let mut sharing = ai::new_sharing(explainer, &snapshot)?;
    let mut standing = Vec::new();
    let mut newest_standing = StateId(u64::MAX);
    for change in query::all_changes(&snapshot)?.take(RECENT_CHANGES) {
        let change = change?;
        if change.first_state() > newest_standing {
            continue;
        }
        // A restore or a fork leaves behind all that came after the state it went to.
        if let Cause::Operation(_) = change.cause {
            let parent = query::get_state(&snapshot, change.last_state())?.parent;
            newest_standing = parent.unwrap_or(newest_standing);
        }
        if !is_explained(&snapshot, &change)? || query::undone_by(&snapshot, &change)?.is_some() {
            continue;
        }
        let mut files = sharing.files_of(&change)?;
        files.retain(|file| file.path.is_within(path) && query::edit_survives(&snapshot, file));
        if files.iter().all(|file| is_context_file(&file.path)) {
            continue;
        }
        standing.push((change, files));
        if standing.len() == MOST_DECISIONS {
            break;
        }
    }
    let changes: Vec<_> = standing.iter().map(|(change, _)| change.clone()).collect();
    sharing.learn_from(&changes)?;
    let mut decisions = Vec::new();
    for (change, files) in standing {
        decisions.push(Decision::of(&sharing, &change, files, prompts)?);
    }
    Ok(decisions)
}

/// Returns whether a change is a finished edit of which someone has said something.
fn is_explained(snapshot: &Snapshot, change: &Change) -> Result<bool> {
    Ok(match change.cause {
        Cause::Turn(turn) => !query::get_turn(snapshot, turn)?.is_running(Time::now()),
        Cause::Hand => {
            change.message.is_some() || query::get_summary(snapshot, change.id)?.is_some()
        }
        _ => false,
    })
}

impl Decision {
    fn of(
        sharing: &Sharing,
        change: &Change,
        files: Vec<FileChange>,
        prompts: Prompts,
    ) -> Result<Self> {
        let redact = |text: &str| sharing.redactor.redact(text);
        let turn =
            change.cause.turn().map(|id| query::get_turn(sharing.snapshot, id)).transpose()?;
        let names =
            files.iter().map(|file| sharing.redactor.redact_name(file.path.as_bytes())).collect();
        let plain_title = redact(&by_its_files(&files));
        let point = Point::of(sharing, change, files)?;
        let mut decision = Self {
            id: change.id,
            time: change.time,
            agent: turn.as_ref().map(|turn| brief(&turn.agent, 20)),
            title: point.headline,
            asked: point.asked,
            outcome: point.outcome,
            choices: point.summary.iter().flat_map(|summary| summary.decisions.clone()).collect(),
            risk: Risk::of(point.summary.as_ref()),
            files: names,
        };
        decision.choices.truncate(MOST_CHOICES);
        let Some(turn) = turn.filter(|_| prompts == Prompts::Withheld) else {
            return Ok(decision);
        };

        // Everything is said again from what others wrote, less whatever repeats a prompt.
        let prompts = PromptWords::around(sharing, &turn)?;
        let is_own = |text: &String| !prompts.are_quoted_by(text);
        let mut said = Vec::new();
        said.extend(change.message.as_deref().map(redact));
        said.extend(point.summary.map(|summary| summary.summary));
        said.extend(statements(&redact(turn.reply.as_deref().unwrap_or_default())));
        said.retain(is_own);
        let title = said.first().map(|text| brief(text.trim_end_matches(['.', ':']), 200));
        let outcome = said.get(1..).unwrap_or_default().join(" ");
        decision.title = title.unwrap_or(plain_title);
        decision.asked = None;
        decision.outcome = Some(brief(&outcome, 400)).filter(|text| !text.is_empty());
        decision.choices.retain(is_own);
        Ok(decision)
    }

    /// Returns the decision as a Markdown list item.
    fn markdown(&self) -> String {
        let mut text = format!("- **{}**", markdown_text(&self.title));
        if self.risk >= Risk::Medium {
            text += &format!(" ({} risk)", self.risk);
        }
        let day = self.time.timestamp().strftime("%Y-%m-%d");
        let author = markdown_text(self.agent.as_deref().unwrap_or("by hand"));
        text += &format!(" ({day}, {author}, `{}`)\n", self.id);
        if let Some(asked) = &self.asked {
            text += &format!("  - Asked: {}\n", markdown_text(asked));
        }
        if let Some(outcome) = &self.outcome {
            text += &format!("  - {}\n", markdown_text(outcome));
        }
        for choice in &self.choices {
            text += &format!("  - Decision: {}\n", markdown_text(choice));
        }
        let mut names: Vec<_> =
            self.files.iter().take(NAMED_FILES).map(|name| markdown_code(name)).collect();
        if self.files.len() > NAMED_FILES {
            names.push(format!("{} more", self.files.len() - NAMED_FILES));
        }
        text + &format!("  - Files: {}\n", names.join(", "))
    }
}

/// Returns the decisions about `path` as a Markdown section.
pub fn decisions_markdown(path: &ProjectPath, decisions: &[Decision]) -> String {
    let mut text = String::from("## Recent decisions");
    if !path.is_root() {
        text += &format!(" in {}", markdown_code(&path.to_string()));
    }
    text += "\n\n";
    if decisions.is_empty() {
        text += "None yet.\n";
    }
    text.extend(decisions.iter().map(Decision::markdown));
    // Claude Code would read the file that an `@path` names.
    text.replace(" @", " \\@")
}
