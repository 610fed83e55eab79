//! Turning what was and what is at one name into file edits.

use anyhow::Result;

use super::dir_context::DirContext;
use super::store::{RowChange, ScanStore};
use crate::model::{Edit, ProjectPath, ScanEntry, Slot, Time};

/// Reports the edits that follow from the entry at `name` going from `old` to `new` at `time`.
pub(super) fn report_edits(
    store: &dyn ScanStore,
    context: &DirContext,
    name: &[u8],
    old: Option<ScanEntry>,
    new: Option<ScanEntry>,
    time: Time,
) -> Result<()> {
    if is_dir(old) && !is_dir(new) {
        let after = new.map_or(Slot::Absent, ScanEntry::slot_inside);
        report_lost_dir(store, context.path.join(name), after, context.changed)?;
    }
    let before = old.map_or(context.unseen_slot, ScanEntry::slot);
    let after = new.map_or(Slot::Absent, ScanEntry::slot);
    if before != after && (before.entry().is_some() || after.entry().is_some()) {
        store.report_edit(Edit::new(context.path.join(name), before, after, time));
    }
    Ok(())
}

fn is_dir(seen: Option<ScanEntry>) -> bool {
    matches!(seen, Some(ScanEntry::Dir { .. }))
}

/// Reports that a directory is gone or out of view: every file below it goes to the slot `after`, and
/// its rows are removed.
fn report_lost_dir(store: &dyn ScanStore, dir: ProjectPath, after: Slot, time: Time) -> Result<()> {
    for item in store.dir_row(&dir)?.unwrap_or_default().items {
        let path = dir.join(&item.name);
        match item.seen {
            ScanEntry::Dir { .. } => report_lost_dir(store, path, after, time)?,
            ScanEntry::File { entry, .. } => {
                store.report_edit(Edit::new(path, Slot::Present(entry), after, time));
            }
            ScanEntry::Ignored { .. } | ScanEntry::Unprotected(_) => {}
        }
    }
    store.report_dir_row(dir, None, RowChange::Changed)
}
