//! Reading a directory's `.gitignore` so that losing it never exposes what it hid.

use std::io::{self, Read};
use std::path::Path;

use anyhow::Result;
use gix_ignore::glob::pattern::Case;

use super::entries::kind_of;
use super::lazy_dir::LazyDir;
use super::store::ScanStore;
use crate::model::{IGNORE_FILE, IgnoreFile, ProjectPath, ScanEntry, Time};
use crate::worktree::ignore::Layer;
use crate::worktree::read::{is_gone, read_once_saved};

/// Reads the ignore files of a scan. Its fields are the scan's own.
pub(super) struct IgnoreFileReader<'a> {
    pub root: &'a Path,
    pub store: &'a dyn ScanStore,
    pub max_file_bytes: u64,
    pub clock: Time,
    pub drop_lost_rules: bool,
}

impl IgnoreFileReader<'_> {
    /// Returns the ignore file that is in force in the directory at `path`.
    ///
    /// The `known` text stays in force, marked as lost, if the file cannot be read, or if it has
    /// vanished and still hides something.
    pub fn load(
        &self,
        dir: &LazyDir,
        path: &ProjectPath,
        known: Option<&IgnoreFile>,
    ) -> Result<Option<IgnoreFile>> {
        let error = match self.read(dir, known) {
            Ok(file) => return Ok(Some(file)),
            Err(error) => error,
        };
        if is_gone(&error) {
            let Some(known) = known else { return Ok(None) };
            if self.drop_lost_rules || !self.still_hides_anything(known, path)? {
                return Ok(None);
            }
        }
        let text = known.map(|known| known.text.clone()).unwrap_or_default();
        Ok(Some(IgnoreFile { text, stamp: None, lost: true }))
    }

    /// Reads the ignore file, unless its stat shows that it is still the `known` one.
    fn read(&self, dir: &LazyDir, known: Option<&IgnoreFile>) -> io::Result<IgnoreFile> {
        let stat = dir.stat(IGNORE_FILE)?;
        if let Some(known) = known
            && known.stamp == Some(stat.stamp)
        {
            return Ok(known.clone());
        }
        // git does not follow a linked ignore file either.
        if !stat.kind.is_regular_file() {
            return Err(io::ErrorKind::NotFound.into());
        }
        let had_rules = known.is_some_and(|known| !known.text.is_empty());
        let text = if had_rules {
            read_once_saved(|| Ok(dir.stat(IGNORE_FILE)?.changed), || self.read_text(dir))?
        } else {
            self.read_text(dir)?
        };
        Ok(IgnoreFile { text: text.into(), stamp: stat.settled_stamp(self.clock), lost: false })
    }

    fn read_text(&self, dir: &LazyDir) -> io::Result<Vec<u8>> {
        let mut text = Vec::new();
        dir.open()?.open_file(IGNORE_FILE)?.take(self.max_file_bytes).read_to_end(&mut text)?;
        Ok(text)
    }

    /// Returns whether the ignore file of the directory at `path` matches anything that the last scan
    /// found to be ignored.
    fn still_hides_anything(&self, file: &IgnoreFile, path: &ProjectPath) -> Result<bool> {
        let on_disk = path.on_disk(self.root);
        // The repository may have compared names either way.
        for case in [Case::Sensitive, Case::Fold] {
            if self.hides_anything_in(&Layer::new(&on_disk, &file.text, case), path, &on_disk)? {
                return Ok(true);
            }
        }
        Ok(false)
    }

    fn hides_anything_in(&self, layer: &Layer, dir: &ProjectPath, on_disk: &Path) -> Result<bool> {
        for item in self.store.dir_row(dir)?.unwrap_or_default().items {
            let item_on_disk = ProjectPath::new(item.name.clone()).on_disk(on_disk);
            let hides = match item.seen {
                ScanEntry::Ignored { .. } | ScanEntry::Dir { ignored: true } => {
                    let kind = kind_of(item.seen);
                    kind.and_then(|kind| layer.ignores(&item_on_disk, kind)) == Some(true)
                }
                ScanEntry::Dir { ignored: false } => {
                    self.hides_anything_in(layer, &dir.join(&item.name), &item_on_disk)?
                }
                ScanEntry::File { .. } | ScanEntry::Unprotected(_) => false,
            };
            if hides {
                return Ok(true);
            }
        }
        Ok(false)
    }
}
