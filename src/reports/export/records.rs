//! The redacted data that every format shows. The JSON formats serialise it as it is.

use anyhow::Result;
use serde::{Serialize, Serializer};

use crate::ai::{Body, SharedFile, Sharing, shorten_to_line};
use crate::engine::query;
use crate::model::{Change, Risk, Time};
use crate::text::LineKind;

const MAX_HEADING_CHARS: usize = 100;

const MAX_FACT_CHARS: usize = 80;

/// Holds what stands at the top of an export.
pub(super) struct Heading {
    /// The name of the project's directory.
    pub project: String,
    pub changes: usize,
    pub exported: Time,
}

/// Holds one change, without its files. All of it is redacted.
#[derive(Serialize)]
pub(super) struct ExportedChange {
    pub number: usize,
    pub id: String,
    kind: &'static str,
    #[serde(serialize_with = "serialize_time")]
    time: Time,
    title: String,
    author: String,
    agent: Option<String>,
    session: Option<String>,
    prompt: Option<String>,
    reply: Option<String>,
    message: Option<String>,
    pub undone_by: Option<String>,
    pub risk: Risk,
    summary: Option<String>,
    reason: Option<String>,
    decisions: Vec<String>,
}

impl ExportedChange {
    /// Reads and redacts what the history says of a change.
    pub fn read(sharing: &Sharing, number: usize, change: Change) -> Result<Self> {
        let redact = |text: &str| sharing.redactor.redact(text);
        let row = query::change_row(sharing.snapshot, change)?;
        let turn = row.turn.as_ref();
        let summary = row.summary.as_ref();
        let decisions = summary.iter().flat_map(|summary| &summary.decisions);
        Ok(Self {
            number,
            id: row.change.id.to_string(),
            kind: row.change.cause.kind(),
            time: row.change.time,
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
            decisions: decisions.map(|text| redact(text)).collect(),
        })
    }

    /// Returns the title, cut to one line for a heading.
    pub fn heading(&self) -> String {
        shorten_to_line(&self.title, MAX_HEADING_CHARS)
    }

    /// Returns one line on who made the change and when, and whether it was undone.
    pub fn byline(&self) -> String {
        let mut facts = vec![self.author.clone(), to_the_minute(self.time)];
        if let Some(session) = &self.session {
            facts.push(format!("session {session}"));
        }
        if let Some(undo) = &self.undone_by {
            facts.push(format!("undone by {undo}"));
        }
        let facts: Vec<_> =
            facts.iter().map(|fact| shorten_to_line(fact, MAX_FACT_CHARS)).collect();
        facts.join(" · ")
    }

    /// Returns the change's longer texts, each with its label, but not one that is its heading.
    pub fn passages(&self) -> Vec<(&'static str, &str)> {
        let is_title_whole = self.heading() == self.title;
        let texts = [
            ("Prompt", &self.prompt),
            ("Reply", &self.reply),
            ("Message", &self.message),
            ("Summary", &self.summary),
            ("Reason", &self.reason),
        ];
        let mut passages = Vec::new();
        for (label, text) in texts {
            let Some(text) = text else { continue };
            let is_heading = is_title_whole && *text == self.title;
            if !is_heading {
                passages.push((label, text.as_str()));
            }
        }
        passages.extend(self.decisions.iter().map(|text| ("Decision", text.as_str())));
        passages
    }
}

/// Holds one file of a change, with its path and its diff redacted.
#[derive(Serialize)]
pub(super) struct ExportedFile {
    pub path: String,
    status: &'static str,
    inferred: bool,
    added: usize,
    removed: usize,
    /// A unified diff, with no file header.
    diff: Option<String>,
    /// Why there is no diff.
    withheld: Option<&'static str>,
    /// What happened to the file, in a few words.
    #[serde(skip)]
    pub outline: String,
}

impl ExportedFile {
    pub fn new(sharing: &Sharing, file: &SharedFile) -> Self {
        let mut diff = None;
        let mut withheld = None;
        match &file.body {
            Body::Withheld(reason) => withheld = Some(*reason),
            Body::Lines(hunks) => {
                let text = diff.insert(String::new());
                for hunk in hunks {
                    text.extend([&hunk.header, "\n"]);
                    for line in &hunk.lines {
                        text.push(line.kind.sign());
                        text.extend([&line.text, "\n"]);
                    }
                }
            }
        }
        Self {
            path: sharing.redactor.redact_name(file.path.as_bytes()),
            status: file.status.name(),
            inferred: file.inferred,
            added: file.count_lines(LineKind::Added),
            removed: file.count_lines(LineKind::Removed),
            diff,
            withheld,
            outline: file.outline(),
        }
    }

    /// Returns the diff, unless it is withheld or has no lines.
    pub fn nonempty_diff(&self) -> Option<&str> {
        self.diff.as_deref().filter(|diff| !diff.is_empty())
    }
}

/// Formats a time as RFC 3339 in UTC, to the millisecond.
pub(super) fn rfc3339(time: Time) -> String {
    format!("{:.3}", time.timestamp())
}

/// Formats a time for people: `2027-01-02 10:30 UTC`.
pub(super) fn to_the_minute(time: Time) -> String {
    time.timestamp().strftime("%Y-%m-%d %H:%M UTC").to_string()
}

fn serialize_time<S: Serializer>(time: &Time, serializer: S) -> Result<S::Ok, S::Error> {
    serializer.serialize_str(&rfc3339(*time))
}
