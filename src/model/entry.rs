//! What is at a path: a content and its kind, or nothing.
//!
//! Types of this file are stored by position: to change their fields, see `store/migrations.rs`.

use std::fmt;

use serde::{Deserialize, Serialize};

/// The size above which no setting lets a file be recorded. Showing or undoing a file takes all of
/// it into memory.
pub const LARGEST_FILE: u64 = 4 << 30;

/// The first 160 bits of a content's BLAKE3 hash.
#[derive(Clone, Copy, PartialEq, Eq, PartialOrd, Ord, Hash, Serialize, Deserialize)]
pub struct ContentHash(pub [u8; 20]);

impl ContentHash {
    pub fn of(bytes: &[u8]) -> Self {
        blake3::hash(bytes).into()
    }
}

/// Returns a short, stable stand-in for some byte strings.
pub fn digest(parts: &[&[u8]]) -> u64 {
    let hash = ContentHash::of(&parts.join(&0));
    u64::from_be_bytes(std::array::from_fn(|index| hash.0[index]))
}

impl From<blake3::Hash> for ContentHash {
    fn from(hash: blake3::Hash) -> Self {
        Self(std::array::from_fn(|index| hash.as_bytes()[index]))
    }
}

impl fmt::Display for ContentHash {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        for byte in self.0 {
            write!(f, "{byte:02x}")?;
        }
        Ok(())
    }
}

impl fmt::Debug for ContentHash {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.write_str(&self.to_string()[..8])
    }
}

#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash, Serialize, Deserialize)]
pub enum FileKind {
    /// A regular file with these permission bits.
    File { mode: u16 },
    /// A symbolic link, whose content is the text of its target.
    Symlink,
}

impl FileKind {
    /// Returns the mode that git gives a file of this kind.
    pub fn git_mode(self) -> u32 {
        match self {
            Self::Symlink => 0o120_000,
            Self::File { mode } if mode & 0o100 != 0 => 0o100_755,
            Self::File { .. } => 0o100_644,
        }
    }
}

/// One version of a file.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash, Serialize, Deserialize)]
pub struct Entry {
    pub hash: ContentHash,
    pub kind: FileKind,
}

/// What is known of one path at one moment.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash, Serialize, Deserialize)]
pub enum Slot {
    Absent,
    /// Ignored, too large or unreadable: something may be there, and the store does not hold it.
    Unobserved,
    Present(Entry),
}

impl Slot {
    pub fn entry(self) -> Option<Entry> {
        match self {
            Self::Present(entry) => Some(entry),
            Self::Absent | Self::Unobserved => None,
        }
    }
}

impl From<Option<Entry>> for Slot {
    fn from(entry: Option<Entry>) -> Self {
        entry.map_or(Self::Absent, Self::Present)
    }
}
