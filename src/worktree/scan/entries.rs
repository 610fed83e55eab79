//! The names in one directory that a scan goes through, each with what is known of it beforehand.

use std::io;

use bstr::BString;

use super::lazy_dir::LazyDir;
use crate::model::{DirItem, DirRow, ScanEntry};
use crate::platform::{DirEntry, NodeKind, PathKind, Stat};
use crate::worktree::database::WAL_SUFFIX;

/// One name in a directory, before the scan has looked at it.
pub(super) struct PendingEntry<'a> {
    pub name: &'a BString,
    /// The name's item in the directory's last row.
    pub known: Option<&'a DirItem>,
    /// The kind that the listing gives it, or with no listing the last row.
    pub kind: Option<PathKind>,
    /// Whether the directory also has a name that would be this file's write-ahead log.
    has_wal: bool,
}

impl<'a> PendingEntry<'a> {
    /// Returns the entries of a sorted `listing`, or with no listing those of the `known` row.
    pub fn all(known: &'a DirRow, listing: Option<&'a [DirEntry]>) -> Vec<Self> {
        let mut entries: Vec<_> = match listing {
            Some(listing) => listing.iter().map(|entry| Self::listed(entry, known)).collect(),
            None => known.items.iter().map(Self::unlisted).collect(),
        };
        for index in 0..entries.len() {
            if let Some(database) = entries[index].name.strip_suffix(WAL_SUFFIX)
                && let Ok(found) =
                    entries.binary_search_by(|entry| entry.name.as_slice().cmp(database))
            {
                entries[found].has_wal = true;
            }
        }
        entries
    }

    fn listed((name, kind): &'a DirEntry, known: &'a DirRow) -> Self {
        let known = known.position(name).ok().map(|index| &known.items[index]);
        Self { name, known, kind: *kind, has_wal: false }
    }

    fn unlisted(item: &'a DirItem) -> Self {
        Self { name: &item.name, known: Some(item), kind: kind_of(item.seen), has_wal: false }
    }

    /// Returns what the last scan saw at this name.
    pub fn last_seen(&self) -> Option<ScanEntry> {
        self.known.map(|item| item.seen)
    }

    /// Returns whether the last scan read this file, and `stat` shows that it has not changed since.
    pub fn is_unchanged_file(&self, stat: &Stat) -> bool {
        matches!(self.last_seen(), Some(ScanEntry::File { stamp, .. }) if stamp == Some(stat.stamp))
    }

    /// Returns whether looking at the entry can be much work, as for a directory or a new file. A
    /// known file is most often one stat.
    pub fn may_be_costly(&self) -> bool {
        self.known.is_none() || self.kind != Some(PathKind::File)
    }

    /// Returns the entry's stat, which for a database also changes with its write-ahead log.
    pub fn stat(&self, dir: &LazyDir) -> io::Result<Stat> {
        let stat = dir.stat(self.name)?;
        if !self.has_wal || stat.kind == NodeKind::Dir {
            return Ok(stat);
        }
        let wal = dir.stat(&[self.name.as_slice(), WAL_SUFFIX].concat());
        Ok(wal.map_or(stat, |wal| stat.combined_with(wal)))
    }
}

/// Returns the kind of what a scan saw, or `None` for something that it had to skip.
pub(super) fn kind_of(seen: ScanEntry) -> Option<PathKind> {
    Some(if seen.is_dir()? { PathKind::Dir } else { PathKind::File })
}
