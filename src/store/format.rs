//! Whether a folder holds a store that this whydid may open. `docs/architecture.md` describes the
//! format.
//!
//! The version stands in a file of its own, so that a store from a newer whydid is refused before anything
//! else in it is opened.

use std::fs;
use std::io::Write;
use std::path::Path;

use anyhow::{Context, Result, bail, ensure};

use super::Store;
use super::folders::Folders;
use super::migration::MIGRATIONS;
use crate::platform;

pub(super) const VERSION: u64 = MIGRATIONS.len() as u64 + 1;

pub(super) const FILE: &str = "format";

/// Tells a copy of a history from another history.
const ID_FILE: &str = "id";

pub(super) fn write(dir: &Path) -> Result<()> {
    for (name, number) in [(ID_FILE, getrandom::u64()?), (FILE, VERSION)] {
        let mut options = platform::private_file();
        let mut file = options.write(true).create(true).truncate(true).open(dir.join(name))?;
        file.write_all(format!("{number}\n").as_bytes())?;
        file.sync_all()?;
    }
    Ok(())
}

fn read_number(file: &Path) -> Result<u64> {
    Ok(str::from_utf8(&platform::read_private_file(file)?)?.trim().parse()?)
}

pub(super) fn id(dir: &Path) -> Option<u64> {
    read_number(&dir.join(ID_FILE)).ok()
}

pub(super) fn version(dir: &Path) -> Result<u64> {
    let file = dir.join(FILE);
    read_number(&file).with_context(|| {
        format!("cannot read {}; `whydid reset` sets a damaged history aside", file.display())
    })
}

/// Replaces the format file in one durable step.
pub(super) fn set_version(dir: &Path, version: u64) -> Result<()> {
    let mut draft = tempfile::NamedTempFile::new_in(dir)?;
    draft.write_all(format!("{version}\n").as_bytes())?;
    draft.as_file().sync_all()?;
    draft.persist(dir.join(FILE))?;
    Ok(platform::Dir::open(dir)?.sync()?)
}

/// Fails unless the history has just this whydid's format.
pub(super) fn check(dir: &Path) -> Result<()> {
    require(dir, version(dir)?)
}

/// Fails if the format of a history that is open has changed. Its format file may be missing for a
/// moment, while `.whydid/` is deleted.
pub(super) fn check_unchanged(folders: &Folders) -> Result<()> {
    let dir = folders.current();
    version(dir).map_or(Ok(()), |version| require(dir, version))
}

fn require(dir: &Path, version: u64) -> Result<()> {
    ensure!(
        version == VERSION,
        "the history in {} has format {version}, and this whydid reads format {VERSION}\n\
         hint: upgrade whydid; the history is untouched",
        dir.display()
    );
    Ok(())
}

/// Refuses a folder that holds a history which this whydid did not write.
pub fn refuse_foreign(dir: &Path) -> Result<()> {
    if dir.join(FILE).exists() {
        // An older format is migrated when the store is opened.
        let version = version(dir)?;
        return if (1..VERSION).contains(&version) { Ok(()) } else { require(dir, version) };
    }
    let is_its = |path: &Path| {
        let is_sqlite = |ending| ending == "db" || ending == "sqlite" || ending == "sqlite3";
        path.ends_with("objects") || path.extension().is_some_and(is_sqlite)
    };
    let mut entries = fs::read_dir(dir).into_iter().flatten().flatten();
    if entries.any(|entry| is_its(&entry.path())) && !Store::exists(dir) {
        bail!(
            "{} holds a history of the Node.js whydid, which this one cannot read\n\
             hint: `whydid reset` moves it out of the project, intact, and starts afresh",
            dir.display()
        );
    }
    Ok(())
}

/// A cloned project can bring a `.whydid` whose links would lead our writes out of it.
pub(super) fn refuse_symlinks(dir: &Path) -> Result<()> {
    let refuse = |path: &Path, kind: fs::FileType| {
        ensure!(
            !kind.is_symlink(),
            "{} is a symlink, and whydid keeps its history only in real files\nhint: remove the link",
            path.display()
        );
        Ok(())
    };
    refuse(dir, fs::symlink_metadata(dir)?.file_type())?;
    for entry in fs::read_dir(dir).with_context(|| format!("cannot open {}", dir.display()))? {
        let entry = entry?;
        refuse(&entry.path(), entry.file_type()?)?;
    }
    Ok(())
}
