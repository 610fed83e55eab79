//! Turning what was and what is at one name into file edits.

use anyhow::Result;

use super::dir_context::DirContext;
use super::store::{Difference, Memory};
use crate::model::{Edit, ProjectPath, Seen, Slot, Time};

/// Reports the edits that follow from the entry at `name` going from `old` to `new` at `time`.
pub(super) fn report_edits(
    store: &dyn Memory,
    context: &DirContext,
    name: &[u8],
    old: Option<Seen>,
    new: Option<Seen>,
    time: Time,
) -> Result<()> {
    if is_dir(old) && !is_dir(new) {
        let after = new.map_or(Slot::Absent, Seen::slot_inside);
        report_lost_dir(store, context.path.join(name), after, context.changed)?;
    }
    let before = old.map_or(context.unseen_slot, Seen::slot);
    let after = new.map_or(Slot::Absent, Seen::slot);
    if before != after && (before.entry().is_some() || after.entry().is_some()) {
        store.note_edit(Edit::new(context.path.join(name), before, after, time));
    }
    Ok(())
}

fn is_dir(seen: Option<Seen>) -> bool {
    matches!(seen, Some(Seen::Folder { .. }))
}

/// Reports that a directory is gone or out of view: every file below it goes to the slot `after`, and
/// its rows are removed.
fn report_lost_dir(store: &dyn Memory, dir: ProjectPath, after: Slot, time: Time) -> Result<()> {
    for item in store.folder(&dir)?.unwrap_or_default().items {
        let path = dir.join(&item.name);
        match item.seen {
            Seen::Folder { .. } => report_lost_dir(store, path, after, time)?,
            Seen::File { entry, .. } => {
                store.note_edit(Edit::new(path, Slot::Present(entry), after, time));
            }
            Seen::Ignored { .. } | Seen::Unprotected(_) => {}
        }
    }
    store.note_folder(dir, None, Difference::Content)
}
