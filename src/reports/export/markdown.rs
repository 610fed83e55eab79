use std::io::Write;

use anyhow::Result;

use super::{Exported, ExportedFile, Heading, Renderer, TITLE_WIDTH, to_the_minute};
use crate::ai::{brief, markdown_block, markdown_code, markdown_text};
use crate::model::wording::{counted, printable};

pub(super) struct Markdown;

impl Renderer for Markdown {
    fn start(&mut self, out: &mut dyn Write, heading: &Heading) -> Result<()> {
        writeln!(out, "# History of {}\n", markdown_text(&printable(&heading.project)))?;
        let (changes, time) =
            (counted(heading.changes, "change"), to_the_minute(&heading.exported));
        Ok(writeln!(
            out,
            "{changes}, newest first. Exported by whydid on {time}, with secrets redacted."
        )?)
    }

    fn start_change(&mut self, out: &mut dyn Write, change: &Exported) -> Result<()> {
        writeln!(
            out,
            "\n## {}. {}\n",
            change.number,
            markdown_text(&brief(&change.title, TITLE_WIDTH))
        )?;
        let facts = markdown_text(&change.facts().join(" · "));
        writeln!(out, "`{}` · {facts} · risk: {}\n", change.id, change.risk)?;
        for (label, text) in change.passages() {
            match text.contains('\n') {
                true => writeln!(out, "**{label}:**\n\n{}", markdown_block("text", text))?,
                false => writeln!(out, "**{label}:** {}\n", markdown_text(text))?,
            }
        }
        Ok(())
    }

    fn file(&mut self, out: &mut dyn Write, _: usize, file: &ExportedFile) -> Result<()> {
        writeln!(out, "- {} ({})", markdown_code(&printable(&file.path)), file.outline)?;
        if let Some(diff) = file.diff.as_ref().filter(|diff| !diff.is_empty()) {
            writeln!(out, "\n{}", markdown_block("diff", diff))?;
        }
        Ok(())
    }

    fn end_change(&mut self, _: &mut dyn Write) -> Result<()> {
        Ok(())
    }

    fn end(&mut self, _: &mut dyn Write) -> Result<()> {
        Ok(())
    }
}
