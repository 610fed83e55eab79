//! Describes one change in redacted words, from its prompt, its reply and its summary.

use anyhow::Result;

use super::headline::{gist, headline};
use crate::ai::{Sharing, shorten_to_line, turn_of};
use crate::engine::query::{self, FileChange, FileStatus};
use crate::model::wording::counted;
use crate::model::{Cause, Change, Summary};

const MAX_PROMPT_CHARS: usize = 300;

/// The most characters that a revert's headline quotes of the reverted change's title.
const MAX_REVERTED_TITLE_CHARS: usize = 60;

/// Describes one thing that was done. All but `files` is redacted.
pub(super) struct Description {
    /// What it did, as a commit's subject would say it.
    pub headline: String,
    /// The prompt, if the headline does not already say all of it.
    pub asked: Option<String>,
    /// What the agent reported, or else the summary's reason, if that adds to the headline.
    pub outcome: Option<String>,
    pub summary: Option<Summary>,
    /// Whether anyone said what it was for. If not, the headline only names the files.
    pub is_explained: bool,
    pub files: Vec<FileChange>,
}

impl Description {
    /// Describes what a change did to `files`.
    pub fn of_change(sharing: &Sharing, change: &Change, files: Vec<FileChange>) -> Result<Self> {
        let snapshot = sharing.snapshot;
        let redact = |text: &String| sharing.redactor.redact(text);
        let turn = turn_of(snapshot, change)?;
        let prompt = turn.as_ref().and_then(|turn| turn.prompts.first()).map(redact);
        let reply = turn.as_ref().and_then(|turn| turn.reply.as_ref()).map(redact);
        let summary = query::get_summary(snapshot, change.id)?.map(|summary| Summary {
            summary: redact(&summary.summary),
            reason: redact(&summary.reason),
            decisions: summary.decisions.iter().map(redact).collect(),
            ..summary
        });

        let explanation = if let Cause::Operation(_) = change.cause {
            Some(operation_headline(&redact(&query::change_title(snapshot, change)?)))
        } else {
            let message = change.message.as_ref().map(redact);
            let title = message.as_ref().or(summary.as_ref().map(|summary| &summary.summary));
            headline(title.map(String::as_str), prompt.as_deref(), reply.as_deref())
        };
        let is_explained = explanation.is_some();
        let headline = explanation.unwrap_or_else(|| files_headline(sharing, &files));

        let asked = prompt.map(|prompt| shorten_to_line(&prompt, MAX_PROMPT_CHARS));
        let reason = summary.as_ref().map(|summary| summary.reason.clone());
        let outcome = reply.and_then(|reply| gist(&reply, &headline)).or(reason);
        Ok(Self {
            asked: asked.filter(|text| !is_said_by(&headline, text)),
            outcome: outcome.filter(|text| !is_said_by(&headline, text)),
            headline,
            summary,
            is_explained,
            files,
        })
    }

    /// Describes edits of which nobody has said anything.
    pub fn of_unexplained(sharing: &Sharing, files: Vec<FileChange>) -> Self {
        let headline = files_headline(sharing, &files);
        Self { headline, asked: None, outcome: None, summary: None, is_explained: false, files }
    }

    /// Returns the key decisions that the change's summary names.
    pub fn decisions(&self) -> &[String] {
        self.summary.as_ref().map_or(&[], |summary| &summary.decisions)
    }
}

/// Returns whether the headline holds all of `text`, but for case and a final full stop.
fn is_said_by(headline: &str, text: &str) -> bool {
    headline.to_lowercase().contains(text.to_lowercase().trim_end_matches('.'))
}

/// Rewords the title of an undo or a restore, without the id that means nothing outside this history.
fn operation_headline(title: &str) -> String {
    let Some((action, reverted_title)) = title.split_once(": ") else {
        return "Go back to an earlier version".into();
    };
    let verb = if action.starts_with("redo") { "Reapply" } else { "Revert" };
    format!("{verb} \"{}\"", shorten_to_line(reverted_title, MAX_REVERTED_TITLE_CHARS))
}

/// Returns a redacted headline that only names the files: "Add a.rs and 2 other files".
pub(super) fn files_headline(sharing: &Sharing, files: &[FileChange]) -> String {
    let all_are = |status| files.iter().all(|file| file.status() == status);
    let verb = if all_are(FileStatus::Added) {
        "Add"
    } else if all_are(FileStatus::Deleted) {
        "Remove"
    } else {
        "Update"
    };
    sharing.redactor.redact(match files {
        [] => "Make no net change".into(),
        [only] => format!("{verb} {}", only.path),
        [first, second] => format!("{verb} {} and {}", first.path, second.path),
        [first, rest @ ..] => {
            format!("{verb} {} and {}", first.path, counted(rest.len(), "other file"))
        }
    })
}
