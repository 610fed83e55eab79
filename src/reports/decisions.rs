//! Lists the recent decisions that still stand, redacted, as the next agent should hear of them.

use anyhow::Result;

use super::description::{Description, files_headline};
use super::headline::statements;
use super::quotation::PromptWords;
use crate::ai::{Explainer, Sharing, markdown_code, markdown_text, shorten_to_line, turn_of};
use crate::engine::query::{self, FileChange};
use crate::engine::record::is_context_file;
use crate::model::{Cause, Change, ChangeId, ProjectPath, Risk, StateId, Time, Turn};
use crate::store::Snapshot;

/// Only this many of the latest changes are looked at.
const MAX_CHANGES: usize = 1000;

const MAX_DECISIONS: usize = 15;

/// The most files that a decision names in Markdown.
const MAX_NAMED_FILES: usize = 6;

/// The most of a summary's key decisions that are kept.
const MAX_CHOICES: usize = 4;

const MAX_AGENT_CHARS: usize = 20;

const MAX_TITLE_CHARS: usize = 200;

const MAX_OUTCOME_CHARS: usize = 400;

/// Says whether the user's own words may appear in a decision.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Prompts {
    Shown,
    /// This is for a file that may be committed or served.
    Withheld,
}

/// Describes one change that somebody explained.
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

/// Returns the latest decisions about a file or directory, newest first. Changes whose edits are
/// gone, by an undo, a restore, git or later work, are not among them.
pub fn recent_decisions(
    explainer: &Explainer,
    path: &ProjectPath,
    prompts: Prompts,
) -> Result<Vec<Decision>> {
    let snapshot = explainer.engine.snapshot()?;
    let mut sharing = Sharing::new(explainer, &snapshot)?;
    let standing = standing_changes(&sharing, path)?;
    let changes: Vec<_> = standing.iter().map(|(change, _)| change.clone()).collect();
    sharing.learn_secrets_from(&changes)?;
    let mut decisions = Vec::new();
    for (change, files) in standing {
        decisions.push(Decision::of(&sharing, &change, files, prompts)?);
    }
    Ok(decisions)
}

/// Returns the latest explained changes, each with the files under `path` in which its edits survive.
fn standing_changes(
    sharing: &Sharing,
    path: &ProjectPath,
) -> Result<Vec<(Change, Vec<FileChange>)>> {
    let snapshot = sharing.snapshot;
    let mut standing = Vec::new();
    let mut newest_standing_state = StateId(u64::MAX);
    for change in query::all_changes(snapshot)?.take(MAX_CHANGES) {
        let change = change?;
        if change.first_state() > newest_standing_state {
            continue;
        }
        // A restore or a fork leaves behind all that came after the state it went to.
        if let Cause::Operation(_) = change.cause
            && let Some(parent) = query::get_state(snapshot, change.last_state())?.parent
        {
            newest_standing_state = parent;
        }
        if !is_explained(snapshot, &change)? || query::undone_by(snapshot, &change)?.is_some() {
            continue;
        }
        let mut files = sharing.public_files_of(&change)?;
        files.retain(|file| file.path.is_within(path) && query::edit_survives(snapshot, file));
        if files.iter().all(|file| is_context_file(&file.path)) {
            continue;
        }
        standing.push((change, files));
        if standing.len() == MAX_DECISIONS {
            break;
        }
    }
    Ok(standing)
}

/// Returns whether a change is a finished edit of which someone has said something.
fn is_explained(snapshot: &Snapshot, change: &Change) -> Result<bool> {
    Ok(match change.cause {
        Cause::Turn(turn) => !query::get_turn(snapshot, turn)?.is_running(snapshot.now()),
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
        let turn = turn_of(sharing.snapshot, change)?;
        let description = Description::of_change(sharing, change, files)?;
        let paths = description.files.iter().map(|file| file.path.as_bytes());
        let mut decision = Self {
            id: change.id,
            time: change.time,
            agent: turn.as_ref().map(|turn| shorten_to_line(&turn.agent, MAX_AGENT_CHARS)),
            title: description.headline.clone(),
            asked: description.asked.clone(),
            outcome: description.outcome.clone(),
            choices: description.decisions().iter().take(MAX_CHOICES).cloned().collect(),
            risk: Risk::of(description.summary.as_ref()),
            files: paths.map(|path| sharing.redactor.redact_name(path)).collect(),
        };
        if prompts == Prompts::Withheld
            && let Some(turn) = &turn
        {
            decision.remove_prompts(sharing, change, turn, &description)?;
        }
        Ok(decision)
    }

    /// Words the decision again from the checkpoint's message, the summary and the reply, less
    /// whatever repeats a prompt of the turn's session.
    fn remove_prompts(
        &mut self,
        sharing: &Sharing,
        change: &Change,
        turn: &Turn,
        description: &Description,
    ) -> Result<()> {
        let prompts = PromptWords::of_session(sharing, turn)?;
        let redact = |text: &str| sharing.redactor.redact(text);
        let mut sentences = Vec::new();
        sentences.extend(change.message.as_deref().map(redact));
        sentences.extend(description.summary.as_ref().map(|summary| summary.summary.clone()));
        sentences.extend(statements(&redact(turn.reply.as_deref().unwrap_or_default())));
        sentences.retain(|text| !prompts.are_quoted_by(text));

        self.title = match sentences.first() {
            Some(first) => shorten_to_line(first.trim_end_matches(['.', ':']), MAX_TITLE_CHARS),
            None => files_headline(sharing, &description.files),
        };
        let rest = sentences.get(1..).unwrap_or_default().join(" ");
        let outcome = shorten_to_line(&rest, MAX_OUTCOME_CHARS);
        self.outcome = if outcome.is_empty() { None } else { Some(outcome) };
        self.asked = None;
        self.choices.retain(|text| !prompts.are_quoted_by(text));
        Ok(())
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
            self.files.iter().take(MAX_NAMED_FILES).map(|name| markdown_code(name)).collect();
        if self.files.len() > MAX_NAMED_FILES {
            names.push(format!("{} more", self.files.len() - MAX_NAMED_FILES));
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
