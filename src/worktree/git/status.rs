//! Which files differ from git's last commit.
//!
//! Only git can say that as git would, given its filters and line-end settings. So it is run here, in
//! ways that write nothing.

use std::path::Path;

use bstr::ByteSlice;

use super::blobs::read_blobs;
use super::command::{git_in, run};
use super::repository::Repository;
use crate::model::{ContentHash, ProjectPath};

/// A file that differs from the last commit.
pub struct DirtyFile {
    pub path: ProjectPath,
    /// The hashes of the committed content, as stored and with CRLF line ends. `None` if the file is new.
    pub committed: Option<[ContentHash; 2]>,
}

/// One file in the output of `git status`.
struct StatusEntry<'a> {
    path: ProjectPath,
    /// The id of the file's blob in HEAD, if it is there.
    committed_id: Option<&'a str>,
}

/// Returns the files below `root` that differ from the last commit, by their paths from `root`.
/// Returns `None` if git is not installed or will not say.
pub fn dirty_files(repository: &Repository, root: &Path) -> Option<Vec<DirtyFile>> {
    let mut git = git_in(root).ok()?;
    git.args(["status", "--porcelain=v2", "-z", "--untracked-files=all", "--no-renames"]);
    git.args(["--ignore-submodules", "."]);
    let output = run(git).ok()?;
    let prefix = ProjectPath::below(&repository.work_root, root)?.join(b"");
    let entries = parse_status(&output, prefix.as_bytes())?;

    let ids = entries.iter().filter_map(|entry| entry.committed_id).collect();
    let blobs = read_blobs(repository, &ids).ok()?;
    let mut files = Vec::new();
    for StatusEntry { path, committed_id } in entries {
        let committed = committed_id.map(|id| {
            let blob = &blobs[id];
            [ContentHash::of(blob), ContentHash::of(&blob.replace("\n", "\r\n"))]
        });
        files.push(DirtyFile { path, committed });
    }
    Some(files)
}

/// Parses the output of `git status --porcelain=v2 -z`, and takes `prefix` off each path.
fn parse_status<'a>(output: &'a [u8], prefix: &[u8]) -> Option<Vec<StatusEntry<'a>>> {
    let mut entries = Vec::new();
    for record in output.split_str("\0") {
        // The record of a changed, an unmerged and an untracked file each has its own fields.
        let (path_field, id_field) = match record.first() {
            Some(b'1') => (8, Some(6)),
            Some(b'u') => (10, Some(8)),
            Some(b'?') => (1, None),
            _ => continue,
        };
        let fields: Vec<_> = record.splitn_str(path_field + 1, " ").collect();
        let path = ProjectPath::new(fields.get(path_field)?.strip_prefix(prefix)?);
        let id = match id_field {
            Some(index) => Some(str::from_utf8(fields[index]).ok()?),
            None => None,
        };
        // An id of zeros stands for no blob.
        let committed_id = id.filter(|id| id.bytes().any(|digit| digit != b'0'));
        entries.push(StatusEntry { path, committed_id });
    }
    Some(entries)
}
