//! Writes single files, links and directories in the scratch copy.

use std::fs::{self, File};
use std::io::{self, Write};
use std::path::Path;
use std::time::{Duration, SystemTime};

use anyhow::Result;
use bstr::ByteSlice;

use super::files::{copy_file, remove};
use super::links::{LinkUse, Links};
use super::sources::FileSource;
use crate::model::{ContentHash, Entry, FileKind, ProjectPath};
use crate::platform::{self, Dir, PathKind, Stat};
use crate::sandbox::cancel::Cancel;

/// How far back a recorded build product is dated. It may be older than its source, and so must not
/// look newer.
const BUILD_PRODUCT_AGE: Duration = Duration::from_secs(86_400);

/// A function that returns the bytes with a given hash.
pub type ReadBlob<'a> = dyn Fn(ContentHash) -> Result<Vec<u8>> + Sync + 'a;

/// Writes files in the copy, and rewrites any path in them that leads to the real project.
pub struct FileWriter<'a> {
    /// The real project's root.
    pub project: &'a Path,
    /// The copy of that root.
    pub copy: &'a Path,
    pub links: &'a Links,
    pub read_blob: &'a ReadBlob<'a>,
    pub cancel: &'a Cancel,
}

impl FileWriter<'_> {
    /// Removes whatever is at `path` in the copy.
    pub fn remove(&self, path: &ProjectPath) -> io::Result<()> {
        remove(&path.on_disk(self.copy))
    }

    /// Opens the directory `path` in `parent`. If there is none, it is made in place of whatever is
    /// there.
    pub fn open_or_create_dir(&self, parent: &Dir, path: &ProjectPath) -> io::Result<Dir> {
        if let Ok(dir) = parent.child(path.name()) {
            return Ok(dir);
        }
        self.replace(path, || parent.create_dir(path.name()))?;
        parent.child(path.name())
    }

    /// Writes the file `path` in `dir`, and returns its stat. `previous` is what was written there
    /// before, if that is unchanged.
    ///
    /// Returns `None` if a file of today's has vanished or cannot be read, since the tests could not
    /// use it either.
    pub fn write(
        &self,
        dir: &Dir,
        path: &ProjectPath,
        source: FileSource,
        previous: Option<FileSource>,
    ) -> Result<Option<Stat>> {
        match source {
            FileSource::Disk => self.copy_from_disk(dir, path),
            FileSource::Recorded(entry) => {
                Ok(Some(self.write_recorded(dir, path, entry, previous)?))
            }
        }
    }

    fn copy_from_disk(&self, dir: &Dir, path: &ProjectPath) -> Result<Option<Stat>> {
        let real = path.on_disk(self.project);
        self.remove(path)?;
        if let Ok(target) = fs::read_link(&real) {
            self.write_link(path, &target)?;
        } else if real.is_file() && File::open(&real).is_ok() {
            copy_file(&real, &path.on_disk(self.copy), Some(self.links.redirects()))?;
        } else {
            return Ok(None);
        }
        Ok(Some(dir.stat(path.name())?))
    }

    fn write_recorded(
        &self,
        dir: &Dir,
        path: &ProjectPath,
        entry: Entry,
        previous: Option<FileSource>,
    ) -> Result<Stat> {
        let bytes = (self.read_blob)(entry.hash)?;
        let FileKind::File { mode } = entry.kind else {
            self.write_link(path, &bytes.to_path_lossy())?;
            return Ok(dir.stat(path.name())?);
        };
        self.links.add_siblings(path, &bytes);
        let bytes = self.links.redirects().rewrite_source_file(&bytes).unwrap_or(bytes);

        // Writing over a file that is still as it was left spares the filesystem a new inode.
        let is_reusable =
            matches!(previous, Some(FileSource::Recorded(old)) if old.kind == entry.kind);
        let file = if is_reusable && let Ok(mut file) = dir.open_for_overwrite(path.name()) {
            file.write_all(&bytes)?;
            file.set_len(bytes.len() as u64)?;
            file
        } else {
            self.replace(path, || dir.create_file(path.name(), &bytes, mode & 0o777))?
        };

        // This clock is finer than the filesystem's, so even a write in the same tick changes the
        // file's stamp.
        let mut modified = SystemTime::now();
        if is_build_product(path, mode, &bytes) {
            modified -= BUILD_PRODUCT_AGE;
        }
        file.set_modified(modified)?;
        Ok(Stat::of_file(&file)?)
    }

    /// Makes the copy of a link, given the target that the real link has.
    fn write_link(&self, path: &ProjectPath, real_target: &Path) -> Result<()> {
        let real = path.on_disk(self.project);
        let real_dir = real.parent().unwrap_or(self.project);
        let target = self.links.target(real_dir, real_target, LinkUse::Data)?;
        let link = path.on_disk(self.copy);
        Ok(self.replace(path, || platform::create_symlink(&target, &link, PathKind::of(&real)))?)
    }

    /// Runs `create`. If that fails, removes whatever is at `path` and runs it again.
    fn replace<T>(&self, path: &ProjectPath, create: impl Fn() -> io::Result<T>) -> io::Result<T> {
        if let Ok(created) = create() {
            return Ok(created);
        }
        self.remove(path)?;
        create()
    }
}

/// Returns whether a file is an object file or a compiled program (ELF or Mach-O).
fn is_build_product(path: &ProjectPath, mode: u16, bytes: &[u8]) -> bool {
    let is_binary = bytes.starts_with(b"\x7fELF") || bytes.starts_with(b"\xcf\xfa\xed\xfe");
    let is_executable = mode & 0o100 != 0;
    matches!(path.extension(), Some("o" | "class" | "exe")) || (is_binary && is_executable)
}
