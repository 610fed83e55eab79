//! What the Unix and Windows folder handles share.

use std::io;

use super::Dir;
use crate::model::{FileKind, ProjectPath, Stamp, Time};

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum NodeKind {
    File(FileKind),
    Folder,
    Special,
}

#[derive(Clone, Copy, Debug)]
pub struct Stat {
    pub kind: NodeKind,
    pub size: u64,
    /// Its permission bits.
    pub mode: u16,
    /// When it last changed in any way. Unlike the modification time, programs cannot set this back.
    pub changed: Time,
    /// Which file it is on its filesystem. On Windows this is always zero.
    pub inode: u64,
    pub stamp: Stamp,
}

impl Stat {
    /// Returns a stat of this file that also changes whenever `other` does.
    pub fn joined(self, other: Self) -> Self {
        let stamps = [self.stamp, other.stamp].map(|stamp| u64::from_le_bytes(stamp.0));
        Self { changed: self.changed.max(other.changed), stamp: stamp_of(&stamps), ..self }
    }

    /// The stamp, unless a later write could still share it: one in the same tick of the
    /// filesystem's clock, which read `clock` before this stat was taken.
    pub fn settled_stamp(&self, clock: Time) -> Option<Stamp> {
        const SECOND: u64 = 1_000_000;
        // A time in whole seconds suggests a filesystem with ticks of up to two.
        let tick = if self.changed.0.is_multiple_of(SECOND) { 2 * SECOND } else { 0 };
        (self.changed.0.saturating_add(tick) < clock.0).then_some(self.stamp)
    }
}

/// Each round is one-to-one, so stats that differ in a single field never share a stamp.
pub(super) fn stamp_of(fields: &[u64]) -> Stamp {
    let mix =
        |sum: u64, field: &u64| (sum ^ field).wrapping_mul(0x9e37_79b9_7f4a_7c15).rotate_left(29);
    Stamp(fields.iter().fold(0, mix).to_le_bytes())
}

impl Dir {
    /// Opens a folder below this one, never through a symlink.
    pub fn descend(&self, path: &ProjectPath) -> io::Result<Self> {
        let mut names = path.names();
        let first = self.child(names.next().map_or(b".", |name| name))?;
        names.try_fold(first, |dir, name| dir.child(name))
    }

    /// Cheaper than descending, but it follows symlinks among the folders: check those first.
    pub fn stat_below(&self, path: &ProjectPath) -> io::Result<Stat> {
        if path.is_root() { self.own_stat() } else { self.stat(path.as_bytes()) }
    }

    /// Moves `name` to `other_name` in `other`, unless something is there.
    pub fn rename_new(&self, name: &[u8], other: &Self, other_name: &[u8]) -> io::Result<()> {
        match self.rename_exclusively(name, other, other_name) {
            Err(error) if is_unsupported(&error) => match other.stat(other_name) {
                Ok(_) => Err(io::ErrorKind::AlreadyExists.into()),
                Err(_) => self.rename(name, other, other_name),
            },
            result => result,
        }
    }

    /// Makes two files trade places. Where that cannot be atomic, the other file waits under
    /// `name` plus [`Self::ASIDE`], so that it has a name at every moment.
    pub fn swap(&self, name: &[u8], other: &Self, other_name: &[u8]) -> io::Result<()> {
        match self.exchange(name, other, other_name) {
            Err(error) if is_unsupported(&error) => {}
            result => return result,
        }
        let aside = [name, Self::ASIDE].concat();
        let linked = other.link(other_name, self, &aside).is_ok();
        if !linked {
            other.rename(other_name, self, &aside)?;
        }
        if let Err(error) = self.rename(name, other, other_name) {
            if !linked {
                self.rename(&aside, other, other_name)?;
            }
            return Err(error);
        }
        self.rename(&aside, self, name)
    }

    pub const ASIDE: &[u8] = b"-aside";
}

fn is_unsupported(error: &io::Error) -> bool {
    matches!(error.kind(), io::ErrorKind::Unsupported | io::ErrorKind::InvalidInput)
}
