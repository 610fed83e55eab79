//! Writes an export as one HTML page, with no script and nothing to fetch.

use std::io::Write;

use anyhow::Result;

use super::records::{ExportedChange, ExportedFile, Heading, to_the_minute};
use super::renderer::Renderer;
use crate::model::wording::{counted, printable, printable_lines};

const STYLE: &str = include_str!("page.css");

/// A diff with more lines starts folded.
const MAX_OPEN_LINES: usize = 120;

/// A change's files past this many are folded together.
const MAX_OPEN_FILES: usize = 10;

/// Renders an article for each change.
#[derive(Default)]
pub(super) struct Html {
    /// Whether the current change has opened the element that folds its later files.
    has_folded_files: bool,
}

/// Makes a text safe to stand in an element or an attribute.
fn escape(text: &str) -> String {
    printable_lines(text)
        .replace('&', "&amp;")
        .replace('<', "&lt;")
        .replace('>', "&gt;")
        .replace('"', "&quot;")
}

impl Renderer for Html {
    fn start(&mut self, out: &mut dyn Write, heading: &Heading) -> Result<()> {
        let project = escape(&heading.project);
        let time = to_the_minute(heading.exported);
        Ok(writeln!(
            out,
            r#"<!doctype html>
<html lang="en">
<meta charset="utf-8">
<meta name="viewport" content="width=device-width, initial-scale=1">
<meta http-equiv="Content-Security-Policy" content="default-src 'none'; style-src 'unsafe-inline'">
<title>History of {project}</title>
<style>
{STYLE}</style>
<h1>History of {project}</h1>
<p class="facts">{}, newest first. Exported by whydid on {time}, with secrets redacted.</p>"#,
            counted(heading.changes, "change")
        )?)
    }

    fn start_change(&mut self, out: &mut dyn Write, change: &ExportedChange) -> Result<()> {
        let ExportedChange { id, number, risk, .. } = change;
        let class = if change.undone_by.is_some() { r#" class="undone""# } else { "" };
        let title = escape(&change.heading());
        let byline = escape(&change.byline());
        writeln!(out, r#"<article id="{id}"{class}><h2><span>{number}</span> {title}</h2>"#)?;
        write!(out, r##"<p class="facts"><a href="#{id}">{id}</a> · {byline} · "##)?;
        writeln!(out, r#"<span class="{risk}">risk: {risk}</span></p><dl>"#)?;
        for (label, text) in change.passages() {
            writeln!(out, "<dt>{label}</dt><dd>{}</dd>", escape(text))?;
        }
        Ok(writeln!(out, "</dl>")?)
    }

    fn file(&mut self, out: &mut dyn Write, index: usize, file: &ExportedFile) -> Result<()> {
        if index == MAX_OPEN_FILES {
            self.has_folded_files = true;
            writeln!(out, "<details><summary>More files</summary>")?;
        }
        let name = format!(
            "<code>{}</code> <small>{}</small>",
            escape(&printable(&file.path)),
            file.outline
        );
        let Some(diff) = file.nonempty_diff() else {
            return Ok(writeln!(out, r#"<p class="file">{name}</p>"#)?);
        };
        let starts_open = index < MAX_OPEN_FILES && diff.lines().count() <= MAX_OPEN_LINES;
        let open = if starts_open { " open" } else { "" };
        write!(out, "<details{open}><summary>{name}</summary><pre>")?;
        for line in escape(diff).lines() {
            let tag = match line.as_bytes().first() {
                Some(b'+') => "ins",
                Some(b'-') => "del",
                Some(b'@') => "i",
                _ => "span",
            };
            write!(out, "<{tag}>{line}\n</{tag}>")?;
        }
        Ok(writeln!(out, "</pre></details>")?)
    }

    fn end_change(&mut self, out: &mut dyn Write) -> Result<()> {
        if self.has_folded_files {
            self.has_folded_files = false;
            write!(out, "</details>")?;
        }
        Ok(writeln!(out, "</article>")?)
    }

    fn end(&mut self, out: &mut dyn Write) -> Result<()> {
        Ok(writeln!(out, "</html>")?)
    }
}
