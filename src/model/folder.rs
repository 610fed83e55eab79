use bstr::BString;
use serde::{Deserialize, Serialize};

use super::{Entry, ProjectPath, Slot};

pub const IGNORE_FILE: &[u8] = b".gitignore";

/// One folder as last scanned. Together these rows are both the present tree and the stat cache.
#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize)]
pub struct Folder {
    /// While it matches the disk, the folder's list of names has not changed.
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
    pub items: Vec<Item>,
}

impl Folder {
    pub fn position(&self, name: &[u8]) -> Result<usize, usize> {
        self.items.binary_search_by(|item| item.name.as_slice().cmp(name))
    }

    pub fn get(&self, name: &[u8]) -> Option<&Seen> {
        Some(&self.items[self.position(name).ok()?].seen)
    }

    /// Whether it would equal `other` if it held these items, all judged.
    pub fn with_items_is(&self, items: &[(&BString, Seen)], other: &Self) -> bool {
        let is_same = |((name, seen), item): (&(&BString, Seen), &Item)| {
            item.judged && item.seen == *seen && item.name == **name
        };
        (self.stamp, self.setting()) == (other.stamp, other.setting())
            && items.len() == other.items.len()
            && items.iter().zip(&other.items).all(is_same)
    }

    fn setting(&self) -> (u64, &Option<IgnoreFile>, bool, Option<GitIndex>) {
        let Self { stamp: _, rules, ignore_file, has_git, git_index, items: _ } = self;
        (*rules, ignore_file, *has_git, *git_index)
    }

    /// The names in it that are neither recorded nor ignored.
    pub fn gaps(&self) -> impl Iterator<Item = (&[u8], Gap)> {
        let lost = self.ignore_file.as_ref().filter(|file| file.lost);
        let gaps = self.items.iter().filter_map(|item| match item.seen {
            Seen::Unprotected(gap) => Some((item.name.as_slice(), gap)),
            _ => None,
        });
        gaps.chain(lost.map(|_| (IGNORE_FILE, Gap::IgnoreFileLost)))
    }
}

#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub struct IgnoreFile {
    pub text: BString,
    pub stamp: Option<Stamp>,
    /// It has vanished or cannot be read.
    pub lost: bool,
}

#[derive(Clone, Copy, Debug, PartialEq, Serialize, Deserialize)]
pub struct GitIndex {
    pub stamp: Stamp,
    /// A digest of the paths in it.
    pub paths: u64,
}

#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub struct Item {
    pub name: BString,
    pub seen: Seen,
    /// False for what whydid itself just created: the ignore rules have yet to be applied to it.
    pub judged: bool,
}

#[derive(Clone, Copy, Debug, PartialEq, Serialize, Deserialize)]
pub enum Seen {
    /// With no stamp, the file was too fresh to trust and must be read again.
    File {
        entry: Entry,
        stamp: Option<Stamp>,
    },
    /// An `ignored` folder is entered only for what git tracks or the config includes.
    Folder {
        ignored: bool,
    },
    Ignored {
        is_folder: bool,
    },
    Unprotected(Gap),
}

impl Seen {
    /// `None` where that is not known.
    pub fn is_folder(self) -> Option<bool> {
        match self {
            Self::File { .. } => Some(false),
            Self::Folder { .. } => Some(true),
            Self::Ignored { is_folder } => Some(is_folder),
            Self::Unprotected(_) => None,
        }
    }

    /// What this says of a file below it that has no row of its own.
    pub fn slot_inside(self) -> Slot {
        match self {
            Self::Ignored { is_folder: true }
            | Self::Unprotected(Gap::Unreadable | Gap::ReservedName | Gap::OtherProject) => {
                Slot::Unobserved
            }
            _ => Slot::Absent,
        }
    }

    /// What this says of a file at the same path.
    pub fn slot(self) -> Slot {
        match self {
            Self::File { entry, .. } => Slot::Present(entry),
            Self::Folder { .. } => Slot::Absent,
            Self::Ignored { .. } | Self::Unprotected(_) => Slot::Unobserved,
        }
    }
}

/// A digest of a file's size, times, mode and inode.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize, Deserialize)]
pub struct Stamp(pub [u8; 8]);

/// Why a path that is not ignored is not recorded either.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize, Deserialize)]
pub enum Gap {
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
#[error("{}", .0.reason())]
pub struct Refused(pub Gap);

impl Gap {
    pub fn reason(self) -> &'static str {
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

#[derive(Clone, Debug, PartialEq, Eq)]
pub struct Unprotected {
    pub path: ProjectPath,
    pub gap: Gap,
}
