//! Has a model answer a question about a file from its history.

use anyhow::Result;

use super::explainer::Explainer;
use super::generate::{GeneratedText, generate};
use super::task::Task;
use crate::engine::query;
use crate::model::ProjectPath;

const DEFAULT_QUESTION: &str = "Why is it the way it is now?";

/// Asks a model about a file, showing it the file's history. For a `line`, counted from 1, it is
/// shown only the change that wrote that line, if that is known.
pub fn ask(
    explainer: &Explainer,
    path: &ProjectPath,
    line: Option<usize>,
    question: Option<&str>,
) -> Result<GeneratedText> {
    let file = query::file_history(&explainer.engine.snapshot()?, path)?;
    let origin = line.and_then(|line| file.origins().nth(line.checked_sub(1)?)?);
    let mut changes = Vec::new();
    let mut names = Vec::new();
    for event in &file.events {
        if origin.is_none_or(|origin| origin == event) {
            changes.push(event.change.clone());
            names.push(event.path.clone());
        }
    }
    names.dedup();
    let subject = match line {
        Some(line) => format!("line {line} of {path}"),
        None => path.to_string(),
    };
    let question = format!("About {subject}: {}", question.unwrap_or(DEFAULT_QUESTION));
    generate(explainer, &Task::Answer { question }, &changes, &names)
}
