//! The only way to make a [`Request`], and so the one place that decides what a model may see.

use std::fmt::Write;

use anyhow::Result;
use serde_json::Value;

use super::material::Material;
use super::prose::shorten;
use super::redact::Redactor;
use super::routing::{Recipient, Router};
use super::shareable::{Body, SharedFile};
use super::task::Task;
use crate::config::AiSettings;
use crate::model::wording::printable_lines;
use crate::model::{Error, ErrorKind, Hint, Provider};
use crate::text::LineKind;

/// A prompt or a reply is cut to a length in this range: the more changes, the shorter.
const MIN_TEXT_CHARS: usize = 400;
const MAX_TEXT_CHARS: usize = 4000;

/// The characters that the changes share for their prompts, and again for their replies.
const TEXT_BUDGET_CHARS: usize = 4 * MAX_TEXT_CHARS;

const MAX_DIFF_LINE_CHARS: usize = 400;

/// Holds exactly what is sent, and to whom.
pub struct Request {
    recipient: Recipient,
    instructions: &'static str,
    schema: Value,
    input: String,
    unseen_changes: usize,
}

/// Says how much of a change the recipient may see.
#[derive(Clone, Copy, PartialEq)]
enum Access {
    /// As much as the settings allow.
    Full,
    /// Only its file names, since it is another author's or another route's.
    NamesOnly,
}

impl Request {
    /// Builds a request about `changes`, which go oldest first. Under `auto` it takes the route of
    /// the latest one whose route is known, and shows only the changes that were made on that route.
    pub(super) fn build(
        task: &Task,
        changes: &[Material],
        router: &Router,
        settings: &AiSettings,
        redactor: &Redactor,
    ) -> Result<Self> {
        let recipient = choose_recipient(changes, router, settings)?;
        let changes: Vec<_> =
            changes.iter().map(|change| (change, access_to(change, &recipient, router))).collect();

        let mut input = describe_changes(&changes, settings, redactor);
        if let Some(text) = task.text() {
            let _ = writeln!(input, "\n<request>\n{}\n</request>", redactor.redact(text));
        }
        if recipient.provider == Provider::Codex {
            // Codex would add the text of any skill that `$name` names, and no setting stops that.
            input = input.replace('$', "$\u{2060}");
        }
        Ok(Self {
            recipient,
            instructions: task.instructions(),
            schema: task.answer_schema(),
            // Control characters are made visible, so that a terminal can show this very text.
            input: printable_lines(&input) + "\n",
            unseen_changes: changes.iter().filter(|(_, access)| *access != Access::Full).count(),
        })
    }

    pub fn provider(&self) -> Provider {
        self.recipient.provider
    }

    pub(super) fn recipient(&self) -> &Recipient {
        &self.recipient
    }

    /// Returns the system prompt.
    pub fn instructions(&self) -> &'static str {
        self.instructions
    }

    /// Returns the JSON Schema that the answer must fit.
    pub fn schema(&self) -> &Value {
        &self.schema
    }

    /// Returns the message, which describes the changes.
    pub fn input(&self) -> &str {
        &self.input
    }

    /// Returns how many changes the message describes by their file names alone.
    pub(super) fn unseen_changes(&self) -> usize {
        self.unseen_changes
    }
}

/// Returns the recipient of the latest change that has one.
fn choose_recipient(
    changes: &[Material],
    router: &Router,
    settings: &AiSettings,
) -> Result<Recipient> {
    let mut latest_failure = None;
    for change in changes.iter().rev() {
        match router.recipient_for(change.author.as_ref()) {
            Ok(Some(recipient)) => return Ok(recipient),
            Ok(None) => {}
            Err(failure) => latest_failure = latest_failure.or(Some(failure)),
        }
    }
    Err(match latest_failure {
        Some(failure) => anyhow::Error::from(Error::from(failure)).context("nothing was sent"),
        None => no_provider_error(settings).into(),
    })
}

fn no_provider_error(settings: &AiSettings) -> Error {
    if let Some(cause) = settings.off_because {
        let message = format!("AI is off, so there is no model to ask: {}", cause.reason());
        return Error::new(ErrorKind::Refused, message).hint(Hint::advice(cause.remedy()));
    }
    let message = if settings.provider == Provider::Off {
        "AI is off, so there is no model to ask"
    } else {
        "there is no model to ask: by default Claude Code and Codex are shown only their own \
         changes, and neither made these"
    };
    Error::new(ErrorKind::Refused, message).hint(Hint::advice(
        "choose one with `whydid config ai.provider claude` (or codex, anthropic, openai)",
    ))
}

fn access_to(change: &Material, recipient: &Recipient, router: &Router) -> Access {
    match router.recipient_for(change.author.as_ref()) {
        Ok(Some(own)) if own == *recipient => Access::Full,
        _ => Access::NamesOnly,
    }
}

/// Writes out each change, with as much of it as its access and the settings allow.
fn describe_changes(
    changes: &[(&Material, Access)],
    settings: &AiSettings,
    redactor: &Redactor,
) -> String {
    let mut diffs = allowed_diffs(changes, settings).into_iter();
    let max_chars =
        (TEXT_BUDGET_CHARS / changes.len().max(1)).clamp(MIN_TEXT_CHARS, MAX_TEXT_CHARS);
    let mut input = String::from("Recorded changes, oldest first.\n");
    for &(change, access) in changes {
        let _ = writeln!(input, "\n<change id=\"{}\" kind=\"{}\">", change.id, change.kind);
        if settings.send_prompt && access == Access::Full {
            for (tag, text) in [("prompt", &change.prompt), ("reply", &change.reply)] {
                let Some(text) = text else { continue };
                // It is redacted before it is cut, or half of a secret could go unrecognised.
                let text = shorten(&redactor.redact(text), max_chars);
                let _ = writeln!(input, "<{tag}>\n{text}\n</{tag}>");
            }
        }
        for (file, diff) in change.files.iter().zip(&mut diffs) {
            let heading = redactor.redact_name(format!("File: {} ({})", file.path, file.outline()));
            let _ = write!(input, "{heading}\n{diff}");
        }
        if change.files_left_out > 0 {
            let _ = writeln!(input, "({} more files)", change.files_left_out);
        }
        input.push_str("</change>\n");
    }
    input
}

/// Returns a diff for each file of each change, in order. One that may not be sent is empty.
fn allowed_diffs(changes: &[(&Material, Access)], settings: &AiSettings) -> Vec<String> {
    let budget = settings.diff_budget_bytes();
    let is_auto = settings.provider == Provider::Auto;
    let mut diffs = Vec::new();
    for &(change, access) in changes {
        for file in &change.files {
            // The agent never named this file, so the edit may be the user's, and new to the agent.
            let may_be_the_users = is_auto && change.agent_names_files && file.inferred;
            if settings.send_diff && access == Access::Full && !may_be_the_users {
                diffs.push(changed_lines(file, budget));
            } else {
                diffs.push(String::new());
            }
        }
    }
    fit_to_budget(diffs, budget)
}

/// Returns a file's hunk headers and its added and removed lines. It stops a little past `budget`.
fn changed_lines(file: &SharedFile, budget: usize) -> String {
    let Body::Lines(hunks) = &file.body else { return String::new() };
    let mut diff = String::new();
    for hunk in hunks {
        let _ = writeln!(diff, "{}", hunk.header);
        for line in hunk.lines.iter().filter(|line| line.kind != LineKind::Context) {
            if diff.len() > budget {
                return diff;
            }
            let text = shorten(&line.text, MAX_DIFF_LINE_CHARS);
            let _ = writeln!(diff, "{}{text}", line.kind.sign());
        }
    }
    diff
}

/// Cuts diffs at line ends until they share `budget` bytes. Each gets an equal part of what the
/// shorter ones leave, so that one generated file cannot crowd out the rest.
fn fit_to_budget(mut diffs: Vec<String>, mut budget: usize) -> Vec<String> {
    let mut by_length: Vec<&mut String> = diffs.iter_mut().collect();
    by_length.sort_by_key(|diff| diff.len());
    let count = by_length.len();
    for (index, diff) in by_length.into_iter().enumerate() {
        let share = budget / (count - index);
        if diff.len() <= share {
            budget -= diff.len();
            continue;
        }
        let kept = memchr::memrchr(b'\n', &diff.as_bytes()[..share]).map_or(0, |end| end + 1);
        budget -= kept;
        diff.truncate(kept);
        diff.push_str("(the rest is cut)\n");
    }
    diffs
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_huge_diff_is_cut_at_a_line_and_leaves_room_for_small_ones() {
        let fitted = fit_to_budget(vec!["+é\n".repeat(1000), "+small\n".into(), String::new()], 21);
        assert_eq!(fitted, ["+é\n+é\n+é\n(the rest is cut)\n", "+small\n", ""]);
    }
}
