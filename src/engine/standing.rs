//! Whether anything of an edit is left in today's files.

use std::collections::HashSet;

use anyhow::Result;
use bstr::ByteSlice;

use super::{FileChange, History, Order};
use crate::model::{Entry, ProjectPath, Slot, StateId};
use crate::text;

/// A larger file is not compared by its lines.
const LARGEST_COMPARED: u64 = 2 << 20;

impl History {
    /// Returns whether today's files keep anything of what a change did to one file: a line that it
    /// added, or the absence of one that it removed. Where that cannot be told, they are taken to.
    pub fn still_stands(&self, file: &FileChange) -> bool {
        self.check_standing(file).unwrap_or(true)
    }

    fn check_standing(&self, file: &FileChange) -> Result<bool> {
        let slot = self.present().slot(&file.path)?;
        if slot == Slot::Unobserved || slot.entry() == file.after() {
            return Ok(true);
        }
        let now = match slot.entry() {
            None => self.as_renamed(&file.path)?,
            now => now,
        };
        if now == file.after() {
            return Ok(true);
        }
        if now.is_none() || now == file.before() || file.after().is_none() {
            return Ok(false);
        }
        let (Some(before), Some(after), Some(now)) =
            (self.lines_of(file.before())?, self.lines_of(file.after())?, self.lines_of(now)?)
        else {
            return Ok(true);
        };
        if after.is_subset(&before) {
            return Ok(before == after || before.difference(&after).any(|line| !now.contains(line)));
        }
        Ok(after.difference(&before).any(|line| now.contains(line)))
    }

    /// Returns the last version of a file that went just as another with the same bytes came.
    fn as_renamed(&self, path: &ProjectPath) -> Result<Option<Entry>> {
        let last = self.edits_of(path, StateId::FIRST, Order::Descending)?.next().transpose()?;
        let Some((state, deletion)) = last else { return Ok(None) };
        let edits = self.state(state)?.edits;
        let twin = edits.iter().find(|it| it.before == Slot::Absent && it.after == deletion.before);
        Ok(twin.and_then(|twin| twin.after.entry()))
    }

    /// Returns a text's lines by their letters and digits, which a formatter leaves alone. `None`
    /// for a file that is binary or large.
    fn lines_of(&self, entry: Option<Entry>) -> Result<Option<HashSet<String>>> {
        if entry.map_or(Ok(0), |entry| self.content_size(entry.hash))? > LARGEST_COMPARED {
            return Ok(None);
        }
        let bytes = self.bytes_of(entry)?;
        let essence =
            |line: &[u8]| line.chars().filter(|it| it.is_alphanumeric()).collect::<String>();
        let lines = bytes.lines().map(essence).filter(|line| !line.is_empty());
        Ok((!text::is_binary(&bytes)).then(|| lines.collect()))
    }
}
