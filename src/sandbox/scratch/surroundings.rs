//! Sorts out what the project holds beside its recorded files, and what of it the tests get.

use std::fs;
use std::path::Path;

use bstr::ByteSlice;

use super::databases;
use crate::bisect::Setup;
use crate::model::{Folder, Gap, ProjectPath, Seen, Tree};

const INSTALLED: &[&str] =
    &["node_modules", "vendor", ".yarn", "bower_components", ".bundle", "deps", "Pods"];

/// Built from today's code, so it would stand in for the past's.
const OUTPUT_FOLDERS: &[&str] = &[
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

/// Caches, reports, and other tools' notes.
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

const CLUTTER_EXTENSIONS: &[&str] =
    &["class", "log", "o", "pyc", "swo", "swp", "swx", "tsbuildinfo"];

/// For each ignored file or folder, and for each target of a link that leaves the project.
pub const MOST_BYTES: u64 = 256 << 20;

pub const MOST_FILES: usize = 10_000;

#[derive(Default)]
pub struct Surroundings {
    pub setup: Setup,
    /// The files to copy from the project.
    pub files: Vec<ProjectPath>,
    /// Folders that exist although they hold no recorded file.
    pub folders: Vec<ProjectPath>,
}

impl Surroundings {
    /// `rows` are the present's folders, each before those inside it.
    pub fn of(project: &Path, rows: &[(ProjectPath, Folder)]) -> Self {
        let mut found = Self::default();
        for (folder, row) in rows {
            if found.setup.installed.iter().any(|installed| folder.is_within(installed)) {
                continue;
            }
            // An environment may be recorded, or be ignored only from inside.
            if !folder.is_root() && row.get(b"pyvenv.cfg").is_some() {
                found.setup.installed.push(folder.clone());
                continue;
            }
            if row.items.iter().all(|item| matches!(item.seen, Seen::Ignored { .. })) {
                found.folders.push(folder.clone());
            }
            let is_entered = |path: &ProjectPath| {
                let row =
                    rows.binary_search_by_key(&path.parent().as_ref(), |(folder, _)| Some(folder));
                row.is_ok_and(|row| {
                    rows[row].1.get(path.name()) == Some(&Seen::Folder { ignored: true })
                })
            };
            for item in &row.items {
                if matches!(item.seen, Seen::Ignored { .. } | Seen::Unprotected(Gap::TooLarge)) {
                    let path = folder.join(&item.name);
                    // An ignored `build` is entered for the few files in it that git tracks.
                    let is_output =
                        |above: ProjectPath| is_named(&above, OUTPUT_FOLDERS) && is_entered(&above);
                    if !path.ancestors().any(is_output) {
                        found.sort(project, path);
                    }
                }
            }
        }
        found
    }

    fn sort(&mut self, project: &Path, path: ProjectPath) {
        let on_disk = path.on_disk(project);
        let is_folder = on_disk.is_dir();
        if is_folder && is_installed(&path, &on_disk) {
            self.setup.installed.push(path);
        } else if is_clutter(&path) {
        } else if is_folder && (is_named(&path, OUTPUT_FOLDERS) || is_tagged_as_output(&on_disk)) {
            self.setup.left_out.push(path);
        } else {
            let (files, folders) = (self.files.len(), self.folders.len());
            if self.take(project, &path, &mut (MOST_FILES, MOST_BYTES)).is_some() {
                self.setup.copied.push(path);
            } else {
                self.files.truncate(files);
                self.folders.truncate(folders);
                self.setup.left_out.push(path);
            }
        }
    }

    /// Takes a path that the user named, whatever it is and however large.
    pub fn insist_on(&mut self, project: &Path, path: &ProjectPath) {
        self.take(project, path, &mut (usize::MAX, u64::MAX));
        self.setup.left_out.retain(|left| !left.is_within(path));
    }

    /// Makes SQLite's side files go where their database goes: with one that is copied from the disk,
    /// and not with one that is recorded.
    pub fn pair_side_files(&mut self, project: &Path, present: &Tree) {
        let side_files = self.files.iter().flat_map(databases::side_files);
        let existing: Vec<_> = side_files.filter(|path| path.on_disk(project).is_file()).collect();
        self.files.extend(existing);
        self.setup.copied.retain(|path| {
            databases::database_name(path.as_bytes()).map(ProjectPath::new).is_none_or(|database| {
                !present.contains_key(&database)
                    || databases::is_other_file(&database.on_disk(project))
            })
        });
    }

    /// `None` once the files and bytes in `room` are used up.
    fn take(&mut self, project: &Path, path: &ProjectPath, room: &mut (usize, u64)) -> Option<()> {
        let on_disk = path.on_disk(project);
        let Ok(metadata) = fs::symlink_metadata(&on_disk) else { return Some(()) };
        *room = (room.0.checked_sub(1)?, room.1.checked_sub(metadata.len())?);
        if !metadata.is_dir() {
            self.files.push(path.clone());
            return Some(());
        }
        self.folders.push(path.clone());
        for entry in fs::read_dir(&on_disk).into_iter().flatten().flatten() {
            let inner = path.join(entry.file_name().as_encoded_bytes());
            if crate::worktree::check_writable(&inner).is_ok() && !is_clutter(&inner) {
                self.take(project, &inner, room)?;
            }
        }
        Some(())
    }
}

fn is_named(path: &ProjectPath, names: &[&str]) -> bool {
    names.iter().any(|name| path.name() == name.as_bytes())
}

fn is_clutter(path: &ProjectPath) -> bool {
    is_named(path, CLUTTER)
        || path.name().starts_with_str(".#")
        || path.extension().is_some_and(|extension| CLUTTER_EXTENSIONS.contains(&extension))
}

fn is_installed(path: &ProjectPath, on_disk: &Path) -> bool {
    is_named(path, INSTALLED)
        || is_python_environment(on_disk)
        || path.ancestors().any(|above| above.name() == "node_modules") && !is_clutter(path)
}

pub fn is_python_environment(folder: &Path) -> bool {
    folder.join("pyvenv.cfg").is_file() || folder.join("conda-meta").is_dir()
}

fn is_tagged_as_output(folder: &Path) -> bool {
    ["CACHEDIR.TAG", "CMakeCache.txt"].iter().any(|tag| folder.join(tag).exists())
}
