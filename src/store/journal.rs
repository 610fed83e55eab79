//! The journal of an operation that is writing the project's files.
//!
//! It is a cell, committed before any file is touched. A history that whydid 0.1.0 left in the middle
//! of an operation has it in a file instead, which the first writer takes into the cell.

use std::io::{self, Read};
use std::path::Path;

use anyhow::Result;

use super::blob_index::recover_pack_tail;
use super::dirs::StoreDirs;
use super::snapshot::Snapshot;
use super::tables::{HEAD, JOURNAL};
use super::writer::Writer;
use crate::model::{ContentHash, Error, ErrorKind, Hint, Journal};
use crate::platform;

/// The file of whydid 0.1.0. It holds the history's revision, a checksum and the journal, and counts
/// only while the history is at that revision.
const JOURNAL_FILE: &str = "journal";

/// Returns the journal of the operation that is writing files now, or that died doing so and is yet to
/// be settled.
pub fn read_journal(snapshot: &Snapshot) -> Result<Option<Journal>> {
    match snapshot.cell(JOURNAL)? {
        Some(journal) => Ok(Some(journal)),
        None => read_journal_file(snapshot),
    }
}

/// Moves the journal from the file, if one counts, into the cell.
pub(super) fn adopt_journal_file(writer: &mut Writer) -> Result<()> {
    let Some(journal) = read_journal_file(writer.snapshot())? else { return Ok(()) };
    writer.set(JOURNAL, &journal)?;
    recover_pack_tail(writer)?;
    Ok(writer.dirs().remove(Path::new(JOURNAL_FILE))?)
}

/// Returns the journal in the file, if that counts. One that fails its checksum does not: it was cut
/// short before any file was touched, or is another history's.
fn read_journal_file(snapshot: &Snapshot) -> Result<Option<Journal>> {
    use io::ErrorKind::{NotFound, UnexpectedEof};

    let dirs = &snapshot.packs.dirs;
    let bytes = match read_if_at_revision(dirs, snapshot.revision()?) {
        Ok(Some(bytes)) => bytes,
        Ok(None) => return Ok(None),
        Err(error) if matches!(error.kind(), NotFound | UnexpectedEof) => return Ok(None),
        Err(error) => return Err(unreadable_file_error(dirs, error).into()),
    };
    let Ok((stored_checksum, body)) = postcard::from_bytes::<(ContentHash, &[u8])>(&bytes) else {
        return Ok(None);
    };
    if stored_checksum != checksum(snapshot, body)? {
        return Ok(None);
    }
    Ok(Some(postcard::from_bytes(body)?))
}

/// Returns what follows the revision in the file, or `None` if that is another one than `revision`.
fn read_if_at_revision(dirs: &StoreDirs, revision: u64) -> io::Result<Option<Vec<u8>>> {
    let mut file = dirs.open(Path::new(JOURNAL_FILE), platform::private_file().read(true))?;
    let mut stored_revision = [0; 8];
    file.read_exact(&mut stored_revision)?;
    if stored_revision != revision.to_be_bytes() {
        return Ok(None);
    }
    let mut bytes = Vec::new();
    file.read_to_end(&mut bytes)?;
    Ok(Some(bytes))
}

/// Returns the checksum of an encoded journal. It covers the head too, since another history in this
/// directory would reach the same revision.
fn checksum(snapshot: &Snapshot, body: &[u8]) -> Result<ContentHash> {
    let moment = postcard::to_stdvec(&(snapshot.revision()?.to_be_bytes(), snapshot.cell(HEAD)?))?;
    Ok(blake3::Hasher::new().update(&moment).update(body).finalize().into())
}

fn unreadable_file_error(dirs: &StoreDirs, cause: io::Error) -> Error {
    let file = dirs.current().join(JOURNAL_FILE);
    Error::new(ErrorKind::Failed, format!("cannot read {}", file.display()))
        .hint(Hint::advice("unless an undo or restore was just cut short, it can be deleted"))
        .caused_by(cause)
}
