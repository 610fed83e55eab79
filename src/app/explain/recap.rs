//! Sums up a day's or a week's work in figures.

use std::collections::BTreeMap;

use anyhow::Result;
use serde::{Serialize, Serializer};

use crate::app::handle::App;
use crate::app::json;
use crate::engine::query::ChangeRow;
use crate::model::wording::one_line;
use crate::model::{ChangeId, ProjectPath, Risk, TestResult, Time};
use crate::reports::{self, Churn, LastTest, Period};

/// The level of the tallest bar in an activity chart.
const TOP_LEVEL: usize = 8;

/// The most columns that an author's name may take.
const AUTHOR_WIDTH: usize = 20;

/// Holds a period's figures. Those on files and risk count edits only, and not what git, an undo or
/// a restore wrote.
#[derive(Clone, Debug, Serialize)]
pub struct RecapView {
    /// The number of changes, without the first snapshot.
    pub changes: usize,
    /// How many of the edits are undone.
    pub undone: usize,
    /// Each hour or day of the period, oldest first.
    pub activity: Vec<ActivityView>,
    /// Each author's name and number of changes, the busiest first.
    #[serde(serialize_with = "serialize_authors")]
    pub authors: Vec<(String, usize)>,
    /// The number of files that were edited.
    pub files: usize,
    /// The number of lines that were added.
    pub added: usize,
    /// The number of lines that were removed.
    pub removed: usize,
    /// The few files that most changes edited.
    pub most_edited: Vec<ChurnView>,
    /// The number of edits at each risk, zero included.
    pub risk: BTreeMap<Risk, usize>,
    /// The riskiest few changes that still stand.
    #[serde(serialize_with = "serialize_ids")]
    pub risky: Vec<RiskyChange>,
    /// The latest test run, however old it is.
    pub test: Option<LastTestView>,
}

/// Holds the number of changes in one hour or day.
#[derive(Clone, Debug, Serialize)]
pub struct ActivityView {
    /// When the hour or day starts.
    #[serde(serialize_with = "json::time")]
    pub start: Time,
    /// The number of changes in it.
    pub changes: usize,
}

/// Holds how much one file was edited.
#[derive(Clone, Debug, Serialize)]
pub struct ChurnView {
    /// The file.
    #[serde(flatten, serialize_with = "json::path_fields")]
    pub path: ProjectPath,
    /// The number of changes that edited it.
    pub changes: usize,
    /// The number of lines that they added.
    pub added: usize,
    /// The number of lines that they removed.
    pub removed: usize,
}

/// Describes a change that a model rated as of medium or high risk.
#[derive(Clone, Debug)]
pub struct RiskyChange {
    /// The change.
    pub id: ChangeId,
    /// The model's rating.
    pub risk: Risk,
    /// The model's one line on what the change does.
    pub summary: String,
}

/// Describes the latest test run.
#[derive(Clone, Debug, Serialize)]
pub struct LastTestView {
    /// Whether the command succeeded.
    pub passed: bool,
    /// When it ran.
    #[serde(serialize_with = "json::time")]
    pub time: Time,
    /// Whether it ran on the files as they are now.
    #[serde(rename = "current")]
    pub is_current: bool,
    /// The command, and how it ended.
    #[serde(skip)]
    pub result: TestResult,
}

/// Returns the figures of the period that ends now.
pub fn recap(app: &App, period: Period) -> Result<RecapView> {
    let recap = reports::count_recap(&app.engine, period)?;
    let mut risk: BTreeMap<_, _> = Risk::ALL.into_iter().map(|risk| (risk, 0)).collect();
    risk.extend(recap.risks);
    let activity = recap.activity.into_iter();
    Ok(RecapView {
        changes: recap.changes,
        undone: recap.undone,
        activity: activity.map(|(start, changes)| ActivityView { start, changes }).collect(),
        authors: recap.authors,
        files: recap.files,
        added: recap.added,
        removed: recap.removed,
        most_edited: recap.most_edited.into_iter().map(ChurnView::new).collect(),
        risk,
        risky: recap.risky.into_iter().filter_map(RiskyChange::new).collect(),
        test: recap.test.map(LastTestView::new),
    })
}

impl RecapView {
    /// Returns the most changes in any one hour or day, and at least 1, to scale a chart by.
    pub fn busiest(&self) -> usize {
        self.activity.iter().map(|slot| slot.changes).fold(1, usize::max)
    }

    /// Returns the height of each hour's or day's bar, from 0 for no changes to 8 for the busiest.
    pub fn activity_levels(&self) -> impl Iterator<Item = usize> {
        let busiest = self.busiest();
        self.activity.iter().map(move |slot| (slot.changes * TOP_LEVEL).div_ceil(busiest))
    }

    /// Returns the authors as text: "claude 3, you 1".
    pub fn authors_text(&self) -> String {
        let mut parts = Vec::new();
        for (name, count) in &self.authors {
            parts.push(format!("{} {count}", one_line(name, AUTHOR_WIDTH)));
        }
        parts.join(", ")
    }

    /// Returns the risks as text, highest first: "1 high, 2 unrated". It is empty with no edits.
    pub fn risks_text(&self) -> String {
        let mut parts = Vec::new();
        for (risk, &count) in self.risk.iter().rev() {
            if count > 0 {
                parts.push(format!("{count} {risk}"));
            }
        }
        parts.join(", ")
    }
}

impl ChurnView {
    fn new(churn: Churn) -> Self {
        let Churn { path, changes, added, removed } = churn;
        Self { path, changes, added, removed }
    }
}

impl RiskyChange {
    fn new(row: ChangeRow) -> Option<Self> {
        let summary = row.summary?;
        Some(Self { id: row.change.id, risk: summary.risk, summary: summary.summary })
    }
}

impl LastTestView {
    fn new(test: LastTest) -> Self {
        let LastTest { result, is_current } = test;
        Self { passed: result.passed(), time: result.time, is_current, result }
    }
}

fn serialize_authors<S: Serializer>(
    authors: &[(String, usize)],
    serializer: S,
) -> Result<S::Ok, S::Error> {
    serializer.collect_map(authors.iter().map(|(name, count)| (name, count)))
}

fn serialize_ids<S: Serializer>(changes: &[RiskyChange], serializer: S) -> Result<S::Ok, S::Error> {
    serializer.collect_seq(changes.iter().map(|change| change.id.to_string()))
}
