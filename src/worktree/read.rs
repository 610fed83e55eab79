use std::io::{self, Read};

use crate::model::{ContentHash, Entry, FileKind};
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

pub(super) fn is_gone(error: &io::Error) -> bool {
    matches!(error.kind(), io::ErrorKind::NotFound | io::ErrorKind::NotADirectory)
}
