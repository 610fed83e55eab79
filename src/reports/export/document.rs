//! Walks the history, and hands each change and file to the format's renderer.

use std::io::{BufWriter, Write};

use anyhow::Result;

use super::html::Html;
use super::json::Json;
use super::markdown::Markdown;
use super::records::{ExportedChange, ExportedFile, Heading};
use super::renderer::Renderer;
use crate::ai::{Explainer, Sharing};
use crate::engine::query;
use crate::text;

/// Says what kind of document an export is.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Format {
    /// One JSON object, with the changes in an array.
    Json,
    /// One JSON object for each change, on a line of its own, with nothing around them.
    JsonLines,
    Markdown,
    Html,
}

impl Format {
    fn renderer(self) -> Box<dyn Renderer> {
        match self {
            Self::Json => Box::new(Json::Document),
            Self::JsonLines => Box::new(Json::Lines),
            Self::Markdown => Box::new(Markdown),
            Self::Html => Box::new(Html::default()),
        }
    }
}

/// Writes every change with its diffs, newest first, and returns how many there are.
pub fn export(explainer: &Explainer, format: Format, out: &mut dyn Write) -> Result<usize> {
    let engine = explainer.engine;
    let out = &mut BufWriter::new(out);
    let mut renderer = format.renderer();
    let snapshot = engine.snapshot()?;
    let mut sharing = Sharing::new(explainer, &snapshot)?;
    let heading = Heading {
        project: engine.root().file_name().unwrap_or_default().to_string_lossy().into_owned(),
        changes: query::change_count(&snapshot)?,
        exported: engine.now(),
    };
    renderer.start(out, &heading)?;

    let changes = query::all_changes(&snapshot)?.collect::<Result<Vec<_>>>()?;
    sharing.learn_secrets_from(&changes)?;
    for (number, change) in (1..).zip(changes) {
        renderer.start_change(out, &ExportedChange::read(&sharing, number, change.clone())?)?;
        for (index, file) in sharing.public_files_of(&change)?.into_iter().enumerate() {
            let file = sharing.share_file(&change.cause, file, text::CONTEXT)?;
            renderer.file(out, index, &ExportedFile::new(&sharing, &file))?;
        }
        renderer.end_change(out)?;
    }
    renderer.end(out)?;
    out.flush()?;
    Ok(heading.changes)
}
