//! Says why a file, or one line of it, is as it is.

use anyhow::{Result, bail};
use bstr::ByteSlice;
use serde::{Serialize, Serializer};

use super::blame::BlameLine;
use super::change_view::{ChangeInfo, ChangeView, FileView, summary_fields};
use super::file_history::FileEffect;
use super::shown_numbers::remember_numbers;
use crate::ai::{self, GeneratedText};
use crate::app::caller::Caller;
use crate::app::handle::App;
use crate::engine::query::{self, FileEvent};
use crate::model::wording::counted;
use crate::model::{Error, ErrorKind, ProjectPath, Summary};
use crate::store::Snapshot;
use crate::text;

/// Holds the changes that touched a file. The rest of each entry is read as it is taken.
pub struct FileReasons {
    snapshot: Snapshot,
    /// Each event with the number of its change, newest first.
    events: Vec<(usize, FileEvent)>,
}

/// Holds one change in a file's history. Its `files` has only that file.
#[derive(Clone, Debug, Serialize)]
pub struct HistoryEntry {
    #[serde(flatten)]
    pub change: ChangeView,
    #[serde(flatten)]
    pub effect: FileEffect,
}

/// Records the latest edits and returns a file's history. Its numbers are remembered for the caller.
pub fn why_file(app: &App, caller: &Caller, path: &ProjectPath) -> Result<FileReasons> {
    caller.catch_up(&app.engine);
    let snapshot = app.engine.snapshot()?;
    let events = query::file_history(&snapshot, path)?.events;
    let numbers = query::numbers_of(&snapshot, events.iter().map(|event| event.change.id))?;
    let events: Vec<_> = events
        .into_iter()
        .map(|event| (numbers.get(&event.change.id).copied().unwrap_or(0), event))
        .collect();
    let shown: Vec<_> = events.iter().map(|(number, event)| (*number, event.change.id)).collect();
    remember_numbers(&app.engine, caller, &shown);
    Ok(FileReasons { snapshot, events })
}

impl FileReasons {
    /// Returns the highest number among the changes, or `None` if no change has touched the file.
    pub fn last_number(&self) -> Option<usize> {
        self.events.iter().map(|(number, _)| *number).max()
    }

    /// Returns the entries, newest first.
    pub fn into_entries(self) -> impl Iterator<Item = Result<HistoryEntry>> {
        let Self { snapshot, events } = self;
        events.into_iter().map(move |(number, event)| {
            let effect = FileEffect::of(&event);
            let info = ChangeInfo::read(&snapshot, event.change)?;
            let change = ChangeView { number, info, files: vec![effect.file.clone()] };
            Ok(HistoryEntry { change, effect })
        })
    }
}

/// Holds one line of a file, and the change that wrote it.
#[derive(Clone, Debug)]
pub struct LineReason {
    /// The line's number, from 1.
    pub line: usize,
    pub text: String,
    /// It is `None` for a line that was there when the file came into view, or that whydid wrote.
    pub origin: Option<LineOrigin>,
}

/// Holds the change that wrote a line.
#[derive(Clone, Debug)]
pub struct LineOrigin {
    pub number: usize,
    pub change: ChangeInfo,
    /// The file, under the name that it had then.
    pub file: FileView,
}

/// Serialises as the line does in a blame, with the change's reply and summary.
impl Serialize for LineReason {
    fn serialize<S: Serializer>(&self, serializer: S) -> Result<S::Ok, S::Error> {
        #[derive(Serialize)]
        struct Fields<'a> {
            #[serde(flatten)]
            line: BlameLine<'a>,
            reply: Option<&'a str>,
            #[serde(flatten, serialize_with = "summary_fields")]
            summary: Option<Summary>,
        }
        let change = self.origin.as_ref().map(|origin| &origin.change);
        let fields = Fields {
            line: BlameLine::new(self.line, self.text.as_str().into(), change),
            reply: change.and_then(|change| change.reply.as_deref()),
            summary: change.and_then(|change| change.summary.clone()),
        };
        fields.serialize(serializer)
    }
}

/// Records the latest edits, and returns the change that wrote a line. Lines count from 1.
pub fn why_line(app: &App, caller: &Caller, path: &ProjectPath, line: usize) -> Result<LineReason> {
    caller.catch_up(&app.engine);
    let snapshot = app.engine.snapshot()?;
    let text = read_line(&snapshot, path, line)?;
    let history = query::file_history(&snapshot, path)?;
    let Some(event) = history.origins().nth(line - 1).flatten() else {
        return Ok(LineReason { line, text, origin: None });
    };
    let origin = LineOrigin {
        number: query::number_of(&snapshot, &event.change)?,
        change: ChangeInfo::read(&snapshot, event.change.clone())?,
        file: FileEffect::of(event).file,
    };
    Ok(LineReason { line, text, origin: Some(origin) })
}

/// Holds a question for a model about a file.
#[derive(Clone, Debug)]
pub struct AskRequest {
    pub path: ProjectPath,
    /// The one line that it is about, from 1.
    pub line: Option<usize>,
    /// The user's own words. Without them, the model is asked why the code is as it is.
    pub question: Option<String>,
}

/// Records the latest edits, and has a model answer from the file's history.
pub fn ask(app: &App, caller: &Caller, request: &AskRequest) -> Result<GeneratedText> {
    caller.catch_up(&app.engine);
    // A line that does not exist is an error, and nothing is sent.
    if let Some(line) = request.line {
        read_line(&app.engine.snapshot()?, &request.path, line)?;
    }
    ai::ask(&app.explainer(), &request.path, request.line, request.question.as_deref())
}

/// Returns one line of a file as it is now, or an error that says how many lines there are.
fn read_line(snapshot: &Snapshot, path: &ProjectPath, line: usize) -> Result<String> {
    let content = query::current_text(snapshot, path)?;
    let Some(text) = line.checked_sub(1).and_then(|index| content.lines().nth(index)) else {
        let lines = counted(text::count_lines(&content), "line");
        let message = format!("there is no line {line}: {path} has {lines}");
        bail!(Error::new(ErrorKind::NotFound, message));
    };
    Ok(text.to_str_lossy().into_owned())
}
