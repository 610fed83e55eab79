//! What an undo, a restore or a fork has done or would do, beside writing its files.

use std::path::PathBuf;

use anyhow::Result;

use super::plan::Plan;
use super::staged::{self, IndexReport};
use crate::engine::project::Engine;
use crate::model::{ChangeId, Operation, ProjectPath};
use crate::platform::{self, OpenFiles};
use crate::store::Snapshot;
use crate::worktree::database::{self, Hindrance};

/// Programs keep files of these kinds open while they run. Listing every open file takes long enough
/// to be felt, so an operation asks only about these; any other's late writes are still recorded.
const KEPT_OPEN: [&str; 12] =
    ["log", "out", "err", "txt", "csv", "tsv", "jsonl", "ndjson", "db", "db3", "sqlite", "sqlite3"];

#[derive(Clone, Debug, Default, PartialEq)]
pub struct Applied {
    /// The change that it made. `None` if there was nothing to do.
    pub change: Option<ChangeId>,
    /// Files that something else wrote at the very moment they were replaced. Those versions are in
    /// the history, just before this change.
    pub rescued: Vec<ProjectPath>,
    pub left: Vec<Left>,
    /// Files whose old or deleted version a program has open, and goes on writing to.
    pub stranded: Vec<ProjectPath>,
    /// Where the logs of deleted databases went, which would have ruined those that came back.
    pub set_aside: Vec<PathBuf>,
    pub index: IndexReport,
}

/// A database that the plan would have written, and that must be left as it is.
#[derive(Clone, Debug, PartialEq)]
pub struct Left {
    pub path: ProjectPath,
    pub hindrance: Hindrance,
    /// The command that writes just this file, once it can be.
    pub command: String,
}

impl Applied {
    /// Returns all that the user must be told beside what is written, a sentence each.
    pub fn warnings(&self) -> Vec<String> {
        let mut warnings = Vec::new();
        for Left { path, hindrance, command } in &self.left {
            let remedy = hindrance.remedy();
            warnings
                .push(format!("{path} is left alone: {hindrance}; {remedy}, then run: {command}"));
        }
        warnings.extend(self.index.left.iter().map(ToString::to_string));
        for path in &self.stranded {
            warnings.push(format!(
                "a program has the old {path} open; restart it, or what it writes will not be in the project"
            ));
        }
        for path in &self.rescued {
            warnings.push(format!(
                "something wrote to {path} just as it was replaced; that version is in the history"
            ));
        }
        for file in &self.set_aside {
            let file = file.display();
            warnings.push(format!("the deleted database had left a log, which is now {file}"));
        }
        warnings
    }

    pub fn has_left(&self, path: &ProjectPath) -> bool {
        self.left.iter().any(|left| left.path == *path)
    }
}

/// Returns what `apply` would report, as far as that is known without writing anything.
pub fn rehearse(engine: &Engine, snapshot: &Snapshot, plan: &Plan) -> Result<Applied> {
    let open_files = OpenFiles::default();
    let mut left = Vec::new();
    for step in plan.steps() {
        let wanted = || plan.bytes_of(snapshot, step.to).unwrap_or_default();
        if database::would_be_left(engine.root(), step, wanted, &open_files) {
            left.push(left_database(engine, &plan.intent.operation, &step.path, Hindrance::InUse));
        }
    }
    let stranded = stranded_by(engine, plan, &open_files);
    let index = staged::preview_index(engine, snapshot, plan)?;
    Ok(Applied { left, stranded, index, ..Applied::default() })
}

pub fn left_database(
    engine: &Engine,
    operation: &Operation,
    path: &ProjectPath,
    hindrance: Hindrance,
) -> Left {
    let mut words = vec!["whydid".to_owned()];
    match operation {
        Operation::Undo { whole, partly } => {
            words.push("undo".into());
            words.extend(whole.iter().chain(partly).map(ToString::to_string));
        }
        Operation::Restore { to, .. } | Operation::Fork { from: to, .. } => {
            words.extend(["restore".into(), to.to_string()]);
        }
    }
    words.extend(["--only".into(), path.on_disk(engine.root()).to_string_lossy().into_owned()]);
    Left { path: path.clone(), hindrance, command: platform::shell_line(&words) }
}

/// Returns the plan's files that a program would go on writing to under no name. Call it before
/// they are written.
pub fn stranded_by(engine: &Engine, plan: &Plan, open_files: &OpenFiles) -> Vec<ProjectPath> {
    let mut stranded = Vec::new();
    for step in plan.steps() {
        let kind = step.path.extension().map_or(&**step.path.name(), str::as_bytes);
        if !KEPT_OPEN.iter().any(|known| known.as_bytes() == kind) {
            continue;
        }
        let file = step.path.on_disk(engine.root());
        let is_stranded = match step.from {
            None => open_files.is_open_though_deleted(&file),
            // An open database is written in place, or not at all.
            Some(_) => {
                open_files.is_open_for_writing(&file)
                    && !file.metadata().is_ok_and(|it| database::is_paged(it.len()))
            }
        };
        if is_stranded {
            stranded.push(step.path.clone());
        }
    }
    stranded
}
