//! The journal of an operation that is writing the project's files.
//!
//! It is a cell, committed before any file is touched. A history that whydid 0.1.0 left in the middle
//! of an operation has it in a file instead, which the first writer takes into the cell.

use std::io::{self, Read};
use std::path::Path;

use anyhow::{Context, Result};

use super::repack;
use super::snapshot::Snapshot;
use super::tables::{HEAD, JOURNAL};
use super::writer::Writer;
use crate::model::{ContentHash, Journal};
use crate::platform;

/// Holds the history's revision, a check and the journal. It counts only at that revision.
const FILE: &str = "journal";

/// The operation that is writing files now, or died doing so and is yet to be settled.
pub fn read_journal(snapshot: &Snapshot) -> Result<Option<Journal>> {
    snapshot.cell(JOURNAL)?.map_or_else(|| journal_in_file(snapshot), |journal| Ok(Some(journal)))
}

/// It covers the head, since another history in this folder would reach the same revision.
fn check_of(snapshot: &Snapshot, body: &[u8]) -> Result<ContentHash> {
    let moment = postcard::to_stdvec(&(snapshot.revision()?.to_be_bytes(), snapshot.cell(HEAD)?))?;
    Ok(blake3::Hasher::new().update(&moment).update(body).finalize().into())
}

/// One that fails its check was cut short before any file was touched, or is another history's.
fn journal_in_file(snapshot: &Snapshot) -> Result<Option<Journal>> {
    let (folders, revision) = (&snapshot.packs.folders, snapshot.revision()?.to_be_bytes());
    let read = || {
        let mut file = folders.open(Path::new(FILE), platform::private_file().read(true))?;
        let (mut written_at, mut rest) = ([0; 8], Vec::new());
        file.read_exact(&mut written_at)?;
        if written_at == revision {
            file.read_to_end(&mut rest)?;
        }
        io::Result::Ok(rest)
    };
    let rest = match read() {
            Err(error) if is_absent(&error) => return Ok(None),
            rest => rest.with_context(|| {
                format!(
                    "cannot read {}\nhint: unless an undo or restore was just cut short, it can be deleted\ncause",
                    folders.current().join(FILE).display()
                )
            })?,
        };
    let Ok((check, body)) = postcard::from_bytes::<(ContentHash, &[u8])>(&rest) else {
        return Ok(None);
    };
    Ok((check == check_of(snapshot, body)?).then(|| postcard::from_bytes(body)).transpose()?)
}

/// Moves a journal from the file into the cell.
pub(super) fn adopt_journal(writer: &mut Writer) -> Result<()> {
    let Some(journal) = journal_in_file(writer.snapshot())? else { return Ok(()) };
    writer.set(JOURNAL, &journal)?;
    repack::settle_packs(writer)?;
    Ok(writer.store.folders.remove(Path::new(FILE))?)
}

fn is_absent(error: &io::Error) -> bool {
    matches!(error.kind(), io::ErrorKind::NotFound | io::ErrorKind::UnexpectedEof)
}
