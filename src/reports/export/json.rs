//! Writes an export as JSON, with each change on a line of its own.

use std::io::Write;

use anyhow::Result;

use super::records::{ExportedChange, ExportedFile, Heading, rfc3339};
use super::renderer::Renderer;
use crate::model::wording::json_line;

/// Renders JSON, with or without an object around the changes.
#[derive(PartialEq)]
pub(super) enum Json {
    Document,
    Lines,
}

impl Renderer for Json {
    fn start(&mut self, out: &mut dyn Write, heading: &Heading) -> Result<()> {
        if *self == Self::Document {
            let project = json_line(&heading.project)?;
            let exported = rfc3339(heading.exported);
            writeln!(out, r#"{{"project":{project},"exported":"{exported}","changes":["#)?;
        }
        Ok(())
    }

    fn start_change(&mut self, out: &mut dyn Write, change: &ExportedChange) -> Result<()> {
        if *self == Self::Document && change.number > 1 {
            write!(out, ",")?;
        }
        // The closing brace is taken off, so that the files can follow as one more field.
        let mut fields = json_line(change)?;
        fields.pop();
        Ok(write!(out, r#"{fields},"files":["#)?)
    }

    fn file(&mut self, out: &mut dyn Write, index: usize, file: &ExportedFile) -> Result<()> {
        if index > 0 {
            write!(out, ",")?;
        }
        Ok(write!(out, "{}", json_line(file)?)?)
    }

    fn end_change(&mut self, out: &mut dyn Write) -> Result<()> {
        Ok(writeln!(out, "]}}")?)
    }

    fn end(&mut self, out: &mut dyn Write) -> Result<()> {
        if *self == Self::Document {
            writeln!(out, "]}}")?;
        }
        Ok(())
    }
}
