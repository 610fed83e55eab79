//! Finds the change or state that the user named by a number, an id, a milestone or a branch.
//!
//! Resolve a name before recording anything, since recording moves the numbers.

use std::path::Path;

use anyhow::Result;

use super::shown_numbers;
use crate::app::caller::Caller;
use crate::engine::project::Engine;
use crate::engine::query::{self, Point};
use crate::model::wording::one_line;
use crate::model::{Change, Error, ErrorKind, Hint, StateId};
use crate::store::{Order, Snapshot};

/// Says what to do with a number that has moved since the caller's last list.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum IfMoved {
    /// Takes the row that the user saw, and tells them so.
    UseShownRow,
    /// Fails with [`ErrorKind::NeedsDecision`]. This is for a write that the user will not preview.
    Refuse,
}

/// Says which state a change stands for.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Side {
    Before,
    After,
}

/// Returns the change or state that `name` refers to.
pub fn resolve_point(
    engine: &Engine,
    caller: &Caller,
    name: &str,
    if_moved: IfMoved,
) -> Result<Point> {
    let snapshot = engine.snapshot()?;
    let point = match query::resolve_point(&snapshot, name) {
        Ok(point) => point,
        Err(_) if names_a_path(engine, caller, name) => return Err(path_is_no_change(name).into()),
        Err(error) => return Err(error),
    };
    let Point::Change(current) = &point else { return Ok(point) };
    let Ok(number) = name.parse() else { return Ok(point) };
    let shown = shown_numbers::shown_under(engine, caller, number)
        .and_then(|id| query::get_change(&snapshot, id).ok());
    let Some(shown) = shown.filter(|shown| shown.id != current.id) else { return Ok(point) };

    let was = id_and_title(&snapshot, &shown)?;
    if if_moved == IfMoved::Refuse {
        let is = id_and_title(&snapshot, current)?;
        let message =
            format!("{name} was {was} in the list you saw, and is now {is}; nothing was written");
        let hint = Hint::advice("give the id instead");
        return Err(Error::new(ErrorKind::NeedsDecision, message).hint(hint).into());
    }
    caller.note(format!(
        "Changes were recorded since your last list. {name} means the row you saw: {was}"
    ));
    Ok(Point::Change(shown))
}

/// Returns the change that `name` refers to. A state stands for the change that it is part of.
pub fn resolve_change(
    engine: &Engine,
    caller: &Caller,
    name: &str,
    if_moved: IfMoved,
) -> Result<Change> {
    match resolve_point(engine, caller, name, if_moved)? {
        Point::Change(change) => Ok(change),
        Point::State(state) => query::change_of(&engine.snapshot()?, state),
    }
}

/// Returns the state on one side of what `name` refers to. The current branch's name means the disk
/// as it is now, so for that name it records the latest edits first.
pub fn resolve_state(
    engine: &Engine,
    caller: &Caller,
    name: &str,
    side: Side,
    if_moved: IfMoved,
) -> Result<StateId> {
    if query::get_head(&engine.snapshot()?)?.branch == name {
        caller.catch_up(engine);
    }
    let point = resolve_point(engine, caller, name, if_moved)?;
    match side {
        Side::Before => query::state_before(&engine.snapshot()?, &point),
        Side::After => Ok(point.state()),
    }
}

/// Returns whether there is something at an absolute path, or the history has a file that was there.
pub fn is_known_path(engine: &Engine, path: &Path) -> bool {
    path.symlink_metadata().is_ok() || was_recorded(engine, path).unwrap_or(false)
}

/// Returns whether the history has a file at an absolute path, or `None` if that cannot be told.
fn was_recorded(engine: &Engine, path: &Path) -> Option<bool> {
    let path = engine.location().project_path(path)?;
    let snapshot = engine.snapshot().ok()?;
    let is_present = query::current_files(&snapshot).slot(&path).ok()?.entry().is_some();
    let mut edits =
        query::edits_of(&snapshot, &path, StateId::default(), Order::Descending).ok()?;
    Some(is_present || edits.next().is_some())
}

/// Returns whether `name` is a path and no number. `git restore FILE` makes that a common slip.
fn names_a_path(engine: &Engine, caller: &Caller, name: &str) -> bool {
    let Some(dir) = &caller.dir else { return false };
    !name.is_empty() && name.parse::<usize>().is_err() && is_known_path(engine, &dir.join(name))
}

fn path_is_no_change(path: &str) -> Error {
    let message = format!("{path} is a path, and a change's number or id belongs here");
    Error::new(ErrorKind::InvalidInput, message).hint(Hint::run(
        format!("whydid list --file {path}"),
        format!("shows its changes; undo and restore take one, with --only {path}"),
    ))
}

fn id_and_title(snapshot: &Snapshot, change: &Change) -> Result<String> {
    Ok(format!("{} ({})", change.id, one_line(&query::change_title(snapshot, change)?, 50)))
}
