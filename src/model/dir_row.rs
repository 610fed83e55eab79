//! The scan's row for a directory, which is both the current tree and the stat cache.
//!
//! Types of this file are stored by position: to change their fields, see `store/migrations.rs`.

use bstr::BString;
use serde::{Deserialize, Serialize};

use super::{Entry, ProjectPath, Slot};

pub const IGNORE_FILE: &[u8] = b".gitignore";

/// One directory as last scanned. Together these rows are both the present tree and the stat cache.
#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize)]
#[serde(rename = "Folder")]
pub struct DirRow {
    /// The directory's own stamp. While that matches the disk, its list of names has not changed.
    pub stamp: Option<Stamp>,
    /// A digest of the ignore rules under which the names were sorted into seen and hidden.
    pub rules: u64,
    /// The folder's `.gitignore` as last read. It stays in force if the file vanishes.
    pub ignore_file: Option<IgnoreFile>,
    /// Whether it holds a `.git`.
    pub has_git: bool,
    /// The index of the repository that starts here, or that the whole project lies in.
    pub git_index: Option<GitIndex>,
    /// Sorted by name.
    pub items: Vec<DirItem>,
}

impl DirRow {
    /// Returns the index of the item with this name, or the index at which to insert it.
    pub fn position(&self, name: &[u8]) -> Result<usize, usize> {
        self.items.binary_search_by(|item| item.name.as_slice().cmp(name))
    }

    /// Returns what the scan saw under a name.
    pub fn get(&self, name: &[u8]) -> Option<&ScanEntry> {
        Some(&self.items[self.position(name).ok()?].seen)
    }

    /// Returns whether this row would equal `other` if it held these items, all judged.
    pub fn equals_with_items(&self, items: &[(&BString, ScanEntry)], other: &Self) -> bool {
        let is_same = |((name, seen), item): (&(&BString, ScanEntry), &DirItem)| {
            item.judged && item.seen == *seen && item.name == **name
        };
        self.stamp == other.stamp
            && self.ignore_state() == other.ignore_state()
            && items.len() == other.items.len()
            && items.iter().zip(&other.items).all(is_same)
    }

    /// Returns the fields that decide which names are ignored.
    fn ignore_state(&self) -> (u64, &Option<IgnoreFile>, bool, Option<GitIndex>) {
        let Self { stamp: _, rules, ignore_file, has_git, git_index, items: _ } = self;
        (*rules, ignore_file, *has_git, *git_index)
    }

    /// Returns the names in the directory that are neither recorded nor ignored.
    pub fn unprotected(&self) -> impl Iterator<Item = (&[u8], SkipReason)> {
        let lost = self.ignore_file.as_ref().filter(|file| file.lost);
        let gaps = self.items.iter().filter_map(|item| match item.seen {
            ScanEntry::Unprotected(gap) => Some((item.name.as_slice(), gap)),
            _ => None,
        });
        gaps.chain(lost.map(|_| (IGNORE_FILE, SkipReason::IgnoreFileLost)))
    }
}

/// A directory's `.gitignore` as last read.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub struct IgnoreFile {
    pub text: BString,
    pub stamp: Option<Stamp>,
    /// The file has vanished or cannot be read.
    pub lost: bool,
}

/// Enough of git's index to tell when the set of tracked paths changes.
#[derive(Clone, Copy, Debug, PartialEq, Serialize, Deserialize)]
pub struct GitIndex {
    pub stamp: Stamp,
    /// A digest of the paths in it.
    pub paths: u64,
}

/// One name in a directory.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
#[serde(rename = "Item")]
pub struct DirItem {
    pub name: BString,
    pub seen: ScanEntry,
    /// Whether the ignore rules have been applied to the name. They have not to what whydid itself
    /// has just created.
    pub judged: bool,
}

/// What the scan found under a name.
#[derive(Clone, Copy, Debug, PartialEq, Serialize, Deserialize)]
#[serde(rename = "Seen")]
pub enum ScanEntry {
    /// A recorded file. With no stamp, it was too fresh to trust and must be read again.
    File {
        entry: Entry,
        stamp: Option<Stamp>,
    },
    /// A directory that is scanned. An `ignored` one is entered only for what git tracks or the config includes.
    #[serde(rename = "Folder")]
    Dir {
        ignored: bool,
    },
    Ignored {
        #[serde(rename = "is_folder")]
        is_dir: bool,
    },
    Unprotected(SkipReason),
}

impl ScanEntry {
    /// Returns whether this is a directory, or `None` where that is not known.
    pub fn is_dir(self) -> Option<bool> {
        match self {
            Self::File { .. } => Some(false),
            Self::Dir { .. } => Some(true),
            Self::Ignored { is_dir } => Some(is_dir),
            Self::Unprotected(_) => None,
        }
    }

    /// Returns what this says of a file below it that has no row of its own.
    pub fn slot_inside(self) -> Slot {
        match self {
            Self::Ignored { is_dir: true }
            | Self::Unprotected(
                SkipReason::Unreadable | SkipReason::ReservedName | SkipReason::OtherProject,
            ) => Slot::Unobserved,
            _ => Slot::Absent,
        }
    }

    /// Returns what this says of a file at the same path.
    pub fn slot(self) -> Slot {
        match self {
            Self::File { entry, .. } => Slot::Present(entry),
            Self::Dir { .. } => Slot::Absent,
            Self::Ignored { .. } | Self::Unprotected(_) => Slot::Unobserved,
        }
    }
}

/// A digest of a file's size, times, mode and inode.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize, Deserialize)]
pub struct Stamp(pub [u8; 8]);

/// Why a path that is not ignored is not recorded either.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize, Deserialize)]
#[serde(rename = "Gap")]
pub enum SkipReason {
    TooLarge,
    Unreadable,
    Special,
    ReservedName,
    IgnoreFileLost,
    OtherProject,
    OverBudget,
    Forgotten,
}

/// The store will not hold a file's present bytes.
#[derive(Clone, Copy, Debug, thiserror::Error)]
#[error("{}", .0.describe())]
pub struct Refused(pub SkipReason);

impl SkipReason {
    /// Returns the reason as users read it.
    pub fn describe(self) -> &'static str {
        match self {
            Self::TooLarge => "too large: over the size limit (max_file_mib in the config)",
            Self::Unreadable => "unreadable",
            Self::Special => "special file: a pipe, socket or device",
            Self::ReservedName => "its name is reserved on some filesystems",
            Self::OtherProject => "a linked git worktree or whydid project, with its own history",
            Self::OverBudget => {
                "large, and the history is over its budget (budget_mib in the config) or the disk \
                 is nearly full; `whydid gc --older-than 30d` makes room"
            }
            Self::Forgotten => "it holds bytes that `whydid forget` removed",
            Self::IgnoreFileLost => {
                "missing or unreadable, so its last rules still hide files; \
                 `whydid checkpoint --drop-lost-rules` records them"
            }
        }
    }
}

/// A path that is neither recorded nor ignored.
#[derive(Clone, Debug, PartialEq, Eq)]
pub struct Unprotected {
    pub path: ProjectPath,
    pub reason: SkipReason,
}
