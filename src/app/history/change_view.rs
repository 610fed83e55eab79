//! A change as every front end shows it, and as `--json` prints it.

use anyhow::Result;
use serde::{Serialize, Serializer};

use crate::app::handle::App;
use crate::app::json;
use crate::engine::query::{self, ChangeRow, FileChange, FileStatus};
use crate::model::{
    Cause, Change, ChangeId, ProjectPath, Risk, StateId, Summary, TestResult, Time, Turn,
};
use crate::store::Snapshot;

/// Holds a change with its number and its files. `File` is what is known of each file.
#[derive(Clone, Debug, PartialEq, Serialize)]
pub struct ChangeView<File = FileView> {
    /// Its place in the list, from 1 for the newest.
    pub number: usize,
    #[serde(flatten)]
    pub info: ChangeInfo,
    pub files: Vec<File>,
}

/// Says whether to list the files of the first snapshot, which takes reading the whole tree.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum InitFiles {
    /// Lists them, as the JSON must.
    List,
    /// Leaves `files` empty. A row of text shows only the count, which is in the change's cause.
    Omit,
}

impl ChangeView {
    /// Reads the view of a change whose number is known.
    pub(in crate::app) fn read(
        snapshot: &Snapshot,
        number: usize,
        change: Change,
        init_files: InitFiles,
    ) -> Result<Self> {
        Self::from_row(snapshot, number, query::change_row(snapshot, change)?, init_files)
    }

    /// Reads the files of a change whose row is at hand.
    pub(in crate::app) fn from_row(
        snapshot: &Snapshot,
        number: usize,
        row: ChangeRow,
        init_files: InitFiles,
    ) -> Result<Self> {
        let is_init = matches!(row.change.cause, Cause::Init { .. });
        let files = if is_init && init_files == InitFiles::Omit {
            Vec::new()
        } else {
            FileView::list(&query::change_files(snapshot, &row.change)?)
        };
        Ok(Self { number, info: row.into(), files })
    }
}

/// Returns a change with its number and its files, as a list shows it.
pub fn read_change(app: &App, id: ChangeId) -> Result<ChangeView> {
    let snapshot = app.engine.snapshot()?;
    let change = query::get_change(&snapshot, id)?;
    let number = query::number_of(&snapshot, &change)?;
    ChangeView::read(&snapshot, number, change, InitFiles::Omit)
}

/// Holds what is known of a change, but for its number and files, which cost more to read.
#[derive(Clone, Debug, PartialEq, Serialize)]
pub struct ChangeInfo {
    #[serde(serialize_with = "json::text")]
    pub id: ChangeId,
    /// What made the change. The JSON has only its kind.
    #[serde(rename = "kind", serialize_with = "cause_kind")]
    pub cause: Cause,
    /// When its last edit was made.
    #[serde(serialize_with = "json::time")]
    pub time: Time,
    /// The state that it left.
    #[serde(serialize_with = "json::text")]
    pub state: StateId,
    /// The prompt, the checkpoint's message, or a description. It may have several lines.
    pub title: String,
    /// Who made it, in one word: an agent's name, `you`, `git` and so on.
    #[serde(skip)]
    pub author: String,
    /// The agent whose turn made the change, or ran the git command behind it.
    pub agent: Option<String>,
    pub session: Option<String>,
    pub prompt: Option<String>,
    pub reply: Option<String>,
    /// What the user called it at a checkpoint.
    pub message: Option<String>,
    /// The turns that may have made it, where the evidence does not single one out.
    pub candidates: Vec<CandidateView>,
    /// Whether it is a hand edit with no message.
    #[serde(skip)]
    pub is_plain_edit: bool,
    #[serde(rename = "running")]
    pub is_running: bool,
    /// How the tests last ended on the state that it left.
    pub test: Option<TestView>,
    /// The undo that took all of it out, unless that was undone in turn.
    #[serde(serialize_with = "json::optional_text")]
    pub undone_by: Option<ChangeId>,
    #[serde(skip)]
    pub is_partly_undone: bool,
    /// For how long, at most, nobody was watching before it was found.
    pub unwatched_seconds: Option<u64>,
    /// What a model made of it.
    #[serde(flatten, serialize_with = "summary_fields")]
    pub summary: Option<Summary>,
}

impl ChangeInfo {
    /// Reads what is known of a change.
    pub(in crate::app) fn read(snapshot: &Snapshot, change: Change) -> Result<Self> {
        Ok(query::change_row(snapshot, change)?.into())
    }

    /// Returns the risk that its summary gives, which is unrated without one.
    pub fn risk(&self) -> Risk {
        Risk::of(self.summary.as_ref())
    }

    /// Returns the checkpoint's message, if that says more than the title.
    pub fn extra_message(&self) -> Option<&str> {
        self.message.as_deref().filter(|message| *message != self.title)
    }
}

impl From<ChangeRow> for ChangeInfo {
    fn from(row: ChangeRow) -> Self {
        let turn = row.turn.as_ref();
        Self {
            id: row.change.id,
            time: row.change.time,
            state: row.change.last_state(),
            author: row.author().to_owned(),
            agent: turn.map(|turn| turn.agent.clone()),
            session: turn.map(|turn| turn.session.clone()),
            prompt: turn.and_then(Turn::prompt),
            reply: row.turn.and_then(|turn| turn.reply),
            candidates: row.candidates.iter().map(CandidateView::from).collect(),
            is_plain_edit: row.change.is_plain_edit(),
            is_running: row.is_running,
            test: row.test.as_ref().map(TestView::from),
            undone_by: row.undone_by,
            is_partly_undone: row.is_partly_undone,
            unwatched_seconds: row.unwatched.map(|gap| gap.as_secs()),
            summary: row.summary,
            title: row.title,
            message: row.change.message,
            cause: row.change.cause,
        }
    }
}

/// Holds one of the turns that may have made a change.
#[derive(Clone, Debug, PartialEq, Serialize)]
pub struct CandidateView {
    pub agent: String,
    pub session: String,
    pub prompt: Option<String>,
}

impl From<&Turn> for CandidateView {
    fn from(turn: &Turn) -> Self {
        Self { agent: turn.agent.clone(), session: turn.session.clone(), prompt: turn.prompt() }
    }
}

/// Names a file that a change touched, and says how.
#[derive(Clone, Debug, PartialEq, Serialize)]
pub struct FileView {
    #[serde(flatten, serialize_with = "json::path_fields")]
    pub path: ProjectPath,
    #[serde(serialize_with = "status_name")]
    pub status: FileStatus,
    /// Whether some edit of the file was given to the change only because of when it was made.
    pub inferred: bool,
}

impl FileView {
    /// Returns a view of each file.
    pub fn list(files: &[FileChange]) -> Vec<Self> {
        files.iter().map(Self::from).collect()
    }
}

impl From<&FileChange> for FileView {
    fn from(file: &FileChange) -> Self {
        Self { path: file.path.clone(), status: file.status(), inferred: file.inferred }
    }
}

/// Says how a test command ended.
#[derive(Clone, Debug, PartialEq, Serialize)]
pub struct TestView {
    pub command: String,
    pub passed: bool,
    /// The exit status, or `None` if it timed out.
    pub status: Option<i32>,
    #[serde(serialize_with = "json::time")]
    pub time: Time,
    pub seconds: f64,
    /// The outcome in words: "passed", "failed" or "timed out".
    #[serde(skip)]
    pub outcome: &'static str,
}

impl From<&TestResult> for TestView {
    fn from(result: &TestResult) -> Self {
        Self {
            command: result.command.text.clone(),
            passed: result.passed(),
            status: result.status,
            time: result.time,
            seconds: result.took.as_secs_f64(),
            outcome: result.word(),
        }
    }
}

/// Describes a state by the change that it ends or is part of. It serialises as the state's id.
#[derive(Clone, Debug, PartialEq, Serialize)]
#[serde(transparent)]
pub struct StateView {
    #[serde(serialize_with = "json::text")]
    pub id: StateId,
    #[serde(skip)]
    pub time: Time,
    #[serde(skip)]
    pub change: ChangeId,
    /// The title of that change.
    #[serde(skip)]
    pub title: String,
    /// Whether the change ends at this state.
    #[serde(skip)]
    pub ends_change: bool,
}

impl StateView {
    /// Reads the view of a state.
    pub(in crate::app) fn read(snapshot: &Snapshot, id: StateId) -> Result<Self> {
        let change = query::change_of(snapshot, id)?;
        Ok(Self {
            id,
            time: query::get_state(snapshot, id)?.time,
            change: change.id,
            title: query::change_title(snapshot, &change)?,
            ends_change: change.last_state() == id,
        })
    }
}

/// Writes the fields `risk`, `summary`, `reason` and `decisions`. Use it with `#[serde(flatten)]`.
pub(super) fn summary_fields<S: Serializer>(
    summary: &Option<Summary>,
    serializer: S,
) -> Result<S::Ok, S::Error> {
    #[derive(Serialize)]
    struct SummaryView<'a> {
        risk: Risk,
        summary: Option<&'a str>,
        reason: Option<&'a str>,
        decisions: &'a [String],
    }
    let summary = summary.as_ref();
    let view = SummaryView {
        risk: Risk::of(summary),
        summary: summary.map(|summary| summary.summary.as_str()),
        reason: summary.map(|summary| summary.reason.as_str()),
        decisions: summary.map_or(&[], |summary| &summary.decisions),
    };
    view.serialize(serializer)
}

fn cause_kind<S: Serializer>(cause: &Cause, serializer: S) -> Result<S::Ok, S::Error> {
    serializer.serialize_str(cause.kind())
}

fn status_name<S: Serializer>(status: &FileStatus, serializer: S) -> Result<S::Ok, S::Error> {
    serializer.serialize_str(status.name())
}
