//! A folder that a scan opens only if it must: that costs more than a few stats from further up.

use std::io;
use std::sync::OnceLock;

use crate::model::ProjectPath;
use crate::platform::{Dir, Stat};

/// With a name added, this stays within every system's limit on a path.
const LONGEST_WAY: usize = 512;

pub(super) struct LazyDir<'a> {
    above: &'a Dir,
    way: ProjectPath,
    opened: OnceLock<Dir>,
}

impl<'a> LazyDir<'a> {
    pub fn of(dir: &'a Dir) -> Self {
        Self { above: dir, way: ProjectPath::root(), opened: OnceLock::new() }
    }

    pub fn child(&self, name: &[u8]) -> LazyDir<'_> {
        let (above, way) = match self.opened.get() {
            Some(dir) => (dir, ProjectPath::new(name)),
            None => (self.above, self.way.join(name)),
        };
        LazyDir { above, way, opened: OnceLock::new() }
    }

    /// Never through a symlink.
    pub fn open(&self) -> io::Result<&Dir> {
        if let Some(dir) = self.opened.get() {
            return Ok(dir);
        }
        let dir = self.above.descend(&self.way)?;
        Ok(self.opened.get_or_init(|| dir))
    }

    /// If a symlink has just taken the folder's place, this may follow it. So it serves only to see
    /// that a file is as it was: reading one takes [`Self::open`].
    pub fn stat(&self, name: &[u8]) -> io::Result<Stat> {
        match self.opened.get().is_some() || self.way.as_bytes().len() > LONGEST_WAY {
            true => self.open()?.stat(name),
            false => self.above.stat_below(&self.way.join(name)),
        }
    }
}
