//! The report of what an undo, a restore or a fork has done, or would do.

use std::path::{Path, PathBuf};

use super::staged::IndexReport;
use super::stale_logs;
use crate::model::{ChangeId, Operation, ProjectPath};
use crate::platform;
use crate::worktree::database::WriteBlocker;

/// Holds what the user must be told of an operation, beside the files that it wrote.
#[derive(Clone, Debug, Default, PartialEq)]
pub struct Applied {
    /// The change that records the operation. `None` if there was nothing to do.
    pub change: Option<ChangeId>,
    /// The files that something else wrote at the very moment they were replaced. Those versions
    /// are in the history, just before this change.
    pub rescued: Vec<ProjectPath>,
    /// The databases that could not be written.
    pub skipped_databases: Vec<SkippedDatabase>,
    /// The files whose old or deleted version a program has open, and goes on writing to.
    pub stranded: Vec<ProjectPath>,
    /// The new places of the logs that deleted databases had left. Such a log would have corrupted
    /// the database that came back.
    pub moved_logs: Vec<PathBuf>,
    /// What became of git's index.
    pub index: IndexReport,
}

impl Applied {
    /// Returns the warnings for the user, a sentence each.
    pub fn warnings(&self) -> Vec<String> {
        let mut warnings = Vec::new();
        for SkippedDatabase { path, reason: hindrance, command } in &self.skipped_databases {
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
        for log in &self.moved_logs {
            warnings.push(stale_logs::moved_message(log));
        }
        warnings
    }

    /// Returns whether this path is a database that could not be written.
    pub fn has_skipped(&self, path: &ProjectPath) -> bool {
        self.skipped_databases.iter().any(|skipped| skipped.path == *path)
    }
}

/// A database that the plan would have written, and that must be left as it is.
#[derive(Clone, Debug, PartialEq)]
pub struct SkippedDatabase {
    pub path: ProjectPath,
    /// Why the database cannot be written.
    pub reason: WriteBlocker,
    /// The command that writes just this file, once it can be written.
    pub command: String,
}

impl SkippedDatabase {
    /// Describes a database that an operation skips, in the project at `root`.
    pub(super) fn new(
        root: &Path,
        operation: &Operation,
        path: &ProjectPath,
        reason: WriteBlocker,
    ) -> Self {
        let mut args = vec!["whydid".to_owned()];
        match operation {
            Operation::Undo { whole, partly } => {
                args.push("undo".into());
                args.extend(whole.iter().chain(partly).map(ToString::to_string));
            }
            Operation::Restore { to, .. } | Operation::Fork { from: to, .. } => {
                args.extend(["restore".into(), to.to_string()]);
            }
        }
        args.extend(["--only".into(), path.on_disk(root).to_string_lossy().into_owned()]);
        Self { path: path.clone(), reason, command: platform::shell_line(&args) }
    }
}
