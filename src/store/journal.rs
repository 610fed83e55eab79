//! The journal of an operation that is writing the project's files.
//!
//! It goes into a file of its own, which takes one sync where a commit takes three in a row. It names
//! the history's revision and holds only until the next commit, which either ends the operation or
//! takes the journal into the database.

use std::fs::File;
use std::io::{self, Read, Write};
use std::path::Path;

use anyhow::{Context, Result};

use super::tables::{HEAD, JOURNAL};
use super::{Folders, History, Writer};
use crate::model::{ContentHash, Journal};
use crate::platform::{self, Dir};

pub(super) const FILE: &str = "journal";
/// Most journals fit in one block, and overwriting that changes nothing else on the disk.
const BLOCK: usize = 4096;

/// A journal and its contents that would outlast a kill, and not yet a power cut.
pub struct Unsynced(Vec<File>);

impl Unsynced {
    pub fn sync(&self) -> Result<()> {
        self.0.iter().try_for_each(File::sync_data).context("cannot write the history")
    }
}

impl History {
    /// The operation that is writing files now, or died doing so and is yet to be settled.
    pub fn journal(&self) -> Result<Option<Journal>> {
        self.cell(JOURNAL)?.map_or_else(|| self.uncommitted_journal(), |journal| Ok(Some(journal)))
    }

    /// It covers the head, since another history in this folder would reach the same revision.
    fn check_of(&self, body: &[u8]) -> Result<ContentHash> {
        let moment = postcard::to_stdvec(&(self.revision()?.to_be_bytes(), self.cell(HEAD)?))?;
        Ok(blake3::Hasher::new().update(&moment).update(body).finalize().into())
    }

    /// One that fails its check was cut short before any file was touched, or is another history's.
    fn uncommitted_journal(&self) -> Result<Option<Journal>> {
        let (folders, revision) = (&self.packs.folders, self.revision()?.to_be_bytes());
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
        Ok((check == self.check_of(body)?).then(|| postcard::from_bytes(body)).transpose()?)
    }
}

impl Writer<'_> {
    /// Leaves `journal`, and the contents kept so far, where the next writer finds them if this one
    /// dies. No file may be replaced until they are synced.
    pub fn begin(&mut self, journal: &Journal) -> Result<Unsynced> {
        let (revision, body) = (self.revision()?.to_be_bytes(), postcard::to_stdvec(journal)?);
        let mut bytes = postcard::to_extend(&(self.check_of(&body)?, &body), revision.to_vec())?;
        bytes.resize(bytes.len().next_multiple_of(BLOCK), 0);
        let pack = self.flush_contents()?;
        let write = || {
            let mut file = open_to_write(&self.packs.folders)?;
            file.write_all(&bytes)?;
            if file.metadata()?.len() > bytes.len() as u64 {
                file.set_len(bytes.len() as u64)?;
            }
            io::Result::Ok(file)
        };
        let file = write().with_context(|| self.cannot_write())?;
        self.set(JOURNAL, journal)?;
        Ok(Unsynced(pack.into_iter().chain([file]).collect()))
    }

    /// Takes back [`Self::begin`] without a commit. If this fails, the next commit does it.
    pub fn erase_journal(&self) {
        let file = self.packs.folders.open(Path::new(FILE), platform::private_file().write(true));
        let _ = file.and_then(|mut file| file.write_all(&[0; 8]));
    }

    /// Takes over from a writer that died after [`Self::begin`], whatever this one goes on to commit.
    pub(super) fn adopt_journal(&mut self) -> Result<()> {
        let Some(journal) = self.uncommitted_journal()? else { return Ok(()) };
        self.set(JOURNAL, &journal)?;
        self.settle_packs()
    }
}

fn is_absent(error: &io::Error) -> bool {
    matches!(error.kind(), io::ErrorKind::NotFound | io::ErrorKind::UnexpectedEof)
}

fn open_to_write(folders: &Folders) -> io::Result<File> {
    let mut options = platform::private_file();
    match folders.open(Path::new(FILE), options.write(true)) {
        Err(error) if error.kind() == io::ErrorKind::NotFound => {
            let dir = folders.current();
            let file = options.create(true).open(dir.join(FILE))?;
            Dir::open(dir)?.sync()?;
            Ok(file)
        }
        file => file,
    }
}
