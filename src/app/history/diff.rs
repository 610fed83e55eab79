//! Shows what a change did, or how two states differ.

use std::io::Write;

use anyhow::{Result, bail};
use serde::Serialize;

use super::change_view::{ChangeInfo, ChangeView, FileView, StateView};
use super::changed_files::{ChangedFile, ChangedFiles};
use super::resolve::{IfMoved, resolve_point};
use crate::app::caller::Caller;
use crate::app::handle::App;
use crate::app::json;
use crate::engine::project::Engine;
use crate::engine::query::{self, Point};
use crate::engine::rewind;
use crate::model::{Cause, Change, Error, ErrorKind, ProjectPath, StateId};
use crate::text::{self, LineCounts};

/// Says what a diff is of.
#[derive(Clone, Debug)]
pub enum Subject {
    /// One change's own edits.
    Change(Change),
    /// All that differs between two states, whoever edited it.
    Between { from: StateId, to: StateId },
}

/// Records the latest edits, and returns the newest change.
pub fn latest_subject(app: &App, caller: &Caller) -> Result<Subject> {
    caller.catch_up(&app.engine);
    Ok(Subject::Change(query::resolve_change(&app.engine.snapshot()?, "1")?))
}

/// Returns what `name` stands for: a change, the one save that made a state, or with `A..B` a
/// comparison. `A..` compares with the present, so it records the latest edits.
pub fn resolve_subject(app: &App, caller: &Caller, name: &str) -> Result<Subject> {
    let engine = &app.engine;
    if let Some((from, to)) = name.split_once("..") {
        return resolve_range(engine, caller, from, to);
    }
    let state = match resolve_point(engine, caller, name, IfMoved::UseShownRow)? {
        Point::Change(change) => return Ok(Subject::Change(change)),
        Point::State(state) => state,
    };
    // A state's own id means that one save. A milestone or a branch means the change around it.
    let snapshot = engine.snapshot()?;
    if name.parse() == Ok(state)
        && let Ok(from) = query::state_before(&snapshot, &Point::State(state))
    {
        return Ok(Subject::Between { from, to: state });
    }
    Ok(Subject::Change(query::change_of(&snapshot, state)?))
}

fn resolve_range(engine: &Engine, caller: &Caller, from: &str, to: &str) -> Result<Subject> {
    if from.is_empty() {
        let message = "a comparison needs a start, such as 5..2, or 5.. for the present";
        bail!(Error::new(ErrorKind::InvalidInput, message));
    }
    let from = resolve_point(engine, caller, from, IfMoved::UseShownRow)?.state();
    let to = if to.is_empty() {
        caller.catch_up(engine);
        query::get_head(&engine.snapshot()?)?.state
    } else {
        resolve_point(engine, caller, to, IfMoved::UseShownRow)?.state()
    };
    Ok(Subject::Between { from, to })
}

/// Holds the files that a subject changed.
pub struct Diff {
    subject: Subject,
    pub files: ChangedFiles,
    /// Whether the files are all of the first snapshot, whose lines are too many to show unasked.
    pub is_whole_tree: bool,
}

/// Returns a subject's diff, in the files and directories of `only`, or in all if that is empty. It
/// fails if a change did not touch one of `only`.
pub fn diff(app: &App, subject: Subject, only: &[ProjectPath]) -> Result<Diff> {
    let snapshot = app.engine.snapshot()?;
    let mut files = match &subject {
        Subject::Change(change) => {
            let files = query::change_files(&snapshot, change)?;
            rewind::check_picks(&files, only, std::slice::from_ref(change))?;
            files
        }
        Subject::Between { from, to } => query::files_between(&snapshot, *from, *to)?,
    };
    files.retain(|file| file.path.is_picked_by(only));
    let is_init = matches!(subject, Subject::Change(Change { cause: Cause::Init { .. }, .. }));
    let is_whole_tree = is_init && only.is_empty();
    Ok(Diff { subject, files: ChangedFiles { snapshot, files }, is_whole_tree })
}

/// Describes the subject of a diff.
#[derive(Clone, Debug)]
pub enum Heading {
    Change { number: usize, info: Box<ChangeInfo> },
    Between { from: StateView, to: StateView },
}

/// Says how much of each file's diff to give.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Detail {
    LineCounts,
    Hunks,
}

/// Holds a whole diff as data.
#[derive(Clone, Debug, Serialize)]
#[serde(untagged)]
pub enum DiffView {
    Change(Box<ChangeView<FileDiffView>>),
    Between {
        #[serde(serialize_with = "json::text")]
        from: StateId,
        #[serde(serialize_with = "json::text")]
        to: StateId,
        files: Vec<FileDiffView>,
    },
}

/// Holds one file's diff as data.
#[derive(Clone, Debug, Serialize)]
pub struct FileDiffView {
    #[serde(flatten)]
    pub file: FileView,
    /// How many lines were added, or `None` for a binary file.
    pub added: Option<usize>,
    /// How many lines were removed, or `None` for a binary file.
    pub removed: Option<usize>,
    /// The hunks of a unified diff, with every carriage return and control character.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub diff: Option<String>,
}

impl Diff {
    /// Reads the description of the subject.
    pub fn heading(&self) -> Result<Heading> {
        let snapshot = &self.files.snapshot;
        Ok(match &self.subject {
            Subject::Change(change) => Heading::Change {
                number: query::number_of(snapshot, change)?,
                info: Box::new(ChangeInfo::read(snapshot, change.clone())?),
            },
            Subject::Between { from, to } => Heading::Between {
                from: StateView::read(snapshot, *from)?,
                to: StateView::read(snapshot, *to)?,
            },
        })
    }

    /// Reads the whole diff as data. A whole tree gets only line counts.
    pub fn view(&self, detail: Detail) -> Result<DiffView> {
        let detail = if self.is_whole_tree { Detail::LineCounts } else { detail };
        let files =
            self.files.iter().map(|file| file_view(&file, detail)).collect::<Result<_>>()?;
        let snapshot = &self.files.snapshot;
        Ok(match &self.subject {
            Subject::Change(change) => DiffView::Change(Box::new(ChangeView {
                number: query::number_of(snapshot, change)?,
                info: ChangeInfo::read(snapshot, change.clone())?,
                files,
            })),
            Subject::Between { from, to } => DiffView::Between { from: *from, to: *to, files },
        })
    }

    /// Returns the whole diff as a patch that `git apply` accepts.
    pub fn patch(&self) -> Result<Vec<u8>> {
        let mut patch = Vec::new();
        for file in self.files.iter() {
            for diff in file.diffs() {
                text::write_git_patch(&mut patch, &diff?)?;
            }
        }
        Ok(patch)
    }
}

fn file_view(file: &ChangedFile, detail: Detail) -> Result<FileDiffView> {
    let mut total = Some(LineCounts::default());
    let mut hunks = Vec::new();
    for diff in file.diffs() {
        let diff = diff?;
        match (&mut total, diff.line_counts()) {
            (Some(total), Some(counts)) => *total += counts,
            _ => total = None,
        }
        if detail == Detail::Hunks {
            match diff.binary_note() {
                Some(note) => writeln!(hunks, "{note}")?,
                None => text::write_unified_hunks(&mut hunks, &diff.hunks())?,
            }
        }
    }
    Ok(FileDiffView {
        file: file.view(),
        added: total.map(|counts| counts.added),
        removed: total.map(|counts| counts.removed),
        diff: (detail == Detail::Hunks).then(|| String::from_utf8_lossy(&hunks).into_owned()),
    })
}
