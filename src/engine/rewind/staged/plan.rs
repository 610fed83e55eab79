//! The plan for one repository's index: the entries to write, and what is left to the user.

use std::collections::BTreeMap;

use bstr::ByteSlice;

use super::report::LeftStaged;
use crate::model::{IndexEntry, ProjectPath};
use crate::worktree::Repository;

/// Holds what is to become of one repository's index.
pub(super) struct IndexPlan {
    pub repository: Repository,
    pub edits: Vec<IndexEdit>,
    /// The edits that stay staged, for the user to take out.
    pub left: Vec<LeftStaged>,
}

/// Describes the change of one index entry.
pub(super) struct IndexEdit {
    /// The file's path from the project's root.
    pub path: ProjectPath,
    /// The file's path from the top of the repository.
    pub path_in_repository: ProjectPath,
    /// The entry that is there now, if any.
    pub before: Option<OldEntry>,
    /// The entry to write, or `None` to remove the path from the index.
    pub after: Option<NewEntry>,
    /// The command by which the user can make the same edit.
    pub command: GitCommand,
}

/// An entry that is in the index, with its blob.
pub(super) struct OldEntry {
    pub entry: IndexEntry,
    pub blob: Vec<u8>,
}

/// An entry that is to be written to the index.
pub(super) struct NewEntry {
    pub mode: u32,
    pub content: Content,
}

impl NewEntry {
    /// Returns an entry that is the same as one whose blob git already has.
    pub fn same_as(entry: &IndexEntry) -> Self {
        Self { mode: entry.mode, content: Content::Existing(entry.id.clone()) }
    }
}

/// The content of a new entry.
pub(super) enum Content {
    /// A blob that git has, by its id.
    Existing(String),
    /// The exact bytes of a new blob.
    Blob(Vec<u8>),
    /// A working file's bytes, which git must pass through its filters.
    Unfiltered(Vec<u8>),
}

/// A git command by which the user can edit an index entry.
#[derive(Clone, Copy, PartialEq, Eq, PartialOrd, Ord)]
pub(super) enum GitCommand {
    Unstage,
    StageFile,
    PickHunks,
}

impl GitCommand {
    fn args(self) -> [&'static str; 2] {
        match self {
            Self::Unstage => ["reset", "-q"],
            Self::StageFile => ["add", "-A"],
            Self::PickHunks => ["reset", "-p"],
        }
    }
}

impl IndexPlan {
    /// Returns a plan that changes nothing.
    pub fn new(repository: Repository) -> Self {
        Self { repository, edits: Vec::new(), left: Vec::new() }
    }

    /// Gives up the planned edits, and names the commands by which the user can make them.
    pub fn leave_to_user(&mut self, reason: &str) {
        let mut paths_by_command: BTreeMap<GitCommand, Vec<ProjectPath>> = BTreeMap::new();
        for edit in std::mem::take(&mut self.edits) {
            paths_by_command.entry(edit.command).or_default().push(edit.path_in_repository);
        }
        for (command, paths) in paths_by_command {
            self.suggest(reason, command, &paths);
        }
    }

    /// Asks the user to run a command on some paths, which are from the top of the repository.
    pub fn suggest(&mut self, reason: &str, command: GitCommand, paths: &[ProjectPath]) {
        let pathspecs: Vec<_> = paths.iter().map(literal_pathspec).collect();
        let mut args = Vec::from(command.args());
        args.push("--");
        args.extend(pathspecs.iter().map(String::as_str));
        self.suggest_git_args(reason, &args);
    }

    /// Asks the user to run git with these args in the repository.
    pub fn suggest_git_args(&mut self, reason: &str, args: &[&str]) {
        let top = self.repository.work_root.to_string_lossy();
        let command = shell_words::join(["git", "-C", &top].iter().chain(args));
        self.left.push(LeftStaged { reason: reason.to_owned(), command });
    }
}

/// Returns a path in a form that git does not take for a pattern.
fn literal_pathspec(path: &ProjectPath) -> String {
    let name = path.as_bytes().to_str_lossy();
    let is_pattern = name.contains(['*', '?', '[', '\\']) || name.starts_with(':');
    if is_pattern { format!(":(literal){name}") } else { name.into_owned() }
}
