//! Reading single files of the project, outside a scan.

use std::io::{self, Read};
use std::time::Duration;

use super::database;
use crate::model::{ContentHash, Entry, FileKind, LARGEST_FILE, ProjectPath, Time};
use crate::platform::{Dir, NodeKind};

/// Returns a file's entry and bytes as they are on disk, or `None` if nothing is there. A symlink's
/// bytes are its target.
pub fn read_entry(dir: &Dir, name: &[u8]) -> io::Result<Option<(Entry, Vec<u8>)>> {
    let stat = match dir.stat(name) {
        Err(error) if is_gone(&error) => return Ok(None),
        stat => stat?,
    };
    let NodeKind::File(kind) = stat.kind else { return Err(io::Error::other("it is not a file")) };
    let bytes = match kind {
        FileKind::Symlink => dir.read_link(name)?,
        FileKind::File { .. } => {
            let mut bytes = Vec::new();
            dir.open_file(name)?.read_to_end(&mut bytes)?;
            bytes
        }
    };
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
            let copy = database::copy_committed(&dir, path.name(), &file, LARGEST_FILE)?;
            Ok(Some((Entry { hash: ContentHash::of(&copy.bytes), ..entry }, copy.bytes)))
        }
        found => Ok(found),
    }
}

/// Returns whether an error says that nothing is at the path.
pub(super) fn is_gone(error: &io::Error) -> bool {
    matches!(error.kind(), io::ErrorKind::NotFound | io::ErrorKind::NotADirectory)
}

/// Reads a file of rules with `read`, and waits for it to fill if it is empty and has only just
/// changed. `change_time` returns when it last did.
///
/// Saving a file in place empties it for a moment, and a scan that took that for "no rules" would
/// record what they hide.
pub fn read_once_saved(
    change_time: impl Fn() -> io::Result<Time>,
    read: impl Fn() -> io::Result<Vec<u8>>,
) -> io::Result<Vec<u8>> {
    const PAUSE: Duration = Duration::from_millis(5);
    const MAX_PAUSES: u32 = 100;

    for _ in 0..MAX_PAUSES {
        let bytes = read()?;
        if !bytes.is_empty() || Time::now().since(change_time()?) > PAUSE * MAX_PAUSES {
            return Ok(bytes);
        }
        std::thread::sleep(PAUSE);
    }
    read()
}
