//! A directory that a scan opens only if it must, since that costs more than a few stats from
//! further up.

use std::io;
use std::sync::OnceLock;

use crate::model::ProjectPath;
use crate::platform::{Dir, Stat};

/// The longest relative path to stat through. With a name added, it is within every system's limit.
const MAX_PATH_BYTES: usize = 512;

/// A directory, given as a path from an open one above it.
pub(super) struct LazyDir<'a> {
    base: &'a Dir,
    /// The path from `base` to this directory.
    path: ProjectPath,
    opened: OnceLock<Dir>,
}

impl<'a> LazyDir<'a> {
    /// Wraps a directory that is open already.
    pub fn new(dir: &'a Dir) -> Self {
        Self { base: dir, path: ProjectPath::root(), opened: OnceLock::new() }
    }

    /// Returns a subdirectory, without opening anything.
    pub fn child(&self, name: &[u8]) -> LazyDir<'_> {
        let opened = OnceLock::new();
        match self.opened.get() {
            Some(dir) => LazyDir { base: dir, path: ProjectPath::new(name), opened },
            None => LazyDir { base: self.base, path: self.path.join(name), opened },
        }
    }

    /// Opens the directory on the first call, and never through a symlink.
    pub fn open(&self) -> io::Result<&Dir> {
        if let Some(dir) = self.opened.get() {
            return Ok(dir);
        }
        let dir = self.base.descend(&self.path)?;
        Ok(self.opened.get_or_init(|| dir))
    }

    /// Returns the stat of an entry in the directory.
    ///
    /// If a symlink has just taken the directory's place, this may follow it. So it serves only to see
    /// that a file is as it was: reading one takes [`Self::open`].
    pub fn stat(&self, name: &[u8]) -> io::Result<Stat> {
        if self.opened.get().is_some() || self.path.as_bytes().len() > MAX_PATH_BYTES {
            self.open()?.stat(name)
        } else {
            self.base.stat_below(&self.path.join(name))
        }
    }
}
