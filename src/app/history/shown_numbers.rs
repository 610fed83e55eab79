//! Remembers the last list that each terminal showed. Numbers move whenever something is recorded,
//! and a number that the user types must mean the row that they saw.

use std::fs;
use std::path::{Path, PathBuf};
use std::time::Duration;

use crate::app::caller::Caller;
use crate::engine::project::Engine;
use crate::model::ChangeId;
use crate::platform;

/// How long a list is remembered. By then the user has forgotten it, and its terminal's name may
/// belong to another terminal.
const REMEMBERED_FOR: Duration = Duration::from_secs(24 * 3600);

/// Notes which changes a list has just shown to the caller, and under which numbers.
pub(super) fn remember_numbers(engine: &Engine, caller: &Caller, rows: &[(usize, ChangeId)]) {
    let Some(file) = list_file(engine, caller) else { return };
    // If this fails, a number means what it means now, and the preview still shows which that is.
    if let Some(dir) = file.parent() {
        let _ = fs::create_dir(dir);
        remove_stale_lists(dir);
    }
    let _ = platform::replace_private_file(&file, &serde_json::to_vec(rows).unwrap_or_default());
}

/// Forgets the caller's last list. Call it when the user has recorded something, and so knows that
/// the numbers have moved.
pub fn forget_numbers(engine: &Engine, caller: &Caller) {
    if let Some(file) = list_file(engine, caller) {
        let _ = fs::remove_file(file);
    }
}

/// Returns the change that the caller's last list showed under `number`.
pub(super) fn shown_under(engine: &Engine, caller: &Caller, number: usize) -> Option<ChangeId> {
    let file = list_file(engine, caller)?;
    if is_stale(&fs::metadata(&file).ok()?) {
        return None;
    }
    let rows: Vec<(usize, ChangeId)> = serde_json::from_slice(&fs::read(file).ok()?).ok()?;
    rows.into_iter().find(|(shown, _)| *shown == number).map(|(_, id)| id)
}

fn list_file(engine: &Engine, caller: &Caller) -> Option<PathBuf> {
    let terminal = caller.terminal.as_ref()?;
    Some(engine.location().dir().join("lists").join(terminal))
}

fn remove_stale_lists(dir: &Path) {
    let Ok(lists) = fs::read_dir(dir) else { return };
    for list in lists.flatten() {
        if list.metadata().is_ok_and(|metadata| is_stale(&metadata)) {
            let _ = fs::remove_file(list.path());
        }
    }
}

fn is_stale(list: &fs::Metadata) -> bool {
    list.modified().is_ok_and(|time| time.elapsed().is_ok_and(|age| age > REMEMBERED_FOR))
}
