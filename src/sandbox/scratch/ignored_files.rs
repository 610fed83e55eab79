//! Sorts out what the project holds beside its recorded files, and what of it the tests get.

use std::fs;
use std::path::Path;

use bstr::ByteSlice;

use super::size_limit::{MAX_COPY_SIZE, SizeLimit};
use super::{databases, python};
use crate::model::{DirRow, ProjectPath, ScanEntry, SkipReason, Tree};
use crate::worktree::check_writable;

/// The directories that hold installed dependencies.
const DEPENDENCY_DIRS: &[&str] =
    &["node_modules", "vendor", ".yarn", "bower_components", ".bundle", "deps", "Pods"];

/// The directories that hold build output. It is built from today's code, and would stand in for a
/// past state's.
const OUTPUT_DIRS: &[&str] = &[
    "build",
    "_build",
    ".build",
    "dist",
    "out",
    "target",
    "obj",
    ".next",
    ".nuxt",
    ".output",
    ".svelte-kit",
    "cmake-build-debug",
    "cmake-build-release",
    "zig-out",
];

/// The names of caches, reports and other tools' own files, which the tests do not need.
const CLUTTER: &[&str] = &[
    ".cache",
    ".claude",
    ".codex",
    ".coverage",
    ".cursor",
    ".DS_Store",
    ".eslintcache",
    ".gradle",
    ".hg",
    ".hypothesis",
    ".idea",
    ".jj",
    ".mypy_cache",
    ".nox",
    ".nx",
    ".nyc_output",
    ".parcel-cache",
    ".pytest_cache",
    ".ruff_cache",
    ".svn",
    ".tox",
    ".turbo",
    ".vscode",
    ".zig-cache",
    "__pycache__",
    "coverage",
    "htmlcov",
];

/// The extensions of files that the tests do not need.
const CLUTTER_EXTENSIONS: &[&str] =
    &["class", "log", "o", "pyc", "swo", "swp", "swx", "tsbuildinfo"];

/// What becomes of each ignored or oversized path of the project in the scratch copy.
#[derive(Default)]
pub struct IgnoredFiles {
    /// The files and directories that the tests will see as they are today.
    pub copied: Vec<ProjectPath>,
    /// The directories of installed dependencies, of which the tests get a clone.
    pub installed: Vec<ProjectPath>,
    /// The paths that the tests will not see, because they are today's build output or too large.
    pub left_out: Vec<ProjectPath>,
    /// Every file to copy from the project.
    pub(super) files: Vec<ProjectPath>,
    /// The directories that must exist although they may hold no recorded file.
    pub(super) dirs: Vec<ProjectPath>,
}

impl IgnoredFiles {
    /// Sorts out the paths that the last scan did not record. `dirs` are that scan's directories,
    /// ordered by path.
    pub fn find(project: &Path, dirs: &[(ProjectPath, DirRow)]) -> Self {
        let mut found = Self::default();
        for (dir, listing) in dirs {
            if found.installed.iter().any(|installed| dir.is_within(installed)) {
                continue;
            }
            // A Python environment may be recorded, or be ignored only from inside.
            if !dir.is_root() && listing.get(b"pyvenv.cfg").is_some() {
                found.installed.push(dir.clone());
                continue;
            }
            if listing.items.iter().all(|item| matches!(item.seen, ScanEntry::Ignored { .. })) {
                found.dirs.push(dir.clone());
            }
            for item in &listing.items {
                if matches!(
                    item.seen,
                    ScanEntry::Ignored { .. } | ScanEntry::Unprotected(SkipReason::TooLarge)
                ) {
                    let path = dir.join(&item.name);
                    if !path.ancestors().any(|above| is_ignored_output_dir(&above, dirs)) {
                        found.classify(project, path);
                    }
                }
            }
        }
        found
    }

    /// Decides what becomes of one path.
    fn classify(&mut self, project: &Path, path: ProjectPath) {
        let on_disk = path.on_disk(project);
        let is_dir = on_disk.is_dir();
        if is_dir && holds_dependencies(&path, &on_disk) {
            self.installed.push(path);
            return;
        }
        if is_clutter(&path) {
            return;
        }
        let is_output = is_dir && (is_named(&path, OUTPUT_DIRS) || is_tagged_as_output(&on_disk));
        if !is_output && self.try_add(project, &path, MAX_COPY_SIZE) {
            self.copied.push(path);
        } else {
            self.left_out.push(path);
        }
    }

    /// Copies a path that the user named, whatever it is and however large.
    pub fn include(&mut self, project: &Path, path: &ProjectPath) {
        self.try_add(project, path, SizeLimit::NONE);
        self.left_out.retain(|left_out| !left_out.is_within(path));
    }

    /// Makes SQLite's side files go where their database goes: with one that is copied from the
    /// disk, and not with one that is recorded.
    pub fn pair_side_files(&mut self, project: &Path, present: &Tree) {
        let side_files: Vec<_> = self
            .files
            .iter()
            .flat_map(databases::side_files)
            .filter(|path| path.on_disk(project).is_file())
            .collect();
        self.files.extend(side_files);
        self.copied.retain(|path| {
            let Some(database) = databases::database_of(path) else { return true };
            !present.contains_key(&database) || databases::is_other_file(&database.on_disk(project))
        });
    }

    /// Adds a file or a whole directory to what is copied, if it is within `limit`. Returns whether
    /// it is; if not, nothing is added.
    fn try_add(&mut self, project: &Path, path: &ProjectPath, mut limit: SizeLimit) -> bool {
        let file_count = self.files.len();
        let dir_count = self.dirs.len();
        let fits = self.add_within(project, path, &mut limit);
        if !fits {
            self.files.truncate(file_count);
            self.dirs.truncate(dir_count);
        }
        fits
    }

    /// Adds `path` and all that is below it. Returns false as soon as `limit` is used up.
    fn add_within(&mut self, project: &Path, path: &ProjectPath, limit: &mut SizeLimit) -> bool {
        let on_disk = path.on_disk(project);
        let Ok(metadata) = fs::symlink_metadata(&on_disk) else { return true };
        if !limit.take_file(metadata.len()) {
            return false;
        }
        if !metadata.is_dir() {
            self.files.push(path.clone());
            return true;
        }
        self.dirs.push(path.clone());
        let Ok(entries) = fs::read_dir(&on_disk) else { return true };
        for entry in entries.flatten() {
            let child = path.join(entry.file_name().as_encoded_bytes());
            let is_wanted = check_writable(&child).is_ok() && !is_clutter(&child);
            if is_wanted && !self.add_within(project, &child, limit) {
                return false;
            }
        }
        true
    }
}

/// Returns whether `path` is an ignored directory of build output. The scan enters one for the few
/// files in it that git tracks.
fn is_ignored_output_dir(path: &ProjectPath, dirs: &[(ProjectPath, DirRow)]) -> bool {
    if !is_named(path, OUTPUT_DIRS) {
        return false;
    }
    let Some(parent) = path.parent() else { return false };
    let Ok(index) = dirs.binary_search_by(|(dir, _)| dir.cmp(&parent)) else { return false };
    let (_, listing) = &dirs[index];
    listing.get(path.name()) == Some(&ScanEntry::Dir { ignored: true })
}

fn is_named(path: &ProjectPath, names: &[&str]) -> bool {
    names.iter().any(|name| path.name() == name.as_bytes())
}

fn is_clutter(path: &ProjectPath) -> bool {
    is_named(path, CLUTTER)
        || path.name().starts_with_str(".#")
        || path.extension().is_some_and(|extension| CLUTTER_EXTENSIONS.contains(&extension))
}

fn holds_dependencies(dir: &ProjectPath, on_disk: &Path) -> bool {
    is_named(dir, DEPENDENCY_DIRS)
        || python::is_environment(on_disk)
        || (dir.ancestors().any(|above| above.name() == "node_modules") && !is_clutter(dir))
}

/// Returns whether a build tool has marked a directory as its own.
fn is_tagged_as_output(dir: &Path) -> bool {
    ["CACHEDIR.TAG", "CMakeCache.txt"].iter().any(|tag| dir.join(tag).exists())
}
