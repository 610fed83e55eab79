//! Reads, writes and locks whydid's small files, which only their owner can read.

use std::fs::{self, File};
use std::io;
use std::path::Path;

use anyhow::{Context, Result};
use serde::Serialize;
use serde::de::DeserializeOwned;

use crate::platform;

/// Reads a JSON file. A missing or empty one holds the default.
pub fn read_json<T: DeserializeOwned + Default>(path: &Path) -> Result<T> {
    let bytes = read_or_empty(path)?;
    let json = bytes.strip_prefix("\u{feff}".as_bytes()).unwrap_or(&bytes).trim_ascii();
    if json.is_empty() {
        return Ok(T::default());
    }
    serde_json::from_slice(json).with_context(|| not_valid(path))
}

/// Replaces a JSON file in one step, and makes its directory if need be.
pub fn write_json(path: &Path, value: &impl Serialize) -> Result<()> {
    let json = serde_json::to_string_pretty(value).with_context(|| cannot_write(path))? + "\n";
    write_private(path, json.as_bytes())
}

/// Waits for an OS lock beside `path`, which lasts until the returned file is dropped.
pub fn lock_beside(path: &Path) -> Result<File> {
    let file = open_lock_file(path)?;
    file.lock().with_context(|| cannot_lock(path))?;
    Ok(file)
}

/// Takes the same lock without waiting. Returns `None` if another process has it.
pub fn try_lock_beside(path: &Path) -> Result<Option<File>> {
    let file = open_lock_file(path)?;
    if file.try_lock().is_ok() { Ok(Some(file)) } else { Ok(None) }
}

/// Reads a file. A missing one is empty.
pub(super) fn read_or_empty(path: &Path) -> Result<Vec<u8>> {
    match fs::read(path) {
        Err(error) if error.kind() == io::ErrorKind::NotFound => Ok(Vec::new()),
        read => read.with_context(|| format!("cannot read {}", path.display())),
    }
}

/// Replaces a file in one step, and makes its directory if need be.
pub(super) fn write_private(path: &Path, bytes: &[u8]) -> Result<()> {
    create_parent(path).with_context(|| cannot_write(path))?;
    platform::replace_private_file(path, bytes).with_context(|| cannot_write(path))
}

/// Returns the message for a file that does not parse.
pub(super) fn not_valid(path: &Path) -> String {
    format!("{} is not valid; correct or delete it", path.display())
}

fn open_lock_file(path: &Path) -> Result<File> {
    create_parent(path).with_context(|| cannot_lock(path))?;
    let lock = path.with_extension("lock");
    platform::private_file().write(true).create(true).open(lock).with_context(|| cannot_lock(path))
}

fn create_parent(path: &Path) -> io::Result<()> {
    match path.parent() {
        Some(dir) => platform::create_private_dir(dir),
        None => Ok(()),
    }
}

fn cannot_write(path: &Path) -> String {
    format!("cannot write {}", path.display())
}

fn cannot_lock(path: &Path) -> String {
    format!("cannot lock {}", path.display())
}
