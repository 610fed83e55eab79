//! Lists, copies and removes files for the scratch copy.

use std::fs::{self, DirEntry, File};
use std::io;
use std::path::Path;
use std::time::Duration;

use rayon::prelude::*;

use super::redirect::Redirects;
use crate::platform;

/// What tools keep in `node_modules` about the project's own code, which is today's.
const NODE_CACHES: [&str; 5] = [".cache", ".tmp", ".vite", ".vite-temp", ".vitest"];

/// What conda keeps in its base environment that is no part of that environment.
pub const CONDA_STORES: [&str; 2] = ["envs", "pkgs"];

/// A file of this size or more is not searched for paths.
const LARGE_FILE_BYTES: u64 = 1 << 20;

/// Lists a directory.
pub fn entries(dir: &Path) -> io::Result<Vec<DirEntry>> {
    fs::read_dir(dir)?.collect()
}

/// Lists what a clone of a directory must hold.
pub fn clonable_entries(dir: &Path) -> io::Result<Vec<DirEntry>> {
    let mut entries = entries(dir)?;
    entries.retain(|entry| {
        let is_among = |names: &[&str]| names.iter().any(|name| entry.file_name() == *name);
        let is_node_cache = dir.ends_with("node_modules") && is_among(&NODE_CACHES);
        let is_conda_store = is_among(&CONDA_STORES) && dir.join("conda-meta").is_dir();
        !is_node_cache && !is_conda_store
    });
    Ok(entries)
}

/// Copies a file, and rewrites the paths in it if `redirects` are given. The OS shares the bytes
/// where the filesystem can.
///
/// The copy keeps the file's time, so that `.pyc` files stay valid and a build product stays older
/// than any source.
pub fn copy_file(from: &Path, to: &Path, redirects: Option<&Redirects>) -> io::Result<()> {
    let metadata = fs::metadata(from)?;
    let mut modified = metadata.modified()?;
    if let Some(redirects) = redirects
        && metadata.len() < LARGE_FILE_BYTES
        && let Some(rewritten) = redirects.rewrite_file(&fs::read(from)?)
    {
        fs::write(to, rewritten)?;
        fs::set_permissions(to, metadata.permissions())?;
        // The `.pyc` of an editable install's finder must not match, even at the same size.
        modified -= Duration::from_secs(2);
    } else {
        fs::copy(from, to)?;
    }
    // This fails on Windows, which needs write access for it. There, copies keep their times anyway.
    let _ = File::open(to).and_then(|copy| copy.set_modified(modified));
    Ok(())
}

/// Removes whatever is at `path`, read-only directories too, and never follows a link.
pub fn remove(path: &Path) -> io::Result<()> {
    match fs::symlink_metadata(path) {
        Ok(metadata) => remove_existing(path, metadata.file_type()),
        Err(error) if error.kind() == io::ErrorKind::NotFound => Ok(()),
        Err(error) => Err(error),
    }
}

fn remove_existing(path: &Path, file_type: fs::FileType) -> io::Result<()> {
    if !file_type.is_dir() {
        // Windows removes a link to a directory as it does a directory.
        return fs::remove_file(path).or_else(|error| fs::remove_dir(path).or(Err(error)));
    }
    // This makes the directory writable.
    platform::make_dir_private(path)?;
    entries(path)?
        .into_par_iter()
        .try_for_each(|entry| remove_existing(&entry.path(), entry.file_type()?))?;
    fs::remove_dir(path)
}
