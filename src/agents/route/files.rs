//! Reads a client's own files, which may hold keys.

use std::io::ErrorKind;
use std::path::Path;

use anyhow::{Context, Result, ensure};
use serde::de::DeserializeOwned;

/// Returns whether two paths are equal or lead to the same directory.
pub fn is_same_dir(one: &Path, other: &Path) -> bool {
    one == other || one.canonicalize().is_ok_and(|one| other.canonicalize().ok() == Some(one))
}

/// Reads a text file. A missing one is empty.
pub fn read_text(path: &Path) -> Result<String> {
    let cannot_read = || format!("cannot read {}", path.display());
    let metadata = match path.metadata() {
        Err(error) if error.kind() == ErrorKind::NotFound => return Ok(String::new()),
        metadata => metadata.with_context(cannot_read)?,
    };
    // Reading a pipe would hang.
    ensure!(metadata.is_file(), cannot_read());
    let text = std::fs::read_to_string(path).with_context(cannot_read)?;
    Ok(text.trim_start_matches('\u{feff}').to_owned())
}

/// Reads a JSON file. An error leaves out the parser's message, since that may quote a key.
pub fn read_json<T: DeserializeOwned + Default>(path: &Path) -> Result<T> {
    let text = read_text(path)?;
    if text.trim().is_empty() {
        return Ok(T::default());
    }
    serde_json::from_str(&text).ok().with_context(|| format!("{} is not valid", path.display()))
}

/// Reads a TOML file. An error leaves out the parser's message, since that may quote a key.
pub fn read_toml(path: &Path) -> Result<toml::Table> {
    read_text(path)?.parse().ok().with_context(|| format!("{} is not valid TOML", path.display()))
}
