//! The whole history as one document, written as it is read, with secrets redacted.

mod html;
mod markdown;

use std::io::{BufWriter, Write};

use anyhow::Result;
use serde::Serialize;

use crate::ai::{self, Body, Explainer, SharedFile, Sharing};
use crate::engine::query;
use crate::model::wording::json_line;
use crate::model::{Change, Risk, Summary, Time};

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Format {
    Json,
    /// One change a line, with nothing around them.
    JsonLines,
    Markdown,
    Html,
}

/// A change, all of it redacted.
#[derive(Serialize)]
struct Exported {
    number: usize,
    id: String,
    kind: &'static str,
    time: String,
    title: String,
    author: String,
    agent: Option<String>,
    session: Option<String>,
    prompt: Option<String>,
    reply: Option<String>,
    message: Option<String>,
    undone_by: Option<String>,
    risk: Risk,
    summary: Option<String>,
    reason: Option<String>,
    decisions: Vec<String>,
}

#[derive(Serialize)]
struct ExportedFile {
    path: String,
    status: &'static str,
    inferred: bool,
    added: usize,
    removed: usize,
    /// Unified, with no file header.
    diff: Option<String>,
    /// Why there is no diff.
    withheld: Option<&'static str>,
    #[serde(skip)]
    outline: String,
}

struct Heading {
    project: String,
    changes: usize,
    exported: String,
}

/// A change's files come one at a time, since one change may hold a whole tree.
trait Renderer {
    fn start(&mut self, out: &mut dyn Write, heading: &Heading) -> Result<()>;
    fn start_change(&mut self, out: &mut dyn Write, change: &Exported) -> Result<()>;
    fn file(&mut self, out: &mut dyn Write, index: usize, file: &ExportedFile) -> Result<()>;
    fn end_change(&mut self, out: &mut dyn Write) -> Result<()>;
    fn end(&mut self, out: &mut dyn Write) -> Result<()>;
}

/// Newest first. Returns how many changes it wrote.
pub fn export(explainer: &Explainer, format: Format, out: &mut dyn Write) -> Result<usize> {
    let out = &mut BufWriter::new(out);
    let mut renderer: Box<dyn Renderer> = match format {
        Format::Json | Format::JsonLines => Box::new(Json { is_document: format == Format::Json }),
        Format::Markdown => Box::new(markdown::Markdown),
        Format::Html => Box::new(html::Html::default()),
    };
    let snapshot = explainer.engine.snapshot()?;
    let mut sharing = ai::new_sharing(explainer, &snapshot)?;
    let project =
        explainer.engine.root().file_name().unwrap_or_default().to_string_lossy().into_owned();
    let heading =
        Heading { project, changes: query::change_count(&snapshot)?, exported: stamp(Time::now()) };
    renderer.start(out, &heading)?;
    let changes = query::all_changes(&snapshot)?.collect::<Result<Vec<_>>>()?;
    sharing.learn_from(&changes)?;
    for (number, change) in (1..).zip(changes) {
        renderer.start_change(out, &exported(&sharing, number, change.clone())?)?;
        for (index, file) in sharing.files_of(&change)?.into_iter().enumerate() {
            let file = sharing.share(&change.cause, file, crate::text::CONTEXT)?;
            renderer.file(out, index, &exported_file(&sharing, file))?;
        }
        renderer.end_change(out)?;
    }
    renderer.end(out)?;
    out.flush()?;
    Ok(heading.changes)
}

fn stamp(time: Time) -> String {
    format!("{:.3}", time.timestamp())
}

/// `2027-01-02 10:30 UTC`, from a [`stamp`].
fn to_the_minute(stamp: &str) -> String {
    format!("{} UTC", stamp.get(..16).unwrap_or(stamp).replace('T', " "))
}

fn exported(sharing: &Sharing, number: usize, change: Change) -> Result<Exported> {
    let redact = |text: &str| sharing.redactor.redact(text);
    let row = query::change_row(sharing.snapshot, change)?;
    let (turn, summary) = (row.turn.as_ref(), row.summary.as_ref());
    Ok(Exported {
        number,
        id: row.change.id.to_string(),
        kind: row.change.cause.kind(),
        time: stamp(row.change.time),
        title: redact(&row.title),
        author: redact(row.author()),
        agent: turn.map(|turn| redact(&turn.agent)),
        session: turn.map(|turn| sharing.redactor.redact_name(&turn.session)),
        prompt: turn.and_then(|turn| turn.prompt()).as_deref().map(redact),
        reply: row.reply().map(redact),
        message: row.change.message.as_deref().map(redact),
        undone_by: row.undone_by.map(|id| id.to_string()),
        risk: row.risk(),
        summary: summary.map(|summary| redact(&summary.summary)),
        reason: summary.map(|summary| redact(&summary.reason)),
        decisions: summary
            .iter()
            .flat_map(|Summary { decisions, .. }| decisions)
            .map(|text| redact(text))
            .collect(),
    })
}

fn exported_file(sharing: &Sharing, file: SharedFile) -> ExportedFile {
    let (added, removed) = file.counts();
    let (mut diff, mut withheld) = (None::<String>, None);
    match &file.body {
        Body::Withheld(reason) => withheld = Some(*reason),
        Body::Lines(hunks) => {
            let text = diff.insert(String::new());
            for hunk in hunks {
                text.extend([&hunk.header, "\n"]);
                for line in &hunk.lines {
                    text.push(line.sign);
                    text.extend([&line.text, "\n"]);
                }
            }
        }
    }
    ExportedFile {
        path: sharing.redactor.redact_name(file.path.as_bytes()),
        status: file.status.name(),
        inferred: file.inferred,
        outline: file.outline(),
        added,
        removed,
        diff,
        withheld,
    }
}

impl Exported {
    /// The long texts that it has, with their labels.
    fn passages(&self) -> impl Iterator<Item = (&'static str, &str)> {
        let texts = [
            ("Prompt", &self.prompt),
            ("Reply", &self.reply),
            ("Message", &self.message),
            ("Summary", &self.summary),
            ("Reason", &self.reason),
        ];
        let texts = texts.into_iter().filter_map(|(label, text)| Some((label, text.as_deref()?)));
        // A short title is its heading already.
        let is_heading =
            |text: &str| text == self.title && crate::ai::brief(text, TITLE_WIDTH) == text;
        let decisions = self.decisions.iter().map(|text| ("Decision", text.as_str()));
        texts.filter(move |(_, text)| !is_heading(text)).chain(decisions)
    }

    /// Who, when and how it stands.
    fn facts(&self) -> Vec<String> {
        let facts = [
            Some(self.author.clone()),
            Some(to_the_minute(&self.time)),
            self.session.as_ref().map(|id| format!("session {id}")),
            self.undone_by.as_ref().map(|id| format!("undone by {id}")),
        ];
        facts.into_iter().flatten().map(|fact| crate::ai::brief(&fact, 80)).collect()
    }
}

const TITLE_WIDTH: usize = 100;

struct Json {
    is_document: bool,
}

impl Renderer for Json {
    fn start(&mut self, out: &mut dyn Write, heading: &Heading) -> Result<()> {
        if self.is_document {
            let (project, exported) = (json_line(&heading.project)?, &heading.exported);
            writeln!(out, r#"{{"project":{project},"exported":"{exported}","changes":["#)?;
        }
        Ok(())
    }

    fn start_change(&mut self, out: &mut dyn Write, change: &Exported) -> Result<()> {
        let (comma, mut fields) =
            (if self.is_document && change.number > 1 { "," } else { "" }, json_line(change)?);
        fields.pop();
        Ok(write!(out, r#"{comma}{fields},"files":["#)?)
    }

    fn file(&mut self, out: &mut dyn Write, index: usize, file: &ExportedFile) -> Result<()> {
        Ok(write!(out, "{}{}", if index > 0 { "," } else { "" }, json_line(file)?)?)
    }

    fn end_change(&mut self, out: &mut dyn Write) -> Result<()> {
        Ok(writeln!(out, "]}}")?)
    }

    fn end(&mut self, out: &mut dyn Write) -> Result<()> {
        Ok(out.write_all(if self.is_document { b"]}\n" } else { b"" })?)
    }
}
