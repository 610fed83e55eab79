//! Which paths git tracks, read from its index file. The git program is not run.

use std::fs;
use std::path::Path;
use std::sync::OnceLock;

use bstr::ByteSlice;
use gix_ignore::glob::pattern::Case;
use gix_index::hash::Kind;

use super::repository::{Repository, read_small_file};
use crate::model::{GitIndex, ProjectPath, digest};
use crate::platform::{PathKind, Stat};

/// Returns whether a file is in git's index. An index that cannot be read may hold anything, so then
/// the answer is yes.
pub fn is_tracked(repository: &Repository, file: &Path) -> bool {
    let tracked = TrackedPaths::new(repository.clone(), Case::Sensitive);
    if tracked.index().is_none() {
        return repository.git_dir.join("index").exists();
    }
    tracked.contains(file, PathKind::File)
}

/// Holds the paths in a repository's index, which is read when they are first asked for.
pub struct TrackedPaths {
    pub repository: Repository,
    case: Case,
    index: OnceLock<Option<gix_index::File>>,
    /// The index's paths in lower case, sorted.
    lowercase_paths: OnceLock<Vec<Vec<u8>>>,
}

impl TrackedPaths {
    /// Prepares to look up paths in the index, comparing them as `case` says.
    pub fn new(repository: Repository, case: Case) -> Self {
        Self { repository, case, index: OnceLock::new(), lowercase_paths: OnceLock::new() }
    }

    /// Returns the index's stamp and a digest of its paths. The index is not parsed if its stamp is
    /// still that of `known`.
    pub fn fingerprint(&self, known: Option<GitIndex>) -> Option<GitIndex> {
        let file = fs::File::open(self.repository.git_dir.join("index")).ok()?;
        let stamp = Stat::of_file(&file).ok()?.stamp;
        if known.is_some_and(|known| known.stamp == stamp) {
            return known;
        }
        let index = self.index()?;
        let paths: Vec<&[u8]> =
            index.entries().iter().map(|entry| entry.path(index).as_bytes()).collect();
        Some(GitIndex { stamp, paths: digest(&paths) })
    }

    /// Returns whether git tracks the file at an absolute path, or anything in the directory there.
    pub fn contains(&self, path: &Path, kind: PathKind) -> bool {
        let Some(index) = self.index() else { return false };
        let Some(path) = ProjectPath::below(&self.repository.work_root, path) else { return false };
        if self.case == Case::Sensitive {
            return sorted_list_contains(index.entries(), |entry| entry.path(index), &path, kind);
        }
        let lowercase_paths = self.lowercase_paths.get_or_init(|| {
            let entries = index.entries().iter();
            let mut paths: Vec<_> =
                entries.map(|entry| entry.path(index).to_ascii_lowercase()).collect();
            paths.sort_unstable();
            paths
        });
        let path = ProjectPath::new(path.as_bytes().to_ascii_lowercase());
        sorted_list_contains(lowercase_paths, |entry| entry, &path, kind)
    }

    fn index(&self) -> Option<&gix_index::File> {
        self.index.get_or_init(|| read_index(&self.repository)).as_ref()
    }
}

fn read_index(repository: &Repository) -> Option<gix_index::File> {
    const SKIP_CHECKSUM: bool = true;

    // The callers are already the scan's worker threads.
    let options = gix_index::decode::Options { thread_limit: Some(1), ..Default::default() };
    let path = repository.git_dir.join("index");
    gix_index::File::at(path, hash_kind(repository), SKIP_CHECKSUM, options).ok()
}

/// Returns the repository's hash function. The index does not say how long its hashes are: only the
/// config does.
fn hash_kind(repository: &Repository) -> Kind {
    let config = read_small_file(&repository.common_dir.join("config")).unwrap_or_default();
    let is_sha256 = config
        .lines()
        .any(|line| line.to_lowercase().replace([' ', '\t'], "") == "objectformat=sha256");
    if is_sha256 { Kind::Sha256 } else { Kind::Sha1 }
}

/// Returns whether a list that is sorted by path holds this file, or anything in this directory.
fn sorted_list_contains<'l, T>(
    sorted: &'l [T],
    path_of: impl Fn(&'l T) -> &'l [u8],
    path: &ProjectPath,
    kind: PathKind,
) -> bool {
    let first_at_or_after = |start: &[u8]| {
        let (Ok(index) | Err(index)) = sorted.binary_search_by(|entry| path_of(entry).cmp(start));
        sorted.get(index).map_or(&b""[..], &path_of)
    };
    if first_at_or_after(path.as_bytes()) == path.as_bytes() {
        return true;
    }
    let prefix = path.join(b"");
    kind == PathKind::Dir && first_at_or_after(prefix.as_bytes()).starts_with(prefix.as_bytes())
}
