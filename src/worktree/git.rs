//! What git says about the tree, read from its files. No git program is needed, none is run, and no
//! `GIT_*` variable has any effect.

use std::fs;
use std::path::{Path, PathBuf};
use std::sync::OnceLock;

use bstr::ByteSlice;
use gix_ignore::glob::pattern::Case;
use gix_index::hash::Kind;

use crate::model::{GitHead, GitIndex, ProjectPath, digest};
use crate::platform::Stat;

#[derive(Clone, Debug, PartialEq, Eq)]
pub struct Repository {
    pub work_root: PathBuf,
    /// Holds this checkout's HEAD and index.
    pub git_dir: PathBuf,
    /// Holds the refs. It differs from `git_dir` in a linked worktree.
    pub common_dir: PathBuf,
}

impl Repository {
    /// The repository whose top folder is `folder`.
    pub fn at(folder: &Path) -> Option<Self> {
        let (work_root, dot_git) = (folder.to_owned(), folder.join(".git"));
        if fs::metadata(&dot_git).ok()?.is_dir() {
            return Some(Self { work_root, common_dir: dot_git.clone(), git_dir: dot_git });
        }
        let git_dir = folder.join(read_line(&dot_git)?.strip_prefix("gitdir:")?.trim());
        let common_dir = read_line(&git_dir.join("commondir")).map(|path| git_dir.join(path));
        Some(Self { work_root, common_dir: common_dir.unwrap_or_else(|| git_dir.clone()), git_dir })
    }

    /// The nearest repository that holds `folder`.
    pub fn around(folder: &Path) -> Option<Self> {
        folder.ancestors().find_map(Self::at)
    }

    /// Whether the file is in git's index. An index that cannot be read may hold anything.
    pub fn tracks(&self, file: &Path) -> bool {
        let tracked = Tracked::new(self.clone(), Case::Sensitive);
        tracked.covers(file, false)
            || tracked.index().is_none() && self.git_dir.join("index").exists()
    }

    pub fn is_linked_worktree(&self) -> bool {
        self.git_dir != self.common_dir
    }

    pub fn head(&self) -> Option<GitHead> {
        let head = read_line(&self.git_dir.join("HEAD"))?;
        let Some(name) = head.strip_prefix("ref:").map(str::trim) else {
            return Some(GitHead {
                branch: None,
                commit: Some(head).filter(|id| is_object_id(id)),
            });
        };
        let packed = || {
            let refs = fs::read(self.common_dir.join("packed-refs")).ok()?;
            let line = refs
                .lines()
                .find_map(|line| line.strip_suffix(name.as_bytes())?.strip_suffix(b" "))?;
            line.to_str().ok().map(str::to_owned)
        };
        let commit = read_line(&self.common_dir.join(name)).or_else(packed);
        // A repository in the reftable format leaves this placeholder in HEAD.
        let branch = name.strip_prefix("refs/heads/").filter(|branch| *branch != ".invalid");
        Some(GitHead {
            branch: branch.map(str::to_owned),
            commit: commit.filter(|id| is_object_id(id)),
        })
    }
}

fn is_object_id(text: &str) -> bool {
    matches!(text.len(), 40 | 64) && text.bytes().all(|byte| byte.is_ascii_hexdigit())
}

pub(super) fn read_line(path: &Path) -> Option<String> {
    // Opening a pipe would hang.
    fs::metadata(path).ok().filter(|file| file.is_file() && file.len() < 1 << 16)?;
    Some(fs::read(path).ok()?.trim().to_str_lossy().into_owned())
}

/// The paths in a repository's index, read only if they are asked for.
pub(super) struct Tracked {
    pub repository: Repository,
    case: Case,
    index: OnceLock<Option<gix_index::File>>,
    /// The index's paths in lower case, sorted.
    folded: OnceLock<Vec<Vec<u8>>>,
}

impl Tracked {
    pub fn new(repository: Repository, case: Case) -> Self {
        Self { repository, case, index: OnceLock::new(), folded: OnceLock::new() }
    }

    fn index(&self) -> Option<&gix_index::File> {
        let load = || {
            let path = self.repository.git_dir.join("index");
            // Callers are the scan's own threads.
            let options =
                gix_index::decode::Options { thread_limit: Some(1), ..Default::default() };
            // Only the config says how long the index's hashes are.
            let config = read_line(&self.repository.common_dir.join("config")).unwrap_or_default();
            let is_sha256 =
                |line: &str| line.to_lowercase().replace([' ', '\t'], "") == "objectformat=sha256";
            let hash = if config.lines().any(is_sha256) { Kind::Sha256 } else { Kind::Sha1 };
            gix_index::File::at(path, hash, true, options).ok()
        };
        self.index.get_or_init(load).as_ref()
    }

    /// The index as it is now. It is read only if it is no longer the `known` file.
    pub fn fingerprint(&self, known: Option<GitIndex>) -> Option<GitIndex> {
        let file = fs::File::open(self.repository.git_dir.join("index")).ok()?;
        let stamp = Stat::of_file(&file).ok()?.stamp;
        known.filter(|known| known.stamp == stamp).or_else(|| {
            let index = self.index()?;
            let paths: Vec<&[u8]> =
                index.entries().iter().map(|entry| entry.path(index).as_bytes()).collect();
            Some(GitIndex { stamp, paths: digest(&paths) })
        })
    }

    /// Whether git tracks this file, or anything in this folder.
    pub fn covers(&self, path: &Path, is_folder: bool) -> bool {
        let (Some(index), Some(path)) =
            (self.index(), ProjectPath::below(&self.repository.work_root, path))
        else {
            return false;
        };
        if self.case == Case::Sensitive {
            return holds(index.entries(), |entry| entry.path(index), &path, is_folder);
        }
        let folded = self.folded.get_or_init(|| {
            let entries = index.entries().iter();
            let mut paths: Vec<_> =
                entries.map(|entry| entry.path(index).to_ascii_lowercase()).collect();
            paths.sort_unstable();
            paths
        });
        let path = ProjectPath::new(path.as_bytes().to_ascii_lowercase());
        holds(folded, |entry| entry, &path, is_folder)
    }
}

/// Whether a list that is sorted by path holds this file, or anything in this folder.
fn holds<'l, T>(
    sorted: &'l [T],
    path_of: impl Fn(&'l T) -> &'l [u8],
    path: &ProjectPath,
    is_folder: bool,
) -> bool {
    let first_from = |start: &[u8]| {
        let (Ok(at) | Err(at)) = sorted.binary_search_by(|entry| path_of(entry).cmp(start));
        sorted.get(at).map_or(&b""[..], &path_of)
    };
    let inside = path.join(b"");
    first_from(path.as_bytes()) == path.as_bytes()
        || is_folder && first_from(inside.as_bytes()).starts_with(inside.as_bytes())
}
