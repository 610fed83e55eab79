//! Reads the databases of a history that recorded their side files as files of their own.
//!
//! A database is recorded with its log folded in, so only a history that began under an older whydid
//! has such files. No plan writes them.

use anyhow::Result;

use crate::engine::query;
use crate::model::{ContentHash, Entry, LARGEST_FILE, ProjectPath, StateId};
use crate::store::{self, Snapshot};
use crate::worktree::database::{self, WAL_SUFFIX};

/// A recorded database with its recorded log folded in. The store does not hold these bytes.
pub(super) struct FoldedDatabase {
    pub path: ProjectPath,
    pub entry: Entry,
    pub bytes: Vec<u8>,
}

/// Returns whether a recorded file was a database's side file at `state`.
pub(super) fn is_side_file(snapshot: &Snapshot, path: &ProjectPath, state: StateId) -> bool {
    database::is_side_file(path.name(), |sibling_name| {
        let sibling = path.parent().unwrap_or_default().join(sibling_name);
        let entry = query::slot_at(snapshot, &sibling, state).ok().and_then(|slot| slot.entry());
        query::entry_bytes(snapshot, entry).unwrap_or_default()
    })
}

/// Returns the database that a recorded log belongs to, as it was at `state` with that log folded
/// in. It returns `None` if `log` is empty or not a log, or if the database was not recorded.
pub(super) fn fold_log(
    snapshot: &Snapshot,
    log: &ProjectPath,
    state: StateId,
) -> Result<Option<FoldedDatabase>> {
    let Some(path) = log.as_bytes().strip_suffix(WAL_SUFFIX).map(ProjectPath::new) else {
        return Ok(None);
    };
    let Some(recorded) = query::slot_at(snapshot, &path, state)?.entry() else { return Ok(None) };
    let mut bytes = store::read_blob(snapshot, recorded.hash)?;
    let log_bytes = query::entry_bytes(snapshot, query::slot_at(snapshot, log, state)?.entry())?;
    database::fold_wal(&mut bytes, &log_bytes[..], LARGEST_FILE)?;
    let entry = Entry { hash: ContentHash::of(&bytes), ..recorded };
    Ok((entry != recorded).then_some(FoldedDatabase { path, entry, bytes }))
}
