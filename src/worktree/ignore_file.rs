//! Reading a folder's `.gitignore` so that losing it never exposes what it hid.

use std::io::{self, Read};
use std::path::Path;

use anyhow::Result;
use gix_ignore::glob::pattern::Case;

use super::Scan;
use super::lazy_dir::LazyDir;
use super::read::{is_gone, read_once_saved};
use super::rules::Layer;
use crate::model::{FileKind, IGNORE_FILE, IgnoreFile, ProjectPath, Seen};
use crate::platform::NodeKind;

impl Scan<'_> {
    /// The ignore rules of the folder at `path`, given what was `known` of them.
    pub(super) fn ignore_file(
        &self,
        dir: &LazyDir,
        path: &ProjectPath,
        known: Option<&IgnoreFile>,
    ) -> Result<Option<IgnoreFile>> {
        let text = || known.map(|known| known.text.clone()).unwrap_or_default();
        let stays_in_force = match self.read_rules(dir, known) {
            Ok(file) => return Ok(Some(file)),
            Err(error) if !is_gone(&error) => true,
            Err(_) if self.drop_lost_rules || known.is_none() => false,
            Err(_) => {
                let disk = path.on_disk(self.root);
                // The repository may have compared names either way.
                let hides =
                    |case| self.hides_anything(&Layer::new(&disk, &text(), case), path, &disk);
                hides(Case::Sensitive)? || hides(Case::Fold)?
            }
        };
        Ok(stays_in_force.then(|| IgnoreFile { text: text(), stamp: None, lost: true }))
    }

    fn read_rules(&self, dir: &LazyDir, known: Option<&IgnoreFile>) -> io::Result<IgnoreFile> {
        let stat = dir.stat(IGNORE_FILE)?;
        if let Some(known) = known.filter(|known| known.stamp == Some(stat.stamp)) {
            return Ok(known.clone());
        }
        // git does not follow a linked ignore file either.
        if !matches!(stat.kind, NodeKind::File(FileKind::File { .. })) {
            return Err(io::ErrorKind::NotFound.into());
        }
        let read = || {
            let mut text = Vec::new();
            dir.open()?.open_file(IGNORE_FILE)?.take(self.max_file_bytes).read_to_end(&mut text)?;
            Ok(text)
        };
        let text = match known.is_some_and(|known| !known.text.is_empty()) {
            true => read_once_saved(|| Ok(dir.stat(IGNORE_FILE)?.changed), read)?,
            false => read()?,
        };
        Ok(IgnoreFile { text: text.into(), stamp: stat.settled_stamp(self.clock), lost: false })
    }

    fn hides_anything(&self, layer: &Layer, path: &ProjectPath, disk: &Path) -> Result<bool> {
        for item in self.memory.folder(path)?.unwrap_or_default().items {
            let disk = ProjectPath::new(item.name.clone()).on_disk(disk);
            let hides = match item.seen {
                Seen::Ignored { is_folder } => layer.ignores(&disk, is_folder) == Some(true),
                Seen::Folder { ignored: true } => layer.ignores(&disk, true) == Some(true),
                Seen::Folder { ignored: false } => {
                    self.hides_anything(layer, &path.join(&item.name), &disk)?
                }
                Seen::File { .. } | Seen::Unprotected(_) => false,
            };
            if hides {
                return Ok(true);
            }
        }
        Ok(false)
    }
}
