//! Writes an export as Markdown.

use std::io::Write;

use anyhow::Result;

use super::records::{ExportedChange, ExportedFile, Heading, to_the_minute};
use super::renderer::Renderer;
use crate::ai::{markdown_block, markdown_code, markdown_text};
use crate::model::wording::{counted, printable};

/// Renders a section for each change.
pub(super) struct Markdown;

impl Renderer for Markdown {
    fn start(&mut self, out: &mut dyn Write, heading: &Heading) -> Result<()> {
        let changes = counted(heading.changes, "change");
        let time = to_the_minute(heading.exported);
        writeln!(out, "# History of {}\n", markdown_text(&printable(&heading.project)))?;
        writeln!(
            out,
            "{changes}, newest first. Exported by whydid on {time}, with secrets redacted."
        )?;
        Ok(())
    }

    fn start_change(&mut self, out: &mut dyn Write, change: &ExportedChange) -> Result<()> {
        writeln!(out, "\n## {}. {}\n", change.number, markdown_text(&change.heading()))?;
        let byline = markdown_text(&change.byline());
        writeln!(out, "`{}` · {byline} · risk: {}\n", change.id, change.risk)?;
        for (label, text) in change.passages() {
            if text.contains('\n') {
                writeln!(out, "**{label}:**\n\n{}", markdown_block("text", text))?;
            } else {
                writeln!(out, "**{label}:** {}\n", markdown_text(text))?;
            }
        }
        Ok(())
    }

    fn file(&mut self, out: &mut dyn Write, _index: usize, file: &ExportedFile) -> Result<()> {
        writeln!(out, "- {} ({})", markdown_code(&printable(&file.path)), file.outline)?;
        if let Some(diff) = file.nonempty_diff() {
            writeln!(out, "\n{}", markdown_block("diff", diff))?;
        }
        Ok(())
    }
}
