//! Removes a file's contents, or a text, from all history: a preview, and then an apply.

use std::path::PathBuf;
use std::slice;

use anyhow::Result;
use serde::Serialize;

use super::caller::Caller;
use super::handle::App;
use super::json;
use crate::ai;
use crate::engine::maintenance::{self, Quotes, SecretText};
use crate::engine::project;
use crate::model::ProjectPath;

/// Says what [`forget_path`] would remove for good.
pub struct PathPreview {
    /// The file or directory.
    pub path: ProjectPath,
    /// The number of recorded versions.
    pub versions: usize,
    /// Other paths that have held any of those versions: earlier names, and copies.
    pub other_names: Vec<ProjectPath>,
    /// The secrets in those of the versions that are of `.env` files.
    secrets: Vec<SecretText>,
}

impl PathPreview {
    /// Returns whether anything would be lost, in which case the user should be asked first.
    pub fn needs_consent(&self) -> bool {
        self.versions > 0
    }

    /// Returns how many of the file's secrets would be masked in prompts, replies and summaries.
    pub fn secret_count(&self) -> usize {
        self.secrets.len()
    }
}

/// Says what [`forget_path`] removed.
#[derive(Clone, Debug, Serialize)]
pub struct ForgottenPath {
    /// The file or directory.
    #[serde(flatten, serialize_with = "json::path_fields")]
    pub path: ProjectPath,
    /// The number of versions that were removed.
    pub versions: usize,
    /// Other paths that had held any of them.
    #[serde(serialize_with = "json::paths")]
    pub other_names: Vec<ProjectPath>,
    /// The number of its secrets that were masked in prompts, replies and summaries.
    pub secrets: usize,
    /// The directory of histories that were set aside earlier, which may still hold the file.
    #[serde(skip)]
    pub set_aside_dir: Option<PathBuf>,
}

/// Counts the stored texts that hold a text.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize)]
pub struct QuoteCounts {
    /// The turns that hold it in a prompt or a reply.
    pub turns: usize,
    /// The checkpoint messages, git actions and test commands that hold it.
    pub messages: usize,
    /// The AI summaries that hold it.
    pub summaries: usize,
}

impl QuoteCounts {
    /// Returns whether no stored text holds it.
    pub fn is_empty(&self) -> bool {
        self.turns + self.messages + self.summaries == 0
    }
}

/// Says what [`forget_text`] would mask for good.
pub struct TextPreview {
    /// Where the text stands now.
    pub quotes: QuoteCounts,
    text: SecretText,
}

impl TextPreview {
    /// Returns whether anything would be lost, in which case the user should be asked first.
    pub fn needs_consent(&self) -> bool {
        !self.quotes.is_empty()
    }
}

/// Says what [`forget_text`] masked, and where the text still stands.
#[derive(Clone, Debug, Serialize)]
pub struct ForgottenText {
    /// Where the text was masked.
    #[serde(flatten)]
    pub quotes: QuoteCounts,
    /// The project's files of which some recorded version holds it.
    #[serde(serialize_with = "json::paths")]
    pub still_in_files: Vec<ProjectPath>,
    /// whydid's own tables and files that hold it as a name or a setting.
    pub still_in: Vec<String>,
    /// The directory of histories that were set aside earlier, which may still hold the text.
    #[serde(skip)]
    pub set_aside_dir: Option<PathBuf>,
}

/// Works out what forgetting a file or directory would remove.
pub fn preview_path(app: &App, caller: &Caller, path: ProjectPath) -> Result<PathPreview> {
    caller.catch_up(&app.engine);
    let snapshot = app.engine.snapshot()?;
    let plan = maintenance::plan_forget(&snapshot, &path)?;
    let secrets = ai::secrets_in_env_versions(&snapshot, &plan.contents)?;
    Ok(PathPreview {
        path,
        versions: plan.contents.len(),
        other_names: plan.other_names.into_iter().collect(),
        // One that is too short to mask safely is left out.
        secrets: secrets.iter().filter_map(|secret| SecretText::new(secret).ok()).collect(),
    })
}

/// Removes every version of the previewed path from the history, and excludes it from now on.
pub fn forget_path(app: &App, caller: &Caller, preview: PathPreview) -> Result<ForgottenPath> {
    // The secrets go first, since they cannot be read once the versions are gone.
    mask_texts(app, &preview.secrets)?;
    let removed = maintenance::forget(&app.engine, &preview.path)?;
    caller.catch_up(&app.engine);
    Ok(ForgottenPath {
        path: preview.path,
        versions: removed.contents.len(),
        other_names: removed.other_names.into_iter().collect(),
        secrets: preview.secrets.len(),
        set_aside_dir: set_aside_dir(app),
    })
}

/// Counts the places where forgetting a text would mask it. Fails if it is too short or too long.
pub fn preview_text(app: &App, caller: &Caller, text: &str) -> Result<TextPreview> {
    let text = SecretText::new(text)?;
    caller.catch_up(&app.engine);
    let Quotes { turns, messages, summaries } =
        maintenance::count_quotes(&app.engine, slice::from_ref(&text))?;
    Ok(TextPreview { quotes: QuoteCounts { turns, messages, summaries }, text })
}

/// Masks the previewed text in every prompt, reply, message and summary, and in all later ones.
pub fn forget_text(app: &App, caller: &Caller, preview: TextPreview) -> Result<ForgottenText> {
    mask_texts(app, slice::from_ref(&preview.text))?;
    let remains = maintenance::find_remains(&app.engine, &preview.text)?;
    caller.catch_up(&app.engine);
    Ok(ForgottenText {
        quotes: preview.quotes,
        still_in_files: remains.files.into_iter().collect(),
        still_in: remains.places,
        set_aside_dir: set_aside_dir(app),
    })
}

/// Masks the texts in all that whydid has stored of what users, agents and models said.
fn mask_texts(app: &App, texts: &[SecretText]) -> Result<()> {
    if texts.is_empty() {
        return Ok(());
    }
    maintenance::forget_texts(&app.engine, texts)?;
    ai::erase_last_errors(&app.env())
}

fn set_aside_dir(app: &App) -> Option<PathBuf> {
    Some(project::set_aside_dir(app.engine.location())).filter(|dir| dir.exists())
}
