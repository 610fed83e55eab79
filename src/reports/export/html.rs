//! One page with no script and nothing to fetch.

use std::io::Write;

use anyhow::Result;

use super::{Exported, ExportedFile, Heading, Renderer, TITLE_WIDTH, to_the_minute};
use crate::ai::{brief, plain};
use crate::model::wording::{counted, printable};

const STYLE: &str = include_str!("page.css");

/// Longer diffs, and files past the first few, start folded.
const OPEN_LINES: usize = 120;

const OPEN_FILES: usize = 10;

#[derive(Default)]
pub(super) struct Html {
    has_folded_files: bool,
}

fn escape(text: &str) -> String {
    plain(text)
        .replace('&', "&amp;")
        .replace('<', "&lt;")
        .replace('>', "&gt;")
        .replace('"', "&quot;")
}

impl Renderer for Html {
    fn start(&mut self, out: &mut dyn Write, heading: &Heading) -> Result<()> {
        let (project, time) = (escape(&heading.project), to_the_minute(&heading.exported));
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

    fn start_change(&mut self, out: &mut dyn Write, change: &Exported) -> Result<()> {
        let Exported { id, number, risk, .. } = change;
        let class = if change.undone_by.is_some() { r#" class="undone""# } else { "" };
        let (title, facts) =
            (escape(&brief(&change.title, TITLE_WIDTH)), escape(&change.facts().join(" · ")));
        writeln!(out, r#"<article id="{id}"{class}><h2><span>{number}</span> {title}</h2>"#)?;
        write!(out, r##"<p class="facts"><a href="#{id}">{id}</a> · {facts} · "##)?;
        writeln!(out, r#"<span class="{risk}">risk: {risk}</span></p><dl>"#)?;
        for (label, text) in change.passages() {
            writeln!(out, "<dt>{label}</dt><dd>{}</dd>", escape(text))?;
        }
        Ok(writeln!(out, "</dl>")?)
    }

    fn file(&mut self, out: &mut dyn Write, index: usize, file: &ExportedFile) -> Result<()> {
        if index == OPEN_FILES {
            self.has_folded_files = true;
            writeln!(out, "<details><summary>More files</summary>")?;
        }
        let name = format!(
            "<code>{}</code> <small>{}</small>",
            escape(&printable(&file.path)),
            file.outline
        );
        let Some(diff) = file.diff.as_ref().filter(|diff| !diff.is_empty()) else {
            return Ok(writeln!(out, r#"<p class="file">{name}</p>"#)?);
        };
        let open =
            if index < OPEN_FILES && diff.lines().count() <= OPEN_LINES { " open" } else { "" };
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
        let folded = if std::mem::take(&mut self.has_folded_files) { "</details>" } else { "" };
        Ok(writeln!(out, "{folded}</article>")?)
    }

    fn end(&mut self, out: &mut dyn Write) -> Result<()> {
        Ok(writeln!(out, "</html>")?)
    }
}
