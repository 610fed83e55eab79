//! Copies of real files and directories that are the same in every state, such as installed
//! dependencies.
//!
//! A link to the real `node_modules` or `.venv` would not do: Node and Python follow it back to
//! today's code, and `uv run` or `pnpm install` would rewrite the user's. Nor would hard links, since
//! a write to one changes the real file. So files are cloned, and those in which installers store the
//! project's path are redirected.

use std::collections::HashMap;
use std::fs::{self, Metadata, Permissions};
use std::io;
use std::path::{Path, PathBuf};
use std::time::SystemTime;

use anyhow::{Context, Result};
use rayon::prelude::*;

use super::files::{clonable_entries, copy_file, entries, remove};
use super::links::{LinkUse, Links};
use crate::platform::{self, PathKind};
use crate::sandbox::cancel::Cancel;

/// The directories that directly hold launchers, editable installs and installers' own files, any of
/// which may have the project's path in it.
const DIRS_THAT_NAME_THE_PROJECT: [&str; 5] =
    ["bin", "Scripts", ".bin", "site-packages", "node_modules"];

/// The files that say where a Python package was installed from, and which files an uninstall
/// removes. Poetry lists those by their absolute paths.
const INSTALL_RECORDS: [&str; 3] = ["direct_url.json", "RECORD", "installed-files.txt"];

/// All the clones of a scratch copy.
#[derive(Default)]
pub struct Clones {
    /// Each real file or directory, with the path of its clone.
    roots: Vec<(PathBuf, PathBuf)>,
    /// Everything in the clones, as it was made.
    made: HashMap<PathBuf, CloneStamp>,
}

/// Enough metadata to see that a run has changed something. A cloned file keeps its old time, which
/// any write moves.
#[derive(PartialEq)]
enum CloneStamp {
    Dir(Permissions),
    File { size: u64, modified: Option<SystemTime>, permissions: Permissions },
}

impl CloneStamp {
    fn of(path: &Path) -> io::Result<Self> {
        let metadata = fs::symlink_metadata(path)?;
        if metadata.is_dir() {
            return Ok(Self::Dir(metadata.permissions()));
        }
        Ok(Self::File {
            size: metadata.len(),
            modified: metadata.modified().ok(),
            permissions: metadata.permissions(),
        })
    }
}

impl Clones {
    /// Clones a file or directory. If there is none at `from`, only the directory around `to` is made.
    pub fn add(&mut self, from: &Path, to: &Path, links: &Links, cancel: &Cancel) -> Result<()> {
        self.roots.push((from.to_owned(), to.to_owned()));
        self.fill(from, to, links, cancel)
    }

    /// Takes back what a run has done to the clones, so that it cannot fail the next state's run.
    ///
    /// Files that were only added, such as caches, stay. Once anything else has changed they go too,
    /// since they may be one half of an upgrade.
    pub fn restore(&mut self, links: &Links, cancel: &Cancel) -> Result<()> {
        if self.made.par_iter().all(|(path, _)| self.is_intact(path)) {
            return Ok(());
        }
        // A clone inside another is reached through the outer one, which must be checked first.
        self.roots.sort_by(|(_, one), (_, other)| one.cmp(other));
        for (_, to) in &self.roots {
            if is_reachable(to) {
                self.remove_changed(to)
                    .with_context(|| format!("cannot reset {}", to.display()))?;
            }
        }
        self.made.retain(|path, _| path.symlink_metadata().is_ok());
        for (from, to) in self.roots.clone() {
            self.fill(&from, &to, links, cancel)?;
        }
        Ok(())
    }

    /// Makes whatever is missing of one clone.
    fn fill(&mut self, from: &Path, to: &Path, links: &Links, cancel: &Cancel) -> Result<()> {
        if is_reachable(to) {
            fs::create_dir_all(to.parent().unwrap_or(to))?;
            let made = self.clone_missing(from, to, links, cancel)?;
            self.made.extend(made);
        }
        Ok(())
    }

    /// Returns whether `path` is part of a clone, and is still as it was made.
    fn is_intact(&self, path: &Path) -> bool {
        CloneStamp::of(path).is_ok_and(|stamp| self.made.get(path) == Some(&stamp))
    }

    /// Removes all that a run has changed or added at or below `path`.
    fn remove_changed(&self, path: &Path) -> io::Result<()> {
        if !self.is_intact(path) {
            return remove(path);
        }
        if !matches!(self.made.get(path), Some(CloneStamp::Dir(_))) {
            return Ok(());
        }
        entries(path)?.par_iter().try_for_each(|entry| self.remove_changed(&entry.path()))
    }

    /// Clones what is not there yet, and returns what it made.
    fn clone_missing(
        &self,
        from: &Path,
        to: &Path,
        links: &Links,
        cancel: &Cancel,
    ) -> Result<Vec<(PathBuf, CloneStamp)>> {
        cancel.check()?;
        let cannot_copy = || format!("cannot copy {} for the tests", from.display());
        let Some(metadata) = if_readable(fs::symlink_metadata(from)).with_context(cannot_copy)?
        else {
            return Ok(Vec::new());
        };

        let mut made = Vec::new();
        if metadata.is_dir() {
            fs::create_dir_all(to).with_context(cannot_copy)?;
            let entries = if_readable(clonable_entries(from)).with_context(cannot_copy)?;
            let made_below: Vec<_> = entries
                .unwrap_or_default()
                .into_par_iter()
                .map(|entry| {
                    self.clone_missing(&entry.path(), &to.join(entry.file_name()), links, cancel)
                })
                .collect::<Result<_>>()?;
            made.extend(made_below.into_iter().flatten());
            made.push((to.to_owned(), CloneStamp::of(to)?));
        } else if !self.made.contains_key(to) {
            let cloned = clone_file(from, &metadata, to, links);
            if let Some(stamp) = if_readable(cloned).with_context(cannot_copy)? {
                made.push((to.to_owned(), stamp));
            }
        }
        Ok(made)
    }
}

/// Returns whether only directories lie above `path`. A past state may have a file or a link in
/// place of one, and nothing is written or removed through a link.
fn is_reachable(path: &Path) -> bool {
    let mut existing = path.ancestors().skip(1).filter_map(|above| above.symlink_metadata().ok());
    existing.all(|metadata| metadata.is_dir())
}

/// Turns the error for a file that has vanished or may not be read into `None`, since the tests
/// could not use that file either.
fn if_readable<T>(result: Result<T, impl Into<anyhow::Error>>) -> Result<Option<T>> {
    let error: anyhow::Error = match result {
        Ok(value) => return Ok(Some(value)),
        Err(error) => error.into(),
    };
    match error.downcast_ref().map(io::Error::kind) {
        Some(io::ErrorKind::NotFound | io::ErrorKind::PermissionDenied) => Ok(None),
        _ => Err(error),
    }
}

/// Clones anything but a directory, and returns the stamp of the clone.
fn clone_file(from: &Path, metadata: &Metadata, to: &Path, links: &Links) -> Result<CloneStamp> {
    let dir = from.parent().unwrap_or(from);
    if metadata.is_symlink() {
        let target = links.target(dir, &fs::read_link(from)?, LinkUse::Dependency)?;
        platform::create_symlink(&target, to, PathKind::of(from))?;
    } else if metadata.is_file() {
        let may_name_the_project = INSTALL_RECORDS.iter().any(|name| from.ends_with(name))
            || DIRS_THAT_NAME_THE_PROJECT.iter().any(|name| dir.ends_with(name));
        copy_file(from, to, may_name_the_project.then_some(links.redirects()))?;
    } else {
        // A socket or a pipe holds nothing, and is of use only as itself.
        platform::create_symlink(from, to, PathKind::of(from))?;
    }
    Ok(CloneStamp::of(to)?)
}

/// Gives the copy a git repository, so that tests can ask git for the root, a version or a list of
/// files. It borrows the real one's objects, and has none of its remotes or hooks.
pub fn borrow_repository(
    project: &Path,
    copy: &Path,
    links: &Links,
    cancel: &Cancel,
) -> Result<()> {
    let real = project.join(".git");
    let borrowed = copy.join(".git");
    if !real.join("HEAD").is_file() || !real.join("refs").is_dir() {
        return Ok(());
    }
    let refs = dunce::canonicalize(real.join("refs"))?;
    Clones::default().add(&refs, &borrowed.join("refs"), links, cancel)?;
    for name in ["HEAD", "packed-refs", "shallow", "index"] {
        if real.join(name).is_file() {
            copy_file(&real.join(name), &borrowed.join(name), None)?;
        }
    }
    let info = borrowed.join("objects").join("info");
    fs::create_dir_all(&info)?;
    fs::write(info.join("alternates"), real.join("objects").as_os_str().as_encoded_bytes())?;
    Ok(())
}
