//! Reads and writes an agent's settings file, without leaving the project.

use std::fs;
use std::io::{self, Write};
use std::path::{Path, PathBuf};

use anyhow::{Context, Result, ensure};

/// Returns the real path of `file` below `root`.
///
/// It fails if a symlink leads out of the project or into `.git`: a cloned project could link the
/// file to the user's own settings.
pub fn resolve_inside(root: &Path, file: &str) -> Result<PathBuf> {
    let root = dunce::canonicalize(root)?;
    let mut path = root.clone();
    for name in file.split('/') {
        path.push(name);
        if !path.is_symlink() {
            continue;
        }
        path = dunce::canonicalize(&path).context("it is behind a broken link")?;
        let is_inside =
            path.strip_prefix(&root).is_ok_and(|below| below.iter().all(|name| name != ".git"));
        ensure!(is_inside, "it links to {}, outside the project's files", path.display());
    }
    Ok(path)
}

/// Reads a regular file. A missing one is empty.
pub fn read_or_empty(path: &Path) -> Result<String> {
    let metadata = match fs::metadata(path) {
        Ok(metadata) => metadata,
        Err(error) if error.kind() == io::ErrorKind::NotFound => return Ok(String::new()),
        Err(error) => return Err(error.into()),
    };
    ensure!(metadata.is_file(), "it is not a file");
    Ok(fs::read_to_string(path)?)
}

/// Creates a file, or replaces it in one step and keeps its permissions.
pub fn replace(path: &Path, text: &str) -> io::Result<()> {
    let dir = path.parent().ok_or(io::ErrorKind::InvalidInput)?;
    fs::create_dir_all(dir)?;
    let Ok(old) = fs::metadata(path) else {
        return fs::File::create_new(path)?.write_all(text.as_bytes());
    };
    let mut file = tempfile::NamedTempFile::new_in(dir)?;
    file.write_all(text.as_bytes())?;
    file.as_file().set_permissions(old.permissions())?;
    file.as_file().sync_all()?;
    file.persist(path)?;
    Ok(())
}

/// Removes a file, and its directory if that is then empty.
pub fn remove(path: &Path) -> io::Result<()> {
    fs::remove_file(path)?;
    if let Some(dir) = path.parent() {
        // This fails, as it should, if the directory holds anything else.
        let _ = fs::remove_dir(dir);
    }
    Ok(())
}
