//! Has a model write a text about some changes.

use anyhow::Result;
use serde::Serialize;

use super::client;
use super::explainer::Explainer;
use super::material::MAX_CHANGES;
use super::request::Request;
use super::task::Task;
use crate::model::wording::counted;
use crate::model::{Change, ProjectPath, Provider};

/// Holds a text for the user, and what they should know about how it was made.
#[derive(Clone, Debug, PartialEq, Eq, Serialize)]
pub struct GeneratedText {
    pub text: String,
    /// The provider whose model wrote it, if one did.
    pub by: Option<Provider>,
    /// What the model was not shown, or why none was asked. It may have several lines.
    #[serde(skip)]
    pub note: Option<String>,
}

impl GeneratedText {
    /// Wraps a text that whydid put together itself.
    pub fn without_model(text: String) -> Self {
        Self { text, by: None, note: None }
    }
}

/// Asks a model to do a task about `changes`, which go newest first, in the files that `only` picks.
pub fn generate(
    explainer: &Explainer,
    task: &Task,
    changes: &[Change],
    only: &[ProjectPath],
) -> Result<GeneratedText> {
    let (client, request) = client::prepare(explainer, task, changes, only)?;
    Ok(GeneratedText {
        text: client.ask_for_text(&request)? + "\n",
        by: Some(request.provider()),
        note: note_on_omissions(&request, changes.len()),
    })
}

/// Says what a request about `change_count` changes left out, if anything.
fn note_on_omissions(request: &Request, change_count: usize) -> Option<String> {
    let provider = request.provider();
    let mut lines = Vec::new();
    if request.unseen_changes() > 0 {
        lines.push(format!(
            "{provider} saw only the file names of {} that it did not make, or not with this \
             service and account; `whydid config ai.provider {provider}` shows it all",
            counted(request.unseen_changes(), "change")
        ));
    }
    if change_count > MAX_CHANGES {
        lines.push(format!("only the latest {MAX_CHANGES} of {change_count} changes were sent"));
    }
    if lines.is_empty() { None } else { Some(lines.join("\n")) }
}
