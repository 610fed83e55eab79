//! Finding a git repository and reading its HEAD, from its files alone. The git program is not run,
//! and no `GIT_*` variable has any effect.

use std::fs;
use std::path::{Path, PathBuf};

use bstr::ByteSlice;

use crate::model::{GitHead, Time};
use crate::platform::Dir;

/// Holds the locations of one checkout of a git repository.
#[derive(Clone, Debug, PartialEq, Eq)]
pub struct Repository {
    /// The top directory of the checkout.
    pub work_root: PathBuf,
    /// The directory of this checkout's HEAD and index.
    pub git_dir: PathBuf,
    /// The directory of the refs. It differs from `git_dir` in a linked worktree.
    pub common_dir: PathBuf,
}

impl Repository {
    /// Returns the repository whose top directory is `dir`.
    pub fn at(dir: &Path) -> Option<Self> {
        let work_root = dir.to_owned();
        let dot_git = dir.join(".git");
        if fs::metadata(&dot_git).ok()?.is_dir() {
            return Some(Self { work_root, common_dir: dot_git.clone(), git_dir: dot_git });
        }
        // In a linked worktree or a submodule, `.git` is a file that names the git directory.
        let git_dir = dir.join(read_small_file(&dot_git)?.strip_prefix("gitdir:")?.trim());
        let common_dir = match read_small_file(&git_dir.join("commondir")) {
            Some(path) => git_dir.join(path),
            None => git_dir.clone(),
        };
        Some(Self { work_root, common_dir, git_dir })
    }

    /// Returns the nearest repository that holds `dir`.
    pub fn discover(dir: &Path) -> Option<Self> {
        dir.ancestors().find_map(Self::at)
    }

    /// Returns whether `git worktree add` made this checkout.
    pub fn is_linked_worktree(&self) -> bool {
        self.git_dir != self.common_dir
    }

    /// Returns the top directory of the main checkout, if this is a linked one.
    pub fn main_root(&self) -> Option<PathBuf> {
        if !self.is_linked_worktree() {
            return None;
        }
        let common_dir = dunce::canonicalize(&self.common_dir).ok()?;
        Some(common_dir.parent()?.to_owned())
    }

    /// Returns the directory in which git lists the linked checkouts.
    pub fn worktrees_dir(&self) -> PathBuf {
        self.common_dir.join("worktrees")
    }

    /// Returns the path of HEAD's reflog.
    pub fn reflog_path(&self) -> PathBuf {
        self.git_dir.join("logs").join("HEAD")
    }

    /// Returns when the index was last written, or `None` if there is none.
    pub fn index_change_time(&self) -> Option<Time> {
        let git_dir = Dir::open(&self.git_dir).ok()?;
        Some(git_dir.stat(b"index").ok()?.changed)
    }

    /// Returns the branch and the commit that HEAD names, or `None` if HEAD cannot be read.
    pub fn head(&self) -> Option<GitHead> {
        let head = read_small_file(&self.git_dir.join("HEAD"))?;
        let Some(ref_name) = head.strip_prefix("ref:").map(str::trim) else {
            return Some(GitHead { branch: None, commit: is_object_id(&head).then_some(head) });
        };
        let commit = read_small_file(&self.common_dir.join(ref_name))
            .or_else(|| self.read_packed_ref(ref_name));
        // A repository in the reftable format leaves the placeholder `.invalid` in HEAD.
        let branch = ref_name.strip_prefix("refs/heads/").filter(|branch| *branch != ".invalid");
        Some(GitHead {
            branch: branch.map(str::to_owned),
            commit: commit.filter(|id| is_object_id(id)),
        })
    }

    /// Returns the id that `packed-refs` gives a ref.
    fn read_packed_ref(&self, ref_name: &str) -> Option<String> {
        let refs = fs::read(self.common_dir.join("packed-refs")).ok()?;
        let id = refs
            .lines()
            .find_map(|line| line.strip_suffix(ref_name.as_bytes())?.strip_suffix(b" "))?;
        id.to_str().ok().map(str::to_owned)
    }
}

/// Returns whether `text` is a SHA-1 or SHA-256 id in hex.
fn is_object_id(text: &str) -> bool {
    matches!(text.len(), 40 | 64) && text.bytes().all(|byte| byte.is_ascii_hexdigit())
}

/// Returns the text of one of git's small files, without the whitespace around it.
pub(super) fn read_small_file(path: &Path) -> Option<String> {
    const MAX_BYTES: u64 = 64 << 10;

    let metadata = fs::metadata(path).ok()?;
    // Opening a pipe would hang.
    if !metadata.is_file() || metadata.len() >= MAX_BYTES {
        return None;
    }
    Some(fs::read(path).ok()?.trim().to_str_lossy().into_owned())
}
