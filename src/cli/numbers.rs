//! Numbers move whenever something is recorded. So that a number means the row that the user saw,
//! the last list printed to each terminal is remembered.

use std::fs;
use std::io::{self, IsTerminal};
use std::path::{self, PathBuf};
use std::time::Duration;

use anyhow::{Result, anyhow, bail};

use super::context::is_or_was;
use super::output::note;
use super::{Context, NeedsDecision};
use crate::engine::project::Engine;
use crate::engine::query::{self, Point};
use crate::model::wording::one_line;
use crate::model::{Change, ChangeId, StateId};
use crate::platform;

/// A list this old has scrolled out of mind, and its terminal's name may be another's by now.
const REMEMBERED_FOR: Duration = Duration::from_secs(24 * 3600);

fn file(engine: &Engine) -> Option<PathBuf> {
    let name = (io::stdout().is_terminal() || io::stderr().is_terminal())
        .then(platform::terminal_name)??;
    Some(engine.location().dir().join("lists").join(name))
}

fn is_stale(file: &fs::Metadata) -> bool {
    file.modified().is_ok_and(|time| time.elapsed().is_ok_and(|age| age > REMEMBERED_FOR))
}

/// Notes which changes a list has just shown under which numbers.
pub fn remember(engine: &Engine, rows: &[(usize, ChangeId)]) {
    let Some(file) = file(engine) else { return };
    // If this fails, a number means what it means now, and the preview still shows which that is.
    if let Some(folder) = file.parent() {
        let _ = fs::create_dir(folder);
        let lists = fs::read_dir(folder).into_iter().flatten().flatten();
        lists
            .filter(|list| list.metadata().is_ok_and(|file| is_stale(&file)))
            .for_each(|list| drop(fs::remove_file(list.path())));
    }
    let _ = platform::replace_private_file(&file, &serde_json::to_vec(rows).unwrap_or_default());
}

/// The user has recorded something, and so knows that the numbers have moved.
pub fn forget(engine: &Engine) {
    let _ = file(engine).map(fs::remove_file);
}

fn remembered(engine: &Engine, number: usize) -> Option<ChangeId> {
    let file = file(engine).filter(|file| fs::metadata(file).is_ok_and(|file| !is_stale(&file)))?;
    let rows: Vec<(usize, ChangeId)> = serde_json::from_slice(&fs::read(file).ok()?).ok()?;
    rows.into_iter().find_map(|(shown, id)| (shown == number).then_some(id))
}

/// Git's `restore FILE` makes this a common slip.
fn mistaken_for_file(engine: &Engine, text: &str) -> Option<anyhow::Error> {
    let is_file = text.parse::<usize>().is_err() && is_or_was(engine, &path::absolute(text).ok()?);
    is_file.then(|| {
        anyhow!(
            "{text} is a path, and a change's number or id belongs here\n\
             hint: `whydid list --file {text}` shows its changes; undo and restore take one, with --only {text}"
        )
    })
}

/// Resolves what the user typed. Call it before recording anything. If the user will see no
/// preview, a number that has moved is refused.
pub fn resolve(engine: &Engine, text: &str, is_unpreviewed: bool) -> Result<Point> {
    let snapshot = engine.snapshot()?;
    let now = query::resolve_point(&snapshot, text)
        .map_err(|error| mistaken_for_file(engine, text).unwrap_or(error))?;
    let seen = text.parse().ok().and_then(|number| remembered(engine, number));
    let (Point::Change(current), Some(seen)) =
        (&now, seen.and_then(|id| query::get_change(&snapshot, id).ok()))
    else {
        return Ok(now);
    };
    if seen.id == current.id {
        return Ok(now);
    }
    let describe = |change: &Change| {
        anyhow::Ok(format!(
            "{} ({})",
            change.id,
            one_line(&query::change_title(&snapshot, change)?, 50)
        ))
    };
    if is_unpreviewed {
        bail!(NeedsDecision(format!(
            "{text} was {} in the list you saw, and is now {}; nothing was written\nhint: give the id instead",
            describe(&seen)?,
            describe(current)?
        )));
    }
    note(format_args!(
        "Changes were recorded since your last list. {text} means the row you saw: {}",
        describe(&seen)?
    ));
    Ok(Point::Change(seen))
}

pub fn resolve_change(engine: &Engine, text: &str, is_unpreviewed: bool) -> Result<Change> {
    match resolve(engine, text, is_unpreviewed)? {
        Point::Change(change) => Ok(change),
        Point::State(state) => query::change_of(&engine.snapshot()?, state),
    }
}

/// The state at a point, or just `before` it. The present line's name means the disk as it is now.
pub fn resolve_state(
    context: &Context,
    engine: &Engine,
    text: &str,
    before: bool,
    is_unpreviewed: bool,
) -> Result<StateId> {
    if query::get_head(&engine.snapshot()?)?.line == text {
        context.catch_up(engine);
    }
    let point = resolve(engine, text, is_unpreviewed)?;
    if before { query::state_before(&engine.snapshot()?, &point) } else { Ok(point.state()) }
}
