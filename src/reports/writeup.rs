//! A commit message or a pull-request description, from the prompts and the agents' own replies.

use anyhow::Result;

use super::headline::{gist, headline};
use crate::ai::{
    self, Explainer, GeneratedText, Sharing, Task, brief, markdown_code, markdown_text, shorten,
};
use crate::engine::query::{self, FileChange, FileStatus, Uncommitted};
use crate::model::wording::counted;
use crate::model::{Cause, Change, ChangeId, Risk, Summary};
use crate::store::Snapshot;

const WIDTH: usize = 72;

const MOST_POINTS: usize = 40;

const MOST_FILES: usize = 100;

/// What to write up.
#[derive(Clone, Debug, PartialEq, Eq)]
pub enum Work {
    SinceCommit,
    /// By its id, or the start of it.
    Session(String),
    Changes(Vec<ChangeId>),
}

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Style {
    CommitMessage,
    Markdown,
}

/// Says what words a write-up.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum WrittenBy {
    /// whydid puts it together from the prompts and replies.
    Template,
    /// A model is asked for it.
    Model,
}

/// One thing that was done, redacted.
pub struct Point {
    /// What it did, as a commit's subject would say it.
    pub headline: String,
    /// The prompt, where the headline does not already say all of it.
    pub asked: Option<String>,
    pub outcome: Option<String>,
    pub summary: Option<Summary>,
    /// Whether anyone said what it was for.
    pub is_explained: bool,
    files: Vec<FileChange>,
}

/// `None` if there is nothing to write up.
pub fn write_up(
    explainer: &Explainer,
    work: &Work,
    style: Style,
    written_by: WrittenBy,
) -> Result<Option<GeneratedText>> {
    let snapshot = explainer.engine.snapshot()?;
    let Uncommitted { changes, files } = match work {
        Work::SinceCommit => query::uncommitted_changes(explainer.engine, &snapshot)?,
        Work::Session(id) => standing(
            &snapshot,
            query::session_work(&snapshot, &query::find_session(&snapshot, id)?)?.own,
        )?,
        Work::Changes(ids) => standing(
            &snapshot,
            ids.iter().map(|id| query::get_change(&snapshot, *id)).collect::<Result<_>>()?,
        )?,
    };
    if changes.is_empty() {
        return Ok(None);
    }
    if written_by == WrittenBy::Model {
        drop(snapshot);
        let task = if style == Style::Markdown { Task::WriteUp } else { Task::CommitMessage };
        let only: Vec<_> = files.into_iter().map(|file| file.path).collect();
        return ai::generate(explainer, &task, &changes, &only).map(Some);
    }
    let mut sharing = ai::new_sharing(explainer, &snapshot)?;
    sharing.learn_from(&changes[..changes.len().min(MOST_POINTS)])?;
    let files = sharing.public(files);
    let (points, left_out) = points(&sharing, &changes, &files)?;
    if points.is_empty() {
        return Ok(None);
    }
    let subject = subject(&mut sharing, &points)?;
    let text = match style {
        Style::CommitMessage => commit_message(&subject, &points, left_out),
        Style::Markdown => {
            markdown(&subject, &points, left_out) + &file_list(&mut sharing, &files)?
        }
    };
    Ok(Some(GeneratedText { text, by: None, note: None }))
}

fn standing(snapshot: &Snapshot, all: Vec<Change>) -> Result<Uncommitted> {
    let mut changes = Vec::new();
    for change in all {
        changes.extend(query::undone_by(snapshot, &change)?.is_none().then_some(change));
    }
    changes.sort_by_key(|change| std::cmp::Reverse((change.last_state(), change.time)));
    Ok(Uncommitted { files: query::combined_files(snapshot, &changes)?, changes })
}

/// Oldest first, with all the unexplained edits as one at the end; and how many did not fit.
fn points(
    sharing: &Sharing,
    changes: &[Change],
    net: &[FileChange],
) -> Result<(Vec<Point>, usize)> {
    let counts = |file: &FileChange| net.binary_search_by(|net| net.path.cmp(&file.path)).is_ok();
    let (mut points, mut unexplained, mut left_out) = (Vec::new(), Vec::new(), 0);
    for change in changes {
        let is_bare =
            change.is_plain_edit() && query::get_summary(sharing.snapshot, change.id)?.is_none();
        if is_bare {
            unexplained.push(change.clone());
        } else if points.len() == MOST_POINTS {
            left_out += 1;
        } else {
            let files: Vec<_> = sharing.files_of(change)?.into_iter().filter(counts).collect();
            points.extend(
                (!files.is_empty()).then(|| Point::of(sharing, change, files)).transpose()?,
            );
        }
    }
    points.reverse();
    let files: Vec<_> =
        query::combined_files(sharing.snapshot, &unexplained)?.into_iter().filter(counts).collect();
    if !files.is_empty() {
        let headline = sharing.redactor.redact(by_its_files(&files));
        points.push(Point {
            headline,
            asked: None,
            outcome: None,
            summary: None,
            is_explained: false,
            files,
        });
    }
    Ok((points, left_out))
}

impl Point {
    pub fn of(sharing: &Sharing, change: &Change, files: Vec<FileChange>) -> Result<Self> {
        let Sharing { snapshot, redactor, .. } = sharing;
        let turn = change.cause.turn().map(|id| query::get_turn(snapshot, id)).transpose()?;
        let redact = |text: &String| redactor.redact(text);
        let prompt = turn.as_ref().and_then(|turn| turn.prompts.first()).map(redact);
        let reply = turn.as_ref().and_then(|turn| turn.reply.as_ref()).map(redact);
        let summary = query::get_summary(snapshot, change.id)?.map(|summary| Summary {
            summary: redact(&summary.summary),
            reason: redact(&summary.reason),
            decisions: summary.decisions.iter().map(redact).collect(),
            ..summary
        });
        let said = match &change.cause {
            Cause::Operation(_) => {
                Some(as_revert(&redact(&query::change_title(snapshot, change)?)))
            }
            _ => {
                let chosen = change.message.as_ref().map(redact);
                let chosen = chosen.or(summary.as_ref().map(|summary| summary.summary.clone()));
                headline(chosen.as_deref(), prompt.as_deref(), reply.as_deref())
            }
        };
        let is_explained = said.is_some();
        let headline = said.unwrap_or_else(|| redact(&by_its_files(&files)));
        let adds_to_it = |text: &String| {
            !headline.to_lowercase().contains(text.to_lowercase().trim_end_matches('.'))
        };
        let reason = summary.as_ref().map(|summary| summary.reason.clone());
        Ok(Self {
            asked: prompt.map(|prompt| brief(&prompt, 300)).filter(adds_to_it),
            outcome: reply.and_then(|reply| gist(&reply, &headline)).or(reason).filter(adds_to_it),
            headline,
            summary,
            is_explained,
            files,
        })
    }
}

/// An operation's title, without the id that means nothing outside this history.
fn as_revert(title: &str) -> String {
    match title.split_once(": ") {
        Some((verb, what)) => {
            let verb = if verb.starts_with("redo") { "Reapply" } else { "Revert" };
            format!("{verb} \"{}\"", brief(what, 60))
        }
        None => "Go back to an earlier version".into(),
    }
}

pub fn by_its_files(files: &[FileChange]) -> String {
    let verb = match files
        .iter()
        .map(FileChange::status)
        .reduce(|a, b| if a == b { a } else { FileStatus::Modified })
    {
        Some(FileStatus::Added) => "Add",
        Some(FileStatus::Deleted) => "Remove",
        _ => "Update",
    };
    match files {
        [only] => format!("{verb} {}", only.path),
        [first, second] => format!("{verb} {} and {}", first.path, second.path),
        [first, rest @ ..] => {
            format!("{verb} {} and {}", first.path, counted(rest.len(), "other file"))
        }
        [] => "Make no net change".into(),
    }
}

/// All the explained points if they fit on the line, or else the one that changed most lines.
fn subject(sharing: &mut Sharing, points: &[Point]) -> Result<String> {
    let explained: Vec<_> = points.iter().filter(|point| point.is_explained).collect();
    let in_lower_case = |point: &Point| match point.headline.split_at_checked(1) {
        Some((first, rest)) if rest.starts_with(char::is_lowercase) => first.to_lowercase() + rest,
        _ => point.headline.clone(),
    };
    if let [first, rest @ ..] = &explained[..] {
        let rest = rest.iter().map(|point| format!("; {}", in_lower_case(point)));
        let all = first.headline.clone() + &rest.collect::<String>();
        if all.chars().count() <= WIDTH {
            return Ok(all);
        }
    }
    let mut largest = (0, &points[0]);
    for point in explained {
        let (files, _) =
            sharing.share_changed_lines(&Cause::Hand, &point.files, &[], MOST_FILES / 5)?;
        let lines = 1 + files
            .iter()
            .map(|file| file.counts())
            .map(|(added, removed)| added + removed)
            .sum::<usize>();
        largest = if lines > largest.0 { (lines, point) } else { largest };
    }
    Ok(super::headline::fit(&largest.1.headline, WIDTH))
}

fn commit_message(subject: &str, points: &[Point], left_out: usize) -> String {
    let mut body = Vec::new();
    if let [only] = points {
        let whole = Some(&only.headline).filter(|headline| *headline != subject);
        let paragraphs = only.asked.as_ref().or(whole).into_iter().chain(&only.outcome);
        body.extend(paragraphs.map(|text| wrap(text, "", "")));
        let decisions = only.summary.iter().flat_map(|summary| &summary.decisions);
        body.push(decisions.map(|decision| wrap(decision, "- ", "  ")).collect());
    } else {
        let item = |point: &Point| {
            let outcome =
                point.outcome.as_ref().map(|outcome| wrap(&shorten(outcome, 280), "  ", "  "));
            wrap(&point.headline, "- ", "  ") + &outcome.unwrap_or_default()
        };
        let earlier =
            (left_out > 0).then(|| format!("- {}\n", counted(left_out, "earlier change")));
        body.push(earlier.into_iter().chain(points.iter().map(item)).collect());
    }
    let parts = body.into_iter().filter(|part| !part.is_empty());
    parts.fold(format!("{subject}\n"), |message, part| format!("{message}\n{part}"))
}

/// Lines of at most [`WIDTH`], the first after `lead` and the others after `indent`.
fn wrap(text: &str, lead: &str, indent: &str) -> String {
    let mut lines: Vec<String> = Vec::new();
    for word in text.split_whitespace() {
        match lines.last_mut() {
            // git would drop a line that starts with `#` as a comment.
            Some(line)
                if line.chars().count() + word.chars().count() < WIDTH || word.starts_with('#') =>
            {
                line.extend([" ", word]);
            }
            Some(_) => lines.push(format!("{indent}{word}")),
            None => lines.push(format!("{lead}{word}")),
        }
    }
    lines.into_iter().map(|line| line + "\n").collect()
}

fn markdown(subject: &str, points: &[Point], left_out: usize) -> String {
    let mut text = format!("# {}\n\n## Changes\n\n", markdown_text(subject));
    text.extend((left_out > 0).then(|| format!("- {}\n", counted(left_out, "earlier change"))));
    points.iter().fold(text, |text, point| text + &point.markdown())
}

impl Point {
    /// Returns the point as a list item.
    fn markdown(&self) -> String {
        let risk = Some(Risk::of(self.summary.as_ref())).filter(|risk| *risk >= Risk::Medium);
        let risk = risk.map_or(String::new(), |risk| format!(" ({risk} risk)"));
        let decisions = self.summary.iter().flat_map(|summary| &summary.decisions);
        let details = (self.asked.iter().map(|text| ("Asked: ", text)))
            .chain(self.outcome.iter().map(|text| ("", text)))
            .chain(decisions.take(4).map(|text| ("Decision: ", text)));
        let details = details.map(|(label, text)| format!("  - {label}{}\n", markdown_text(text)));
        format!("- **{}**{risk}\n{}", markdown_text(&self.headline), details.collect::<String>())
    }
}

fn file_list(sharing: &mut Sharing, files: &[FileChange]) -> Result<String> {
    let (files, more) = sharing.share_changed_lines(&Cause::Hand, files, &[], MOST_FILES)?;
    let mut text = String::from("\n## Files\n\n");
    for file in files {
        let [path, outline] =
            [file.path.to_string(), file.outline()].map(|text| sharing.redactor.redact_name(text));
        text += &format!("- {} ({})\n", markdown_code(&path), markdown_text(&outline));
    }
    text.extend((more > 0).then(|| format!("- and {more} more\n")));
    Ok(text)
}
