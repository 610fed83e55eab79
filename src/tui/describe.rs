//! Changes and files in words, the same in every pane.

use super::document::{Document, Link, counts_label};
use super::rich::{Rich, one_line, rich, tail};
use super::theme::Role;
use crate::app::history::changed_files::{ChangeSize, MOST_COMPARED_FILES};
use crate::app::history::{ChangeInfo, FileDiff, FileStatus, LineCounts, TestView};
use crate::model::wording::counted;
use crate::model::{Cause, FileKind, ProjectPath, Risk, Time};

/// How many files a diff shows. The rest are only listed.
pub const MOST_FILES: usize = MOST_COMPARED_FILES;

/// Returns the name of a change's one file, cut to `width` cells, or else how many files it has.
pub fn files_label(size: &ChangeSize, width: usize) -> Rich {
    match &size.first_paths[..] {
        [path] => rich(Role::Dim, tail(&path.name().to_string(), width)),
        _ => rich(Role::Dim, counted(size.file_count, "file")),
    }
}

/// Returns how long before `now` a time is, in at most three cells.
pub fn age(time: Time, now: Time) -> String {
    match now.since(time).as_secs() / 60 {
        0 => "now".to_owned(),
        minutes @ ..60 => format!("{minutes}m"),
        minutes @ ..1440 => format!("{}h", minutes / 60),
        minutes @ ..144_000 => format!("{}d", minutes / 1440),
        minutes @ ..1_000_000 => format!("{}w", minutes / 10_080),
        minutes => format!("{}y", minutes / 525_600),
    }
}

/// Returns a time as a date and a time of day, in the user's time zone.
pub fn clock(time: Time) -> String {
    time.local().strftime("%Y-%m-%d %H:%M").to_string()
}

/// Returns who made a change, coloured by what sort of author that is.
pub fn author(change: &ChangeInfo) -> Rich {
    let role = match change.cause {
        Cause::Turn(_) => Role::Agent,
        Cause::Hand => Role::Person,
        Cause::Candidates(_) => Role::Warning,
        _ => Role::Accent,
    };
    rich(role, &change.author)
}

/// Returns a change's title on one line, struck through if the change is undone.
pub fn change_title(change: &ChangeInfo) -> Rich {
    let role = if change.undone_by.is_some() {
        Role::Struck
    } else if change.is_plain_edit {
        Role::Dim
    } else {
        Role::Text
    };
    rich(role, one_line(&change.title))
}

/// Returns whether a change is undone or still running, in a word or two. It is usually empty.
pub fn status_badge(change: &ChangeInfo) -> Rich {
    if change.undone_by.is_some() {
        rich(Role::Warning, "undone")
    } else if change.is_partly_undone {
        rich(Role::Warning, "partly undone")
    } else if change.is_running {
        rich(Role::Good, "● running")
    } else {
        Rich::default()
    }
}

/// Returns a risk level, with a mark if it is medium or high.
pub fn risk(risk: Risk) -> Rich {
    match risk {
        Risk::High => rich(Role::Bad, "▲ high"),
        Risk::Medium => rich(Role::Warning, "△ medium"),
        Risk::Low | Risk::Unrated => rich(Role::Dim, risk),
    }
}

/// Returns a mark for whether the tests passed.
pub fn test_badge(test: &TestView) -> Rich {
    if test.passed { rich(Role::Good, "✓ tests") } else { rich(Role::Bad, "✗ tests") }
}

/// Returns a milestone's label after its star.
pub fn milestone(label: &str) -> Rich {
    rich(Role::Warning, format!("★ {label}"))
}

fn status_letter(status: FileStatus) -> Rich {
    match status {
        FileStatus::Added => rich(Role::Good, 'A'),
        FileStatus::Modified => rich(Role::Warning, 'M'),
        FileStatus::Deleted => rich(Role::Bad, 'D'),
    }
}

/// Returns a path after the letter for what happens to it.
pub fn file_name(path: &ProjectPath, status: FileStatus) -> Rich {
    status_letter(status).and(Role::Text, format!(" {path}"))
}

/// Adds a file's diff under its name, and returns its line counts. A huge file is not compared.
pub fn add_file_diff(document: &mut Document, diff: &FileDiff) -> LineCounts {
    let title = diff_title(diff);
    document.add_gap();
    if diff.is_huge() {
        let title = title.and(Role::Dim, "  too large to compare here");
        document.add_file_bar(&diff.path, title, Rich::default());
        return LineCounts::default();
    }
    document.add_diff(title, diff)
}

/// Returns the file's name, and what happened to it other than to its lines.
fn diff_title(diff: &FileDiff) -> Rich {
    let describe = |kind| match kind {
        FileKind::File { mode } => format!("{mode:o}"),
        FileKind::Symlink => "link".to_owned(),
    };
    let name = file_name(&diff.path, FileStatus::of(diff.before, diff.after));
    match (diff.before.map(|entry| entry.kind), diff.after.map(|entry| entry.kind)) {
        (Some(before), Some(after)) if before != after => {
            name.and(Role::Dim, format!("  {} → {}", describe(before), describe(after)))
        }
        (Some(FileKind::Symlink), _) | (_, Some(FileKind::Symlink)) => {
            name.and(Role::Dim, "  link")
        }
        _ => name,
    }
}

/// Adds a line that leads to a change: `lead`, then its id, author and title.
pub fn add_change_link(
    document: &mut Document,
    lead: Rich,
    change: &ChangeInfo,
    counts: LineCounts,
) {
    let headline =
        Rich::join([rich(Role::Id, change.id), author(change), change_title(change)], " ");
    let notes = Rich::join([status_badge(change), counts_label(counts)], "  ");
    document.add_entry(lead.then(headline), notes, Some(Link::Change(change.id)));
}

/// Adds a prompt, with a bar down its side.
pub fn add_prompt(document: &mut Document, prompt: &str) {
    document.add_prose(rich(Role::Accent, "▎ "), Role::Strong, prompt);
}

/// Adds an agent's reply, with a bar down its side.
pub fn add_reply(document: &mut Document, reply: &str) {
    document.add_prose(rich(Role::Agent, "▎ "), Role::Text, reply);
}

/// Adds a warning, after an exclamation mark.
pub fn add_warning(document: &mut Document, text: impl std::fmt::Display) {
    document.add_hanging_line(rich(Role::Warning, "! "), rich(Role::Warning, text));
}
