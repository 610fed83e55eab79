use std::io::{self, Read};
use std::time::Duration;

use super::database;
use crate::model::{ContentHash, Entry, FileKind, LARGEST_FILE, ProjectPath, Time};
use crate::platform::{Dir, NodeKind};

/// A file's entry and bytes as they are now. `None` if nothing is there.
pub fn read_entry(dir: &Dir, name: &[u8]) -> io::Result<Option<(Entry, Vec<u8>)>> {
    let stat = match dir.stat(name) {
        Err(error) if is_gone(&error) => return Ok(None),
        stat => stat?,
    };
    let NodeKind::File(kind) = stat.kind else { return Err(io::Error::other("it is not a file")) };
    let mut bytes = Vec::new();
    match kind {
        FileKind::Symlink => bytes = dir.read_link(name)?,
        FileKind::File { .. } => drop(dir.open_file(name)?.read_to_end(&mut bytes)?),
    }
    Ok(Some((Entry { hash: ContentHash::of(&bytes), kind }, bytes)))
}

/// Reads a path below the project's `root` as it would be recorded: a database with its log folded in.
pub fn read_path(root: &Dir, path: &ProjectPath) -> io::Result<Option<(Entry, Vec<u8>)>> {
    let dir = match root.descend(&path.parent().unwrap_or_default()) {
        Err(error) if error.kind() == io::ErrorKind::NotFound => return Ok(None),
        dir => dir?,
    };
    match read_entry(&dir, path.name())? {
        Some((entry, bytes)) if database::is_database(&bytes) => {
            let file = dir.open_file(path.name())?;
            let copy = database::snapshot(&dir, path.name(), &file, LARGEST_FILE)?;
            Ok(Some((Entry { hash: ContentHash::of(&copy.bytes), ..entry }, copy.bytes)))
        }
        found => Ok(found),
    }
}

pub(super) fn is_gone(error: &io::Error) -> bool {
    matches!(error.kind(), io::ErrorKind::NotFound | io::ErrorKind::NotADirectory)
}

/// Reads a file of rules. Saving one in place empties it for a moment, and a scan that took that for
/// "no rules" would record what they hide. So one that has just `changed` gets time to fill.
pub fn read_once_saved(
    changed: impl Fn() -> io::Result<Time>,
    read: impl Fn() -> io::Result<Vec<u8>>,
) -> io::Result<Vec<u8>> {
    const PAUSE: Duration = Duration::from_millis(5);
    const PAUSES: u32 = 100;
    for _ in 0..PAUSES {
        let bytes = read()?;
        if !bytes.is_empty() || Time::now().since(changed()?) > PAUSE * PAUSES {
            return Ok(bytes);
        }
        std::thread::sleep(PAUSE);
    }
    read()
}
