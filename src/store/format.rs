//! Checking that a directory holds a store that this whydid may open. `docs/architecture.md`
//! describes the format.
//!
//! The version stands in a file of its own, so that a store from a newer whydid is refused before
//! anything else in it is opened.

use std::fs;
use std::io::Write;
use std::path::Path;

use anyhow::{Context, Result};

use super::dirs::StoreDirs;
use super::layout::{self, FORMAT_FILE, ID_FILE};
use super::migrations::MIGRATIONS;
use crate::model::{Error, ErrorKind, Hint};
use crate::platform::{self, Dir};

/// The version of the format that this whydid reads and writes.
pub(super) const VERSION: u64 = MIGRATIONS.len() as u64 + 1;

/// Gives a new store a random id and this format's version, durably.
pub(super) fn write_id_and_version(dir: &Path) -> Result<()> {
    for (name, number) in [(ID_FILE, getrandom::u64()?), (FORMAT_FILE, VERSION)] {
        let mut options = platform::private_file();
        let mut file = options.write(true).create(true).truncate(true).open(dir.join(name))?;
        file.write_all(format!("{number}\n").as_bytes())?;
        file.sync_all()?;
    }
    Ok(())
}

/// Returns the format version of the store in `dir`.
pub(super) fn version(dir: &Path) -> Result<u64> {
    let file = dir.join(FORMAT_FILE);
    let version = layout::read_number(&file).map_err(|cause| {
        Error::new(ErrorKind::Failed, format!("cannot read {}", file.display()))
            .hint(Hint::run("whydid reset", "sets a damaged history aside"))
            .caused_by(cause)
    })?;
    Ok(version)
}

/// Replaces the format file, atomically and durably.
pub(super) fn set_version(dir: &Path, version: u64) -> Result<()> {
    let mut draft = tempfile::NamedTempFile::new_in(dir)?;
    draft.write_all(format!("{version}\n").as_bytes())?;
    draft.as_file().sync_all()?;
    draft.persist(dir.join(FORMAT_FILE))?;
    Ok(Dir::open(dir)?.sync()?)
}

/// Fails unless the store has just this whydid's format.
pub(super) fn check(dir: &Path) -> Result<()> {
    require_own_version(dir, version(dir)?)
}

/// Fails if the format of a store that is open has changed.
pub(super) fn check_unchanged(dirs: &StoreDirs) -> Result<()> {
    let dir = dirs.current();
    // The format file may be missing for a moment, while `.whydid/` is deleted.
    let Ok(version) = version(dir) else { return Ok(()) };
    require_own_version(dir, version)
}

fn require_own_version(dir: &Path, version: u64) -> Result<()> {
    if version == VERSION {
        return Ok(());
    }
    let message = format!(
        "the history in {} has format {version}, and this whydid reads format {VERSION}",
        dir.display()
    );
    let hint = Hint::advice("upgrade whydid; the history is untouched");
    Err(Error::new(ErrorKind::Refused, message).hint(hint).into())
}

/// Fails if `dir` holds a history that this whydid cannot read: a newer one's, or the Node.js one's.
pub fn refuse_foreign(dir: &Path) -> Result<()> {
    if dir.join(FORMAT_FILE).exists() {
        let version = version(dir)?;
        // An older format is migrated when the store is opened.
        if (1..VERSION).contains(&version) {
            return Ok(());
        }
        return require_own_version(dir, version);
    }
    if has_nodejs_files(dir) && !layout::has_database(dir) {
        let message = format!(
            "{} holds a history of the Node.js whydid, which this one cannot read",
            dir.display()
        );
        let effect = "moves it out of the project, intact, and starts afresh";
        let hint = Hint::run("whydid reset", effect);
        return Err(Error::new(ErrorKind::Refused, message).hint(hint).into());
    }
    Ok(())
}

/// Returns whether `dir` has what the Node.js whydid keeps there: `objects`, or a SQLite database.
fn has_nodejs_files(dir: &Path) -> bool {
    let Ok(entries) = fs::read_dir(dir) else { return false };
    entries.flatten().any(|entry| {
        let path = entry.path();
        let extension = path.extension().and_then(|extension| extension.to_str());
        path.ends_with("objects") || matches!(extension, Some("db" | "sqlite" | "sqlite3"))
    })
}

/// Fails if `dir`, or anything directly in it, is a symlink. A cloned project can bring a `.whydid`
/// whose links would lead whydid's writes out of it.
pub(super) fn refuse_symlinks(dir: &Path) -> Result<()> {
    refuse_symlink(dir, fs::symlink_metadata(dir)?.file_type())?;
    for entry in fs::read_dir(dir).with_context(|| format!("cannot open {}", dir.display()))? {
        let entry = entry?;
        refuse_symlink(&entry.path(), entry.file_type()?)?;
    }
    Ok(())
}

fn refuse_symlink(path: &Path, file_type: fs::FileType) -> Result<()> {
    if !file_type.is_symlink() {
        return Ok(());
    }
    let message =
        format!("{} is a symlink, and whydid keeps its history only in real files", path.display());
    Err(Error::new(ErrorKind::Refused, message).hint(Hint::advice("remove the link")).into())
}
