//! Gets the disk recorded: by the watcher if it answers, or else in this process.

use std::time::Duration;

use anyhow::Result;

use super::request::RecordRequest;
use super::{changes, record_disk};
use crate::engine::project::{
    self, Checkpoint, Engine, Spool, SpoolMessage, SpooledRequest, WatcherInfo,
};
use crate::engine::query;
use crate::model::{Change, Event};

/// How long a live watcher gets to answer before this process does the work itself.
const WATCHER_TIMEOUT: Duration = Duration::from_millis(700);

/// Makes sure that everything on disk now is recorded: by a live watcher, which pays only for
/// the files that changed, or else by a scan.
pub fn catch_up(engine: &Engine) -> Result<()> {
    submit(engine, SpoolMessage::default())
}

/// Records what is pending on disk and then takes in `events`, so that they are an exact boundary.
pub fn report_events(engine: &Engine, events: &[Event]) -> Result<()> {
    submit(engine, SpoolMessage { events: events.to_vec(), ..SpoolMessage::default() })
}

/// Catches up, and closes and returns the newest change, if it is newer than the last checkpoint.
pub fn checkpoint(engine: &Engine, message: Option<String>) -> Result<Option<Change>> {
    let last_checkpoint = query::get_head(&engine.snapshot()?)?.checkpointed;
    submit(
        engine,
        SpoolMessage { checkpoint: Some(Checkpoint { message }), ..SpoolMessage::default() },
    )?;
    let snapshot = engine.snapshot()?;
    let newest = query::change_at(&snapshot, query::get_head(&snapshot)?.checkpointed)?;
    Ok(changes::can_checkpoint(&newest, last_checkpoint).then_some(newest))
}

/// Runs `edit` between two checkpoints. This keeps whydid's own edits of the agents' files out of
/// the user's bursts of edits.
pub fn as_one_change<T>(engine: &Engine, edit: impl FnOnce() -> Result<T>) -> Result<T> {
    checkpoint(engine, None)?;
    let outcome = edit();
    checkpoint(engine, None)?;
    outcome
}

/// Returns once a spooled request has been recorded, by the `watcher` or else by this process.
pub fn wait_recorded(
    engine: &Engine,
    request: SpooledRequest,
    watcher: Option<&WatcherInfo>,
) -> Result<()> {
    let is_answered =
        watcher.is_some_and(WatcherInfo::is_listening) && request.wait_for_answer(WATCHER_TIMEOUT);
    if !is_answered {
        return record_here(engine, watcher, None);
    }
    engine.mark_caught_up();
    Ok(())
}

/// Gets the disk recorded, and then the message taken in.
fn submit(engine: &Engine, message: SpoolMessage) -> Result<()> {
    let watcher = project::watcher_info(engine.location());
    // A failure to ask only means doing the work here, which reports the cause better.
    if watcher.as_ref().is_some_and(WatcherInfo::is_listening)
        && let Ok(request) = Spool::of(engine.location()).post_message(&message)
    {
        return wait_recorded(engine, request, watcher.as_ref());
    }
    record_here(engine, watcher.as_ref(), Some(message))
}

/// Records everything in this process, with a message that was not spooled if there is one.
fn record_here(
    engine: &Engine,
    watcher: Option<&WatcherInfo>,
    unspooled: Option<SpoolMessage>,
) -> Result<()> {
    let is_catch_up = watcher.is_none_or(|watcher| !watcher.ready);
    let request = RecordRequest { is_catch_up, ..RecordRequest::everything() };
    record_disk::record_with_message(engine, &request, &(), unspooled)?;
    engine.mark_caught_up();
    Ok(())
}
