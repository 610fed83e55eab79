//! Puts a write-up together, or has a model write it.

use anyhow::Result;

use super::commit_message::commit_message;
use super::markdown::markdown;
use super::outline::Outline;
use super::work::Work;
use crate::ai::{self, Explainer, GeneratedText, Sharing, Task};
use crate::engine::query::Uncommitted;

/// Says what form a write-up takes.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Style {
    CommitMessage,
    /// A description for a pull request.
    Markdown,
}

/// Says what words a write-up.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum WrittenBy {
    /// whydid puts it together from the prompts and replies.
    Template,
    /// A model is asked for it.
    Model,
}

/// Returns a write-up with secrets redacted, or `None` if none of the work still stands.
pub fn write_up(
    explainer: &Explainer,
    work: &Work,
    style: Style,
    written_by: WrittenBy,
) -> Result<Option<GeneratedText>> {
    let snapshot = explainer.engine.snapshot()?;
    let Uncommitted { changes, files } = work.select(explainer.engine, &snapshot)?;
    if changes.is_empty() {
        return Ok(None);
    }
    if written_by == WrittenBy::Model {
        drop(snapshot);
        let task = match style {
            Style::CommitMessage => Task::CommitMessage,
            Style::Markdown => Task::WriteUp,
        };
        let paths: Vec<_> = files.into_iter().map(|file| file.path).collect();
        return ai::generate(explainer, &task, &changes, &paths).map(Some);
    }

    let mut sharing = Sharing::new(explainer, &snapshot)?;
    let files = sharing.without_private(files);
    let Some(outline) = Outline::build(&mut sharing, &changes, &files)? else { return Ok(None) };
    let text = match style {
        Style::CommitMessage => commit_message(&outline),
        Style::Markdown => markdown(&outline, &mut sharing, &files)?,
    };
    Ok(Some(GeneratedText::without_model(text)))
}
