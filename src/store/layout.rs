//! The names in a store's directory, and what can be told from its files without opening it.
//! `docs/architecture.md` describes them.

use std::fs;
use std::io::ErrorKind::{NotADirectory, NotFound, PermissionDenied};
use std::path::{Path, PathBuf};

use anyhow::Result;

use crate::platform;

/// The file that holds the tables.
pub const DATABASE: &str = "history.redb";
/// The database of a new store, until that store is whole.
pub(super) const FIRST_DRAFT: &str = "history.draft";
/// A database that is being built to replace the present one.
pub(super) const DRAFT: &str = ".tmp-salvage";
/// Starts the name of a damaged database that a repair has replaced.
pub(super) const DAMAGED_PREFIX: &str = "damaged-";
/// Starts the name of a database that a migration has replaced.
pub(super) const OLD_FORMAT_PREFIX: &str = "format-";
/// The file that holds the format's version.
pub(super) const FORMAT_FILE: &str = "format";
/// The file that holds a random number, which tells a copy of a history from another history.
pub(super) const ID_FILE: &str = "id";
/// The directory that holds the packs.
pub(super) const PACKS_DIR: &str = "packs";

/// Returns a pack's path within the store's directory.
pub(super) fn pack_path(pack: u32) -> PathBuf {
    Path::new(PACKS_DIR).join(format!("{pack:06}.pack"))
}

/// Returns the number of the pack with this file name, or `None` for any other file.
pub(super) fn pack_number(file_name: &str) -> Option<u32> {
    file_name.strip_suffix(".pack")?.parse().ok()
}

/// Returns whether `dir` holds a database. If that cannot be told the answer is yes, so that opening
/// it reports the cause.
pub(super) fn has_database(dir: &Path) -> bool {
    match fs::metadata(dir.join(DATABASE)) {
        Ok(_) => true,
        Err(error) if error.kind() == PermissionDenied => dir.exists(),
        Err(error) => !matches!(error.kind(), NotFound | NotADirectory),
    }
}

/// Returns the id of the history in `dir`, if it can be read.
pub(super) fn read_id(dir: &Path) -> Option<u64> {
    read_number(&dir.join(ID_FILE)).ok()
}

/// Reads a file that holds one decimal number.
pub(super) fn read_number(file: &Path) -> Result<u64> {
    Ok(str::from_utf8(&platform::read_private_file(file)?)?.trim().parse()?)
}
