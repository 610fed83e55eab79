//! Gives the scratch copy installed dependencies of its own.
//!
//! A link to the real `node_modules` or `.venv` would not do: Node and Python follow it back to
//! today's code, and `uv run` or `pnpm install` would rewrite the user's. So files are cloned, and
//! those in which installers note the project's path are redirected.

use std::fs::{self, DirEntry, File};
use std::io;
use std::path::Path;

use anyhow::{Context, Result};
use rayon::prelude::*;

use super::redirect::Redirects;
use crate::engine::testing::Cancel;
use crate::platform;

/// What tools keep in `node_modules` about the project's own code, which is today's.
const CACHES: [&str; 5] = [".cache", ".tmp", ".vite", ".vite-temp", ".vitest"];
/// Launchers, editable installs and installers' notes lie directly in these.
const MAY_NAME_THE_PROJECT: [&str; 5] = ["bin", "Scripts", ".bin", "site-packages", "node_modules"];
/// Libraries are most of a large environment's bytes, and installers replace them, never edit them.
const LIBRARIES: [&str; 6] = ["so", "dylib", "dll", "pyd", "node", "a"];
const LARGE: u64 = 1 << 20;

pub fn clone_folder(from: &Path, to: &Path, redirects: &Redirects, cancel: &Cancel) -> Result<()> {
    cancel.check()?;
    let cannot_copy = |path: &Path| format!("cannot copy {} for the tests", path.display());
    fs::create_dir_all(to).with_context(|| cannot_copy(from))?;
    let entries = fs::read_dir(from).and_then(Iterator::collect::<io::Result<Vec<_>>>);
    entries.with_context(|| cannot_copy(from))?.into_par_iter().try_for_each(|entry| {
        let name = entry.file_name();
        let copy = to.join(&name);
        if !entry.file_type()?.is_dir() {
            return clone_file(from, &entry, &copy, redirects)
                .with_context(|| cannot_copy(&entry.path()));
        }
        match from.ends_with("node_modules") && CACHES.iter().any(|cache| name == *cache) {
            true => Ok(()),
            false => clone_folder(&entry.path(), &copy, redirects, cancel),
        }
    })
}

fn clone_file(folder: &Path, entry: &DirEntry, to: &Path, redirects: &Redirects) -> io::Result<()> {
    let (from, metadata, name) = (entry.path(), entry.metadata()?, entry.file_name());
    if metadata.is_symlink() {
        let target = redirects.link(folder, &fs::read_link(&from)?);
        return platform::create_link(&target, to, from.is_dir());
    }
    let is_library =
        || name.to_string_lossy().split('.').skip(1).any(|part| LIBRARIES.contains(&part));
    if !metadata.is_file()
        || metadata.len() >= LARGE && is_library() && fs::hard_link(&from, to).is_ok()
    {
        return Ok(());
    }
    let may_name_the_project =
        name == "direct_url.json" || MAY_NAME_THE_PROJECT.iter().any(|name| folder.ends_with(name));
    copy_file(&from, to, may_name_the_project.then_some(redirects))
}

/// Keeps the file's time, so that `.pyc` files stay valid and a build product stays older than any
/// source. The OS shares the bytes where the filesystem can.
pub fn copy_file(from: &Path, to: &Path, redirects: Option<&Redirects>) -> io::Result<()> {
    let metadata = fs::metadata(from)?;
    let mut modified = metadata.modified()?;
    let redirected = match redirects.filter(|_| metadata.len() < LARGE) {
        Some(redirects) => Some(fs::read(from)?)
            .filter(|bytes| !bytes.contains(&0))
            .and_then(|text| redirects.text(&text)),
        None => None,
    };
    match redirected {
        Some(text) => {
            fs::write(to, text)?;
            fs::set_permissions(to, metadata.permissions())?;
            // The `.pyc` of an editable install's finder must not match, even at the same size.
            modified -= std::time::Duration::from_secs(2);
        }
        None => drop(fs::copy(from, to)?),
    }
    // Windows needs write access for this, and its copies keep their times anyway.
    let _ = File::open(to).and_then(|copy| copy.set_modified(modified));
    Ok(())
}

/// Lets tests ask git for the root, a version or a list of files. The repository borrows the real
/// one's objects, and has none of its remotes or hooks.
pub fn borrow_repository(project: &Path, copy: &Path, cancel: &Cancel) -> Result<()> {
    let (real, own) = (project.join(".git"), copy.join(".git"));
    if !real.join("HEAD").is_file() || !real.join("refs").is_dir() {
        return Ok(());
    }
    clone_folder(&real.join("refs"), &own.join("refs"), &Redirects::default(), cancel)?;
    for name in ["HEAD", "packed-refs", "shallow", "index"] {
        if real.join(name).is_file() {
            copy_file(&real.join(name), &own.join(name), None)?;
        }
    }
    let info = own.join("objects").join("info");
    fs::create_dir_all(&info)?;
    Ok(fs::write(info.join("alternates"), real.join("objects").as_os_str().as_encoded_bytes())?)
}
