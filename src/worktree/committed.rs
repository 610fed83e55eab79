//! Which files differ from git's last commit. Only git can say that as git would, given its filters
//! and line-end settings, so here it is run, in ways that write nothing.

use std::io::{Seek, Write};
use std::path::Path;

use bstr::ByteSlice;

use super::Repository;
use super::git_program::run_git;
use crate::model::{ContentHash, ProjectPath};

/// A file that differs from the last commit.
pub struct Dirty {
    pub path: ProjectPath,
    /// What it held there, with either kind of line end. `None` if it is new.
    pub committed: Option<[ContentHash; 2]>,
}

impl Repository {
    /// Those below `root`. `None` if git is not installed or will not say.
    pub fn dirty_files(&self, root: &Path) -> Option<Vec<Dirty>> {
        let status = ["status", "--porcelain=v2", "-z", "--untracked-files=all", "--no-renames"];
        let listing =
            run_git(|git| git.current_dir(root).args(status).args(["--ignore-submodules", "."]))?;
        let top = ProjectPath::below(&self.work_root, root)?.join(b"");
        let (mut files, mut request) = (Vec::new(), tempfile::tempfile().ok()?);
        for record in listing.split_str("\0") {
            // How many fields come before the path, and which names the blob in HEAD.
            let (count, blob) = match record.first() {
                Some(b'1') => (8, Some(6)),
                Some(b'u') => (10, Some(8)),
                Some(b'?') => (1, None),
                _ => continue,
            };
            let fields: Vec<_> = record.splitn_str(count + 1, " ").collect();
            let path = ProjectPath::new(fields.get(count)?.strip_prefix(top.as_bytes())?);
            let blob = blob.map(|at| fields[at]).filter(|id| id.iter().any(|&digit| digit != b'0'));
            files.push((path, blob));
        }
        let blobs = files.iter().filter_map(|(_, blob)| *blob).flat_map(|id| [id, b"\n"]);
        request.write_all(&bstr::concat(blobs)).and_then(|()| request.rewind()).ok()?;
        let contents =
            run_git(|git| git.current_dir(root).args(["cat-file", "--batch"]).stdin(request))?;
        let mut rest = contents.as_slice();
        let mut next_blob = || {
            let (header, body) = rest.split_once_str("\n")?;
            let size = header.rsplit_once_str(" ")?.1.to_str().ok()?.parse().ok()?;
            let (blob, tail) = body.split_at_checked(size)?;
            rest = tail.get(1..)?;
            Some([ContentHash::of(blob), ContentHash::of(&blob.replace("\n", "\r\n"))])
        };
        let dirty = |(path, blob): (_, Option<_>)| {
            Some(Dirty { path, committed: if blob.is_some() { Some(next_blob()?) } else { None } })
        };
        files.into_iter().map(dirty).collect()
    }
}
