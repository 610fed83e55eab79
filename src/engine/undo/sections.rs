//! Undoing around whydid's own section of a context file, which is never in the way.

use std::collections::BTreeMap;

use anyhow::Result;

use super::file::{Filling, Outcome};
use super::ground::Ground;
use crate::engine::sections::peoples_part;
use crate::engine::{FOLDER_NOTES, Run};
use crate::model::{Entry, ProjectPath};
use crate::text;

impl Ground<'_> {
    /// Undoes what people wrote, and keeps the section as it is `now`.
    pub(super) fn undo_around_section(
        &mut self,
        path: &ProjectPath,
        run: &Run,
        now: Option<Entry>,
        filling: Filling,
    ) -> Result<Outcome> {
        let (before, after) = (self.without_section(run.before)?, self.without_section(run.after)?);
        let (theirs, present) = (self.without_section(now)?, self.read(now)?);
        let mut outcome =
            self.undo_whole_run(path, &Run { before, after, ..*run }, theirs, filling)?;
        outcome.stops.iter_mut().for_each(|stop| stop.run = *run);
        outcome.entry = match (outcome.entry, now.zip(text::section_of(&present))) {
            (undone, _) if undone == theirs => now,
            _ if now == run.after => run.before,
            (undone, Some((now, section))) => {
                let bytes = text::with_section(&self.read(undone)?, section);
                Some(self.make(bytes, undone.unwrap_or(now)))
            }
            (undone, None) => undone,
        };
        Ok(outcome)
    }

    /// Removes whydid's notes from the folders that a file is to replace.
    pub(super) fn clear_notes_for(
        &mut self,
        wanted: &mut BTreeMap<ProjectPath, Option<Entry>>,
    ) -> Result<()> {
        let is_replaced = |path: &&ProjectPath| {
            path.ancestors().any(|folder| matches!(wanted.get(&folder), Some(Some(_))))
        };
        let folders = wanted.keys().filter(is_replaced).filter_map(ProjectPath::parent);
        for notes in folders.map(|folder| folder.join(FOLDER_NOTES.as_bytes())).collect::<Vec<_>>()
        {
            let entry = wanted.get(&notes).copied().unwrap_or(self.slot(&notes)?.entry());
            if entry.is_some() && self.without_section(entry)?.is_none() {
                wanted.insert(notes, None);
            }
        }
        Ok(())
    }

    fn without_section(&mut self, entry: Option<Entry>) -> Result<Option<Entry>> {
        let Some(entry) = entry else { return Ok(None) };
        Ok(peoples_part(&self.read(Some(entry))?).map(|bytes| self.make(bytes, entry)))
    }
}
