//! What is excluded when no other rule speaks: dependencies, caches, build output and editors' files.

use std::path::Path;

use bstr::ByteSlice;

use crate::platform::PathKind;

/// Directories that are excluded wherever they are.
const EXCLUDED_DIRS: &[&str] = &[
    ".cache",
    ".gradle",
    ".hg",
    ".jj",
    ".mypy_cache",
    ".next",
    ".nuxt",
    ".parcel-cache",
    ".pytest_cache",
    ".ruff_cache",
    ".svelte-kit",
    ".svn",
    ".tox",
    ".turbo",
    ".venv",
    "__pycache__",
    "node_modules",
    "venv",
];
/// Directories that hold build output at the top of a project or package. Anywhere else they are
/// likely source, as in `src/commands/build/`.
const OUTPUT_DIRS: &[&str] = &["build", "dist", "target"];
/// Files that mark the top of a package.
const PACKAGE_FILES: &[&str] = &[
    "CMakeLists.txt",
    "Cargo.toml",
    "build.gradle",
    "build.gradle.kts",
    "build.sbt",
    "meson.build",
    "package.json",
    "pom.xml",
    "pubspec.yaml",
    "pyproject.toml",
    "setup.py",
];
/// The suffixes of excluded files: Finder's metadata, compiled Python, and Vim's swap files.
const EXCLUDED_SUFFIXES: &[&str] = &[".DS_Store", ".pyc", ".swo", ".swp", ".swx"];
/// The prefix of the symlink with which Emacs locks a file.
const EMACS_LOCK_PREFIX: &[u8] = b".#";

/// Returns whether the built-in rules exclude `path`, whose last name is `name`, from the project at
/// `root`.
pub(super) fn excludes(root: &Path, path: &Path, name: &[u8], kind: PathKind) -> bool {
    if kind == PathKind::File {
        return name.starts_with(EMACS_LOCK_PREFIX)
            || EXCLUDED_SUFFIXES.iter().any(|suffix| name.ends_with_str(suffix));
    }
    if is_one_of(name, EXCLUDED_DIRS) {
        return true;
    }
    is_one_of(name, OUTPUT_DIRS)
        && path.parent().is_some_and(|parent| parent == root || is_package(parent))
}

fn is_one_of(name: &[u8], names: &[&str]) -> bool {
    names.iter().any(|known| known.as_bytes() == name)
}

fn is_package(dir: &Path) -> bool {
    PACKAGE_FILES.iter().any(|file| dir.join(file).exists())
}
