//! Gives the next agent the recent decisions: printed, or saved in the project's context files.

use anyhow::{Result, bail};
use serde::Serialize;

use crate::app::caller::Caller;
use crate::app::handle::App;
use crate::app::history;
use crate::app::json;
use crate::engine::record;
use crate::model::{ChangeId, Error, ErrorKind, ErrorReport, Hint, ProjectPath, Risk, Time};
use crate::reports::{self, Decision, Prompts, SectionWrites};

/// Holds the recent decisions about a file or directory, with secrets redacted.
#[derive(Clone, Debug)]
pub struct Decisions {
    /// The decisions, newest first.
    pub decisions: Vec<DecisionView>,
    /// The same decisions as a Markdown section.
    pub markdown: String,
}

/// Describes one change that somebody explained, and that still stands.
#[derive(Clone, Debug, Serialize)]
pub struct DecisionView {
    /// The change.
    #[serde(serialize_with = "json::text")]
    pub id: ChangeId,
    /// When its last edit was made.
    #[serde(serialize_with = "json::time")]
    pub time: Time,
    /// The agent's name, or `None` for a hand edit.
    pub agent: Option<String>,
    /// What it did, in one line.
    pub title: String,
    /// The prompt, if the title does not already say all of it.
    pub asked: Option<String>,
    /// What the agent reported.
    pub outcome: Option<String>,
    /// The key decisions that an AI summary names.
    pub decisions: Vec<String>,
    /// The AI summary's rating.
    pub risk: Risk,
    /// The names of the files in which its edits survive.
    pub files: Vec<String>,
}

/// Lists the files whose marked sections were written or removed, and those that could not be.
#[derive(Clone, Debug, Default, Serialize)]
pub struct EditedFiles {
    /// The files that changed. Those that were up to date are not among them.
    #[serde(serialize_with = "json::paths")]
    pub edited: Vec<ProjectPath>,
    /// An error for each file that could not be changed.
    #[serde(skip)]
    pub failures: Vec<ErrorReport>,
}

/// Returns the recent decisions about a file or directory, prompts included. Fails for a path that
/// has none and never existed, which is most likely a slip.
pub fn decisions(app: &App, caller: &Caller, path: &ProjectPath) -> Result<Decisions> {
    caller.catch_up(&app.engine);
    let decisions = reports::recent_decisions(&app.explainer(), path, Prompts::Shown)?;
    if decisions.is_empty() && !history::is_known_path(&app.engine, &path.on_disk(app.root())) {
        let message = format!("{path} is neither in the project nor in its history");
        let hint = Hint::advice("paths are relative to the current folder");
        bail!(Error::new(ErrorKind::NotFound, message).hint(hint));
    }
    Ok(Decisions {
        markdown: reports::decisions_markdown(path, &decisions),
        decisions: decisions.into_iter().map(DecisionView::new).collect(),
    })
}

/// Saves the project's recent decisions, and those of each of `dirs`, with no prompt in them.
pub fn write_context(app: &App, dirs: &[ProjectPath]) -> Result<EditedFiles> {
    Ok(reports::write_context(&app.explainer(), dirs)?.into())
}

/// Takes all of whydid's sections out of the project, the instructions for agents included.
pub fn remove_context(app: &App) -> Result<EditedFiles> {
    let engine = &app.engine;
    Ok(record::as_one_change(engine, || record::remove_sections(engine))?.into())
}

impl DecisionView {
    fn new(decision: Decision) -> Self {
        let Decision { id, time, agent, title, asked, outcome, choices, risk, files } = decision;
        Self { id, time, agent, title, asked, outcome, decisions: choices, risk, files }
    }
}

impl EditedFiles {
    /// Returns whether any edited file is one that agents read their instructions from.
    pub fn has_instruction_file(&self) -> bool {
        !self.edited.iter().all(record::is_notes_file)
    }
}

impl From<SectionWrites> for EditedFiles {
    fn from(outcomes: SectionWrites) -> Self {
        let mut files = Self::default();
        for outcome in outcomes {
            match outcome {
                Ok(path) => files.edited.push(path),
                Err(error) => files.failures.push(ErrorReport::of(&error)),
            }
        }
        files
    }
}
