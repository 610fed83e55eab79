//! A file's metadata, in one form for every system.

use std::fs::File;
use std::io;
use std::path::Path;

use crate::model::{FileKind, Stamp, Time};

/// Tells a directory from everything else.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord)]
pub enum PathKind {
    /// Anything that is not a directory.
    File,
    Dir,
}

impl PathKind {
    /// Returns the kind of what `path` leads to, following symlinks. A missing path is a file.
    pub fn of(path: &Path) -> Self {
        if path.is_dir() { Self::Dir } else { Self::File }
    }
}

/// The type of a filesystem entry.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum NodeKind {
    /// A regular file or a symlink.
    File(FileKind),
    Dir,
    /// A pipe, a socket or a device.
    Special,
}

impl NodeKind {
    /// Returns whether this is a regular file, and not a symlink or anything else.
    pub fn is_regular_file(self) -> bool {
        matches!(self, Self::File(FileKind::File { .. }))
    }

    /// Reduces the type to directory or not.
    pub fn path_kind(self) -> PathKind {
        if self == Self::Dir { PathKind::Dir } else { PathKind::File }
    }
}

/// Holds what whydid uses of a filesystem entry's metadata.
#[derive(Clone, Copy, Debug)]
pub struct Stat {
    pub kind: NodeKind,
    pub size: u64,
    /// The permission bits.
    pub mode: u16,
    /// When the entry last changed in any way. Unlike the modification time, programs cannot set
    /// this back.
    pub changed: Time,
    /// The entry's number on its filesystem. On Windows this is always zero.
    pub inode: u64,
    /// A digest of the metadata, which the stat cache compares.
    pub stamp: Stamp,
}

impl Stat {
    /// Returns the stat of an open file.
    pub fn of_file(file: &File) -> io::Result<Self> {
        #[cfg(unix)]
        return Ok(rustix::fs::fstat(file)?.into());
        #[cfg(windows)]
        Ok(file.metadata()?.into())
    }

    /// Returns a stat of this file that also changes whenever `other` does.
    pub fn combined_with(self, other: Self) -> Self {
        let stamps = [self.stamp, other.stamp].map(|stamp| u64::from_le_bytes(stamp.0));
        Self { changed: self.changed.max(other.changed), stamp: stamp_of(&stamps), ..self }
    }

    /// Returns the stamp if it is safe to cache, which it is not while a later write could still
    /// get the same one: that is, within the same tick of the filesystem's clock.
    ///
    /// `clock` is what that clock read before this stat was taken.
    pub fn settled_stamp(&self, clock: Time) -> Option<Stamp> {
        const SECOND: u64 = 1_000_000;
        // A time in whole seconds suggests a filesystem with ticks of up to two.
        let tick = if self.changed.0.is_multiple_of(SECOND) { 2 * SECOND } else { 0 };
        (self.changed.0.saturating_add(tick) < clock.0).then_some(self.stamp)
    }
}

#[cfg(unix)]
impl From<rustix::fs::Stat> for Stat {
    #[allow(clippy::unnecessary_cast, reason = "the fields' types differ between systems")]
    fn from(stat: rustix::fs::Stat) -> Self {
        use rustix::fs::FileType;

        let mode = stat.st_mode as u16 & 0o7777;
        let kind = match FileType::from_raw_mode(stat.st_mode) {
            FileType::RegularFile => NodeKind::File(FileKind::File { mode }),
            FileType::Symlink => NodeKind::File(FileKind::Symlink),
            FileType::Directory => NodeKind::Dir,
            _ => NodeKind::Special,
        };
        let in_nanos =
            |seconds: u64, nanos: u64| seconds.wrapping_mul(1_000_000_000).wrapping_add(nanos);
        let modified = in_nanos(stat.st_mtime as u64, stat.st_mtime_nsec as u64);
        let changed = in_nanos(stat.st_ctime as u64, stat.st_ctime_nsec as u64);
        let size = stat.st_size as u64;
        let inode = stat.st_ino as u64;
        let stamp = stamp_of(&[size, modified, changed, inode, stat.st_mode as u64]);
        Self { kind, size, mode, changed: Time(changed / 1000), inode, stamp }
    }
}

#[cfg(windows)]
impl From<std::fs::Metadata> for Stat {
    fn from(metadata: std::fs::Metadata) -> Self {
        use std::os::windows::fs::MetadataExt;

        let mode = if metadata.permissions().readonly() { 0o444 } else { 0o644 };
        let kind = if metadata.is_symlink() {
            NodeKind::File(FileKind::Symlink)
        } else if metadata.is_dir() {
            NodeKind::Dir
        } else {
            NodeKind::File(FileKind::File { mode })
        };
        let size = metadata.len();
        let times = [metadata.modified(), metadata.created()].into_iter().flatten();
        let changed = times.map(Time::from).max().unwrap_or_default();
        let stamp =
            stamp_of(&[size, metadata.last_write_time(), metadata.creation_time(), mode.into()]);
        Self { kind, size, mode, changed, inode: 0, stamp }
    }
}

/// Hashes the fields into a stamp. Each round is one-to-one, so stats that differ in a single field
/// never share a stamp.
fn stamp_of(fields: &[u64]) -> Stamp {
    let mut hash: u64 = 0;
    for field in fields {
        hash = (hash ^ field).wrapping_mul(0x9e37_79b9_7f4a_7c15).rotate_left(29);
    }
    Stamp(hash.to_le_bytes())
}
