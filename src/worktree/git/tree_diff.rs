//! Which files a move of HEAD or an unmerged branch has changed.
//!
//! Only trees are compared, so no filter, hook or fetch runs. If git cannot be run or fails, every
//! list here is empty.

use std::process::Command;

use anyhow::Result;
use bstr::{BString, ByteSlice};
use gix_index::hash::ObjectId;

use super::blobs::GitBlobId;
use super::command::{GitTimedOut, git_in, run, run_with_timeout};
use super::reflog::HeadMove;
use super::repository::Repository;

/// One file that differs between two commits.
pub struct BlobChange {
    /// The path from the repository's top directory.
    pub path: BString,
    pub old: GitBlobId,
    pub new: GitBlobId,
}

/// Returns the files that differ between the commits before and after a move of HEAD.
pub fn blobs_changed_by(repository: &Repository, head_move: &HeadMove) -> Vec<BlobChange> {
    let output = diff_tree_command(repository, &head_move.trees()).and_then(run);
    parse_raw_diff(&output.unwrap_or_default())
}

/// Does what [`blobs_changed_by`] does, for a caller that holds the history's lock and so cannot
/// wait long.
pub fn blobs_changed_with_timeout(
    repository: &Repository,
    head_move: &HeadMove,
) -> Result<Vec<BlobChange>, GitTimedOut> {
    let Ok(git) = diff_tree_command(repository, &head_move.trees()) else { return Ok(Vec::new()) };
    let output = run_with_timeout(git)?;
    Ok(parse_raw_diff(&output.unwrap_or_default()))
}

/// Returns the files that a branch has changed since it parted from HEAD.
pub fn blobs_changed_on(repository: &Repository, branch: &str) -> Vec<BlobChange> {
    let commits = ["--merge-base", "--end-of-options", "HEAD", branch];
    let output = diff_tree_command(repository, &commits).and_then(run);
    parse_raw_diff(&output.unwrap_or_default())
}

/// Returns the few latest branches, local or remote, that have commits which HEAD lacks. During a
/// merge, `MERGE_HEAD` is among them.
pub fn unmerged_branches(repository: &Repository) -> Vec<String> {
    let output = git_for(repository).and_then(|mut git| {
        git.args(["for-each-ref", "--no-merged=HEAD", "--sort=-committerdate", "--count=8"]);
        git.args(["--format=%(refname:short)", "refs/heads", "refs/remotes"]);
        run(git)
    });
    let output = output.unwrap_or_default();
    let mut branches: Vec<_> =
        output.lines().map(|branch| branch.to_str_lossy().into_owned()).collect();
    if repository.git_dir.join("MERGE_HEAD").exists() {
        branches.push("MERGE_HEAD".to_owned());
    }
    branches
}

/// Returns a git command that is told the repository's git directory, and does not look for one.
fn git_for(repository: &Repository) -> Result<Command> {
    let mut git = git_in(&repository.work_root)?;
    git.env("GIT_DIR", &repository.git_dir);
    Ok(git)
}

fn diff_tree_command(repository: &Repository, commits: &[&str]) -> Result<Command> {
    let mut git = git_for(repository)?;
    git.args(["diff-tree", "-r", "-z", "--raw", "--no-renames", "--no-abbrev"]);
    git.args(commits).arg("--");
    Ok(git)
}

/// Parses the output of `git diff-tree --raw -z`, in which each file is a summary and then a path.
fn parse_raw_diff(output: &[u8]) -> Vec<BlobChange> {
    let records: Vec<_> = output.split_str("\0").collect();
    let (pairs, _) = records.as_chunks();
    pairs.iter().filter_map(|[summary, path]| parse_change(summary, path)).collect()
}

/// Parses one file, whose summary is ":OLD_MODE NEW_MODE OLD_ID NEW_ID STATUS".
fn parse_change(summary: &[u8], path: &[u8]) -> Option<BlobChange> {
    let mut ids = summary.fields().skip(2);
    let old = parse_blob_id(ids.next()?)?;
    let new = parse_blob_id(ids.next()?)?;
    Some(BlobChange { path: path.into(), old, new })
}

/// Parses an id, in which zeros stand for no file. Returns `None` if it is malformed.
fn parse_blob_id(hex: &[u8]) -> Option<GitBlobId> {
    let id = ObjectId::from_hex(hex).ok()?;
    Some((!id.is_null()).then_some(id))
}
