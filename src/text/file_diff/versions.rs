//! Two versions of a file, and the numbered hunks between them.

use std::ops::Range;
use std::sync::OnceLock;

use anyhow::Result;

use crate::model::wording::size;
use crate::model::{Entry, ProjectPath};
use crate::text::diff::{self, CONTEXT, Delta, Hunk, LineCounts};
use crate::text::lines::{count_lines, is_binary};

/// The size above which comparing two versions would keep a user waiting.
const HUGE: usize = 16 << 20;

/// Holds two versions of one file. They are compared only when that is needed, and only once.
///
/// A diff is undone in hunks, which have numbers. A difference that is not a matter of lines (a file
/// that is created, deleted or binary, or a change of mode alone) has one number.
#[derive(Clone, Debug)]
pub struct FileDiff {
    pub path: ProjectPath,
    /// The older version, or `None` if the file did not exist.
    pub before: Option<Entry>,
    /// The newer version, or `None` if the file was deleted.
    pub after: Option<Entry>,
    old: Vec<u8>,
    new: Vec<u8>,
    first_hunk: usize,
    deltas: OnceLock<Vec<Delta>>,
}

/// Says how much of a diff some hunk numbers pick.
#[derive(Clone, Debug, PartialEq, Eq)]
pub enum Selection {
    Nothing,
    /// Some hunks are picked. `reverted` is the newer version with just those put back.
    Part {
        reverted: Vec<u8>,
    },
    Whole,
}

impl FileDiff {
    /// Makes the diff of two versions whose bytes are at hand. Its hunks are numbered from 0.
    pub fn new(
        path: ProjectPath,
        before: Option<Entry>,
        after: Option<Entry>,
        old: Vec<u8>,
        new: Vec<u8>,
    ) -> Self {
        Self { path, before, after, old, new, first_hunk: 0, deltas: OnceLock::new() }
    }

    /// Makes the diff of two versions, and gets the bytes of each from `read`.
    pub fn read(
        path: &ProjectPath,
        before: Option<Entry>,
        after: Option<Entry>,
        mut read: impl FnMut(Option<Entry>) -> Result<Vec<u8>>,
    ) -> Result<Self> {
        Ok(Self::new(path.clone(), before, after, read(before)?, read(after)?))
    }

    /// Gives the first hunk this number, for a diff that follows others of the same file.
    pub fn numbered_from(self, first_hunk: usize) -> Self {
        Self { first_hunk, ..self }
    }

    /// Returns the older version's bytes, which are empty if the file did not exist.
    pub fn old_bytes(&self) -> &[u8] {
        &self.old
    }

    /// Returns the newer version's bytes, which are empty if the file was deleted.
    pub fn new_bytes(&self) -> &[u8] {
        &self.new
    }

    /// Returns whether either version is binary. Such a diff has no lines.
    pub fn is_binary(&self) -> bool {
        is_binary(&self.old) || is_binary(&self.new)
    }

    /// Returns the words that stand in place of a binary file's hunks, or `None` for a text file.
    pub fn binary_note(&self) -> Option<String> {
        if !self.is_binary() {
            return None;
        }
        Some(format!("binary: {} to {}", size(self.old.len() as u64), size(self.new.len() as u64)))
    }

    /// Returns whether a version is too large for an interactive view to compare.
    pub fn is_huge(&self) -> bool {
        self.old.len().max(self.new.len()) > HUGE
    }

    /// Returns how many lines were added and removed, or `None` for a binary file.
    pub fn line_counts(&self) -> Option<LineCounts> {
        if self.is_binary() {
            return None;
        }
        if self.old.is_empty() || self.new.is_empty() {
            let added = count_lines(&self.new);
            return Some(LineCounts { added, removed: count_lines(&self.old) });
        }
        let mut counts = LineCounts::default();
        for delta in self.deltas() {
            counts += LineCounts { added: delta.new.len(), removed: delta.old.len() };
        }
        Some(counts)
    }

    /// Returns the numbers by which an undo picks from this diff. There is at least one.
    pub fn hunk_numbers(&self) -> Range<usize> {
        let is_text_edit = self.before.is_some() && self.after.is_some() && !self.is_binary();
        let count =
            if is_text_edit { diff::hunk_groups(self.deltas(), CONTEXT).count() } else { 1 };
        self.first_hunk..self.first_hunk + count.max(1)
    }

    /// Returns the hunks, each with its number. There are none if no line differs, or for a binary
    /// file.
    pub fn hunks(&self) -> Vec<Hunk<'_>> {
        self.hunks_with_context(CONTEXT)
    }

    /// Returns the hunks with another amount of context. Their numbers are not those of an undo.
    pub fn hunks_with_context(&self, context: usize) -> Vec<Hunk<'_>> {
        if self.is_binary() {
            return Vec::new();
        }
        let mut hunks = diff::hunks_of(&self.old, &self.new, self.deltas(), context);
        for hunk in &mut hunks {
            hunk.number += self.first_hunk;
        }
        hunks
    }

    /// Returns how much of this diff the hunk numbers pick. Numbers of other diffs are ignored.
    pub fn select(&self, picked: &[usize]) -> Selection {
        let numbers = self.hunk_numbers();
        let picked_here = numbers.clone().filter(|number| picked.contains(number)).count();
        if picked_here == 0 {
            Selection::Nothing
        } else if picked_here == numbers.len() {
            Selection::Whole
        } else {
            let reverted = diff::revert_picked(&self.old, &self.new, &self.hunks(), picked);
            Selection::Part { reverted }
        }
    }

    /// Returns a diff that shows only the picked hunks, or `None` if it has none of them. It is for
    /// display: if some hunks were left out, those that stay have other numbers.
    pub fn narrowed_to(self, picked: &[usize]) -> Option<Self> {
        match self.select(picked) {
            Selection::Nothing => None,
            Selection::Whole => Some(self),
            Selection::Part { reverted } => {
                Some(Self { old: reverted, deltas: OnceLock::new(), ..self })
            }
        }
    }

    fn deltas(&self) -> &[Delta] {
        self.deltas.get_or_init(|| diff::line_deltas(&self.old, &self.new))
    }
}
