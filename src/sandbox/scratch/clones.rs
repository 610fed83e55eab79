//! Copies of real files and folders that are the same in every state, such as installed dependencies.
//!
//! A link to the real `node_modules` or `.venv` would not do: Node and Python follow it back to
//! today's code, and `uv run` or `pnpm install` would rewrite the user's. Nor would hard links, since
//! a write to one changes the real file. So files are cloned, and those in which installers note the
//! project's path are redirected.

use std::collections::HashMap;
use std::fs::{self, File, Metadata, Permissions};
use std::io;
use std::path::{Path, PathBuf};
use std::time::{Duration, SystemTime};

use anyhow::{Context, Result};
use rayon::prelude::*;

use super::home::remove;
use super::links::{LinkUse, Links};
use super::redirect::Redirects;
use crate::platform;
use crate::sandbox::shell::Cancel;

/// What tools keep in `node_modules` about the project's own code, which is today's.
const CACHES: [&str; 5] = [".cache", ".tmp", ".vite", ".vite-temp", ".vitest"];

/// What conda keeps in its base environment that is no part of it.
pub const CONDA_STORES: [&str; 2] = ["envs", "pkgs"];

/// Launchers, editable installs and installers' notes lie directly in these.
const MAY_NAME_THE_PROJECT: [&str; 5] = ["bin", "Scripts", ".bin", "site-packages", "node_modules"];

/// Where a Python package was installed from, and which files an uninstall removes. Poetry lists those
/// by their absolute paths.
const INSTALL_RECORDS: [&str; 3] = ["direct_url.json", "RECORD", "installed-files.txt"];

/// A file of this size is not searched for paths.
const LARGE: u64 = 1 << 20;

#[derive(Default)]
pub struct Clones {
    /// Each real file or folder, with the path of its clone.
    roots: Vec<(PathBuf, PathBuf)>,
    /// Everything in the clones, as it was made.
    made: HashMap<PathBuf, Made>,
}

/// Enough to see that a run has changed something. A clone keeps its old time, which any write moves.
#[derive(PartialEq)]
enum Made {
    Folder(Permissions),
    File { size: u64, modified: Option<SystemTime>, permissions: Permissions },
}

impl Made {
    fn at(path: &Path) -> io::Result<Self> {
        let metadata = fs::symlink_metadata(path)?;
        if metadata.is_dir() {
            return Ok(Self::Folder(metadata.permissions()));
        }
        Ok(Self::File {
            size: metadata.len(),
            modified: metadata.modified().ok(),
            permissions: metadata.permissions(),
        })
    }
}

impl Clones {
    /// Clones a file or folder. If there is none at `from`, only the folder around `to` is made.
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
        // A clone inside another is reached through the outer one, whose folders are checked first.
        self.roots.sort_by(|(_, one), (_, other)| one.cmp(other));
        for (_, to) in self.roots.iter().filter(|(_, to)| is_reachable(to)) {
            self.remove_changed(to).with_context(|| format!("cannot reset {}", to.display()))?;
        }
        self.made.retain(|path, _| path.symlink_metadata().is_ok());
        for (from, to) in self.roots.clone() {
            self.fill(&from, &to, links, cancel)?;
        }
        Ok(())
    }

    fn fill(&mut self, from: &Path, to: &Path, links: &Links, cancel: &Cancel) -> Result<()> {
        if is_reachable(to) {
            fs::create_dir_all(to.parent().unwrap_or(to))?;
            let made = self.clone_missing(from, to, links, cancel)?;
            self.made.extend(made);
        }
        Ok(())
    }

    fn is_intact(&self, path: &Path) -> bool {
        Made::at(path).is_ok_and(|now| self.made.get(path) == Some(&now))
    }

    fn remove_changed(&self, path: &Path) -> io::Result<()> {
        if !self.is_intact(path) {
            return remove(path);
        }
        if !matches!(self.made.get(path), Some(Made::Folder(_))) {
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
    ) -> Result<Vec<(PathBuf, Made)>> {
        cancel.check()?;
        let cannot_copy = || format!("cannot copy {} for the tests", from.display());
        let Some(metadata) = if_readable(fs::symlink_metadata(from)).with_context(cannot_copy)?
        else {
            return Ok(Vec::new());
        };
        if !metadata.is_dir() {
            if self.made.contains_key(to) {
                return Ok(Vec::new());
            }
            let cloned = clone_file(from, &metadata, to, links).and_then(|()| Made::at(to));
            let made = if_readable(cloned).with_context(cannot_copy)?;
            return Ok(made.map(|made| (to.to_owned(), made)).into_iter().collect());
        }

        fs::create_dir_all(to).with_context(cannot_copy)?;
        let inner = if_readable(entries(from)).with_context(cannot_copy)?.unwrap_or_default();
        let below: Vec<_> = inner
            .into_par_iter()
            .filter(|entry| !is_left_out(&entry.path()))
            .map(|entry| {
                self.clone_missing(&entry.path(), &to.join(entry.file_name()), links, cancel)
            })
            .collect::<Result<_>>()?;
        let folder = (to.to_owned(), Made::at(to)?);
        Ok(below.into_iter().flatten().chain([folder]).collect())
    }
}

/// Tells whether only folders lie above `path`. A past state may have a file or a link in place of
/// one, and nothing is written or removed through a link.
fn is_reachable(path: &Path) -> bool {
    let mut existing = path.ancestors().skip(1).filter_map(|above| above.symlink_metadata().ok());
    existing.all(|metadata| metadata.is_dir())
}

fn entries(folder: &Path) -> io::Result<Vec<fs::DirEntry>> {
    fs::read_dir(folder)?.collect()
}

/// Turns the error for a file that has vanished or is closed into `None`: the tests could not use it.
fn if_readable<T>(result: io::Result<T>) -> io::Result<Option<T>> {
    use io::ErrorKind::{NotFound, PermissionDenied};
    match result {
        Err(error) if matches!(error.kind(), NotFound | PermissionDenied) => Ok(None),
        result => result.map(Some),
    }
}

fn is_left_out(path: &Path) -> bool {
    let is_named = |names: &[&str]| names.iter().any(|name| path.ends_with(name));
    let folder = path.parent().unwrap_or(path);
    is_named(&CACHES) && folder.ends_with("node_modules")
        || is_named(&CONDA_STORES) && folder.join("conda-meta").is_dir()
}

/// Tells whether a clone of `path` would stay within so many files and bytes.
pub fn is_within(path: &Path, most_files: usize, most_bytes: u64) -> bool {
    let mut pending = vec![path.to_owned()];
    let mut files = 0;
    let mut bytes = 0;
    while let Some(path) = pending.pop() {
        let Ok(metadata) = fs::symlink_metadata(&path) else { continue };
        files += 1;
        bytes += metadata.len();
        if files > most_files || bytes > most_bytes {
            return false;
        }
        if metadata.is_dir() {
            let inner = entries(&path).unwrap_or_default().into_iter().map(|entry| entry.path());
            pending.extend(inner.filter(|path| !is_left_out(path)));
        }
    }
    true
}

fn clone_file(from: &Path, metadata: &Metadata, to: &Path, links: &Links) -> io::Result<()> {
    let folder = from.parent().unwrap_or(from);
    if metadata.is_symlink() {
        let target = links.target(folder, &fs::read_link(from)?, LinkUse::Dependency)?;
        return platform::create_link(&target, to, from.is_dir());
    }
    if !metadata.is_file() {
        // A socket or a pipe holds nothing, and is of use only as itself.
        return platform::create_link(from, to, from.is_dir());
    }
    let may_name_the_project = INSTALL_RECORDS.iter().any(|name| from.ends_with(name))
        || MAY_NAME_THE_PROJECT.iter().any(|name| folder.ends_with(name));
    copy_file(from, to, may_name_the_project.then_some(links.redirects()))
}

/// Copies a file and keeps its time, so that `.pyc` files stay valid and a build product stays older
/// than any source. The OS shares the bytes where the filesystem can.
pub fn copy_file(from: &Path, to: &Path, redirects: Option<&Redirects>) -> io::Result<()> {
    let metadata = fs::metadata(from)?;
    let mut modified = metadata.modified()?;
    let redirected = match redirects {
        Some(redirects) if metadata.len() < LARGE => redirects.file(&fs::read(from)?),
        _ => None,
    };
    match redirected {
        Some(text) => {
            fs::write(to, text)?;
            fs::set_permissions(to, metadata.permissions())?;
            // The `.pyc` of an editable install's finder must not match, even at the same size.
            modified -= Duration::from_secs(2);
        }
        None => drop(fs::copy(from, to)?),
    }
    // Windows needs write access for this, and its copies keep their times anyway.
    let _ = File::open(to).and_then(|copy| copy.set_modified(modified));
    Ok(())
}

/// Lets tests ask git for the root, a version or a list of files. The repository borrows the real
/// one's objects, and has none of its remotes or hooks.
pub fn borrow_repository(
    project: &Path,
    copy: &Path,
    links: &Links,
    cancel: &Cancel,
) -> Result<()> {
    let real = project.join(".git");
    let own = copy.join(".git");
    if !real.join("HEAD").is_file() || !real.join("refs").is_dir() {
        return Ok(());
    }
    let refs = dunce::canonicalize(real.join("refs"))?;
    Clones::default().add(&refs, &own.join("refs"), links, cancel)?;
    for name in ["HEAD", "packed-refs", "shallow", "index"] {
        if real.join(name).is_file() {
            copy_file(&real.join(name), &own.join(name), None)?;
        }
    }
    let info = own.join("objects").join("info");
    fs::create_dir_all(&info)?;
    Ok(fs::write(info.join("alternates"), real.join("objects").as_os_str().as_encoded_bytes())?)
}
