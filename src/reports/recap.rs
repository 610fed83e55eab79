//! A day's or a week's work in figures, and anything wrong with the set-up.

use std::collections::BTreeMap;

use anyhow::Result;
use jiff::{Span, ZonedDateTime};
use rayon::prelude::*;

use super::context;
use crate::ai::{self, AiStatus, Explainer};
use crate::engine::query::{self, Filter, Row, Run};
use crate::model::wording::counted;
use crate::model::{Problem, ProjectPath, Risk, TestResult, Time};
use crate::store::{self, Snapshot};
use crate::text::{self};

const TOP_FILES: usize = 5;

const TOP_RISKS: usize = 5;

const LARGEST_COUNTED: u64 = 4 << 20;

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Period {
    /// This hour and the 23 before it.
    Day,
    /// Today and the six days before it.
    Week,
}

/// Figures on files and risk count edits only, not what git, an undo or a restore wrote.
#[derive(Clone, Debug, Default)]
pub struct Recap {
    /// The start of each hour or day, oldest first, and the changes in it.
    pub activity: Vec<(Time, usize)>,
    pub changes: usize,
    pub undone: usize,
    /// By [`Row::author`], the busiest first.
    pub authors: Vec<(String, usize)>,
    pub files: usize,
    pub added: usize,
    pub removed: usize,
    pub most_edited: Vec<Churn>,
    pub risks: BTreeMap<Risk, usize>,
    /// Standing changes of medium or high risk, the riskiest and newest first.
    pub risky: Vec<Row>,
    /// The latest run, however old, and whether it was of the files as they are now.
    pub test: Option<(TestResult, bool)>,
}

#[derive(Clone, Debug)]
pub struct Churn {
    pub path: ProjectPath,
    pub changes: usize,
    pub added: usize,
    pub removed: usize,
}

impl Period {
    /// In local time, so that a day starts at the user's midnight.
    fn starts(self, now: &ZonedDateTime) -> Result<Vec<Time>> {
        let (last, count, step) = match self {
            Self::Day => (
                now.with().minute(0).second(0).subsec_nanosecond(0).build()?,
                24,
                Span::new().hours(1),
            ),
            Self::Week => (now.start_of_day()?, 7, Span::new().days(1)),
        };
        (0..count).rev().map(|back| Ok(last.checked_sub(step * back)?.timestamp().into())).collect()
    }
}

pub fn recap(explainer: &Explainer, period: Period) -> Result<Recap> {
    let (snapshot, starts) = (explainer.engine.snapshot()?, period.starts(&ZonedDateTime::now())?);
    let filter = Filter { since: starts.first().copied(), ..Filter::default() };
    let mut recap =
        Recap { activity: starts.iter().map(|&start| (start, 0)).collect(), ..Recap::default() };
    let (mut authors, mut edits) = (BTreeMap::<String, usize>::new(), BTreeMap::<_, Vec<_>>::new());
    for found in query::find_changes(&snapshot, &filter, usize::MAX)? {
        let row = query::change_row(&snapshot, found?.1)?;
        if row.change.cause.kind() == "init" {
            continue;
        }
        recap.activity
            [starts.partition_point(|&start| start <= row.change.time).saturating_sub(1)]
        .1 += 1;
        recap.changes += 1;
        *authors.entry(row.author().to_owned()).or_default() += 1;
        if row.change.cause.kind() != "edit" {
            continue;
        }
        recap.undone += usize::from(row.undone_by.is_some());
        for file in query::change_files(&snapshot, &row.change)? {
            edits.entry(file.path).or_default().push(file.runs);
        }
        *recap.risks.entry(row.risk()).or_default() += 1;
        recap
            .risky
            .extend(Some(row).filter(|row| row.risk() >= Risk::Medium && row.undone_by.is_none()));
    }
    recap.authors = authors.into_iter().collect();
    recap.authors.sort_by_key(|(_, count)| std::cmp::Reverse(*count));
    recap.risky.sort_by_key(|row| std::cmp::Reverse(row.risk()));
    recap.risky.truncate(TOP_RISKS);

    let mut files: Vec<_> =
        edits.into_par_iter().map(|(path, edits)| churn(&snapshot, path, &edits)).collect();
    recap.files = files.len();
    recap.added = files.iter().map(|file| file.added).sum();
    recap.removed = files.iter().map(|file| file.removed).sum();
    files.sort_by_key(|file| std::cmp::Reverse((file.changes, file.added + file.removed)));
    files.truncate(TOP_FILES);
    let present = query::get_head(&snapshot)?.state;
    let test = query::last_test(&snapshot)?.map(|(state, result)| (result, state == present));
    Ok(Recap { most_edited: files, test, ..recap })
}

pub fn find_problems(explainer: &Explainer) -> Result<Vec<Problem>> {
    let (status, mut problems) = (query::project_status(explainer.engine)?, Vec::new());
    match status.watcher.map(|watcher| watcher.failure) {
        None => problems.push(Problem::new(
            "no watcher is running, so edits are recorded only when a command or a hook runs",
            "`whydid daemon start`",
        )),
        Some(Some(failure)) => problems.push(Problem::new(
            format!("the watcher cannot record: {failure}"),
            "put that right; it keeps trying by itself",
        )),
        Some(None) => {}
    }
    problems.extend(status.unfinished.map(|unfinished| {
        Problem::new(
            format!("an earlier {} was cut short", unfinished.rest.operation.kind()),
            "`whydid resume`",
        )
    }));
    problems.extend(status.unprotected.first().map(|first| {
        Problem::new(
            format!(
                "not protected: {}, such as {} ({})",
                counted(status.unprotected.len(), "file"),
                first.path,
                first.gap.reason()
            ),
            "`whydid status` lists them; put that right, or ignore them",
        )
    }));
    for status in query::agent_statuses(explainer.engine)? {
        let name = &status.name;
        if let Err(error) = &status.connected {
            problems.push(Problem::new(
                error,
                format!("correct it, then run `whydid agents connect {name}`"),
            ));
        } else if status.is_silent() {
            let what = format!("the hooks for {name} are installed, and have never run");
            problems.push(Problem::new(
                what,
                "if you use it here, `whydid agents` says how to approve them",
            ));
        }
    }
    problems.extend(context::context_problem(explainer)?);
    problems.extend(AiStatus::problems_in(ai::ai_status(explainer)));
    Ok(problems)
}

/// `edits` holds each change's runs, newest change first.
fn churn(snapshot: &Snapshot, path: ProjectPath, edits: &[Vec<Run>]) -> Churn {
    let read = |entry: Option<crate::model::Entry>| {
        let size = entry.map_or(Some(0), |entry| store::blob_size(snapshot, entry.hash).ok())?;
        (size <= LARGEST_COUNTED)
            .then(|| query::entry_bytes(snapshot, entry).ok())?
            .filter(|bytes| !text::is_binary(bytes))
    };
    let runs = edits.iter().rev().flatten();
    let counts =
        runs.filter_map(|run| Some(text::line_counts(&read(run.before)?, &read(run.after)?)));
    let (added, removed) = counts.fold((0, 0), |sum, count| (sum.0 + count.0, sum.1 + count.1));
    Churn { path, changes: edits.len(), added, removed }
}
