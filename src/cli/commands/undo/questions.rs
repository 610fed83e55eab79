//! What `undo` asks on a terminal.

use std::collections::BTreeMap;
use std::io::Write;

use anyhow::Result;

use crate::app::rewind::{Choice, Operation, Overlap, Preview};
use crate::app::{App, system};
use crate::cli::ask;
use crate::cli::output::{Output, warn};
use crate::cli::render::diff::write_hunk;
use crate::cli::render::style::STRONG;
use crate::model::{ErrorReport, ProjectPath};

#[derive(Clone)]
enum OverlapAnswer {
    Quit,
    Choose(Choice),
    Edit,
}

/// Lists the ways on from an overlap, and returns the one that the user picks.
pub fn choose_at_overlap(out: &mut Output, overlap: &Overlap) -> Result<Choice> {
    let mut answers = vec![("quit", OverlapAnswer::Quit)];
    for choice in overlap.choices() {
        write_offer(out, choice.name(), choice.meaning())?;
        answers.push((choice.name(), OverlapAnswer::Choose(choice)));
    }
    if overlap.draft.is_some() {
        let (name, meaning) = Choice::EDIT;
        write_offer(out, name, meaning)?;
        answers.push((name, OverlapAnswer::Edit));
    }
    out.flush()?;

    let mut draft = overlap.draft.clone().unwrap_or_default();
    loop {
        match ask::choose_value("What now?", &answers)? {
            OverlapAnswer::Quit => return Err(ask::declined()),
            OverlapAnswer::Choose(choice) => return Ok(choice),
            OverlapAnswer::Edit => match edit(overlap, &mut draft) {
                Ok(choice) => return Ok(choice),
                Err(error) => warn(ErrorReport::of(&error)),
            },
        }
    }
}

fn write_offer(out: &mut Output, name: &str, meaning: &str) -> Result<()> {
    Ok(writeln!(out, "  {STRONG}{name:8}{STRONG:#} {meaning}")?)
}

/// Opens the draft in the user's editor. It keeps their edits even if it refuses them, so that the
/// editor shows them next time.
fn edit(overlap: &Overlap, draft: &mut Vec<u8>) -> Result<Choice> {
    *draft = system::edit_copy(&overlap.path, draft)?;
    overlap.edited(draft.clone())
}

#[derive(Clone, Copy)]
enum HunkAnswer {
    No,
    Yes,
    RestOfFile,
    SkipFile,
    Done,
    Quit,
}

const HUNK_ANSWERS: [(&str, HunkAnswer); 6] = [
    ("no", HunkAnswer::No),
    ("yes", HunkAnswer::Yes),
    ("all of this file", HunkAnswer::RestOfFile),
    ("skip this file", HunkAnswer::SkipFile),
    ("done", HunkAnswer::Done),
    ("quit", HunkAnswer::Quit),
];

/// Asks about each hunk of a previewed undo, and returns the undo of just those that the user picks.
pub fn pick_hunks(out: &mut Output, app: &App, preview: &Preview) -> Result<Operation> {
    let mut picked: BTreeMap<ProjectPath, Vec<usize>> = BTreeMap::new();
    'files: for diffs in preview.undo().into_iter().flat_map(|undo| undo.diffs_by_file(app)) {
        let mut answer = HunkAnswer::No;
        for diff in diffs? {
            for number in diff.hunk_numbers() {
                if !matches!(answer, HunkAnswer::RestOfFile) {
                    write_hunk(out, &diff, number)?;
                    out.flush()?;
                    answer = ask::choose_value("Undo this hunk?", &HUNK_ANSWERS)?;
                }
                match answer {
                    HunkAnswer::No => {}
                    HunkAnswer::Yes | HunkAnswer::RestOfFile => {
                        picked.entry(diff.path.clone()).or_default().push(number);
                    }
                    HunkAnswer::SkipFile => continue 'files,
                    HunkAnswer::Done => break 'files,
                    HunkAnswer::Quit => return Err(ask::declined()),
                }
            }
        }
    }
    if picked.is_empty() {
        return Err(ask::declined());
    }
    writeln!(out)?;
    Ok(preview.operation().clone().with_only_hunks(picked))
}
