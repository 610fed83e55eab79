//! Finds the recent changes that have no summary, and gives each its summary once.

use std::collections::{BTreeMap, BTreeSet, HashSet};
use std::time::Duration;

use anyhow::Result;

use super::client::Client;
use super::explainer::Explainer;
use super::material::{author_of, turn_of};
use super::routing::{RouteError, Router};
use super::summarize::summarize;
use crate::config::{lock_beside, try_lock_beside};
use crate::engine::project::Engine;
use crate::engine::query;
use crate::model::{ChangeId, Provider, Summary, Time};

/// Older changes are left unrated, so that choosing a provider does not send it the whole history.
const MAX_AGE: Duration = Duration::from_secs(24 * 60 * 60);

/// Only this many of the latest changes are looked at.
const MAX_CHANGES: usize = 100;

/// A change is given up after this many failures, so that it is not paid for without end.
const MAX_FAILURES: u32 = 6;

/// Holds the summaries that are due, and when the next will be.
#[derive(Debug, Default, PartialEq)]
pub struct Backlog {
    /// The changes that can be summarised now, newest first.
    pub ready: Vec<ChangeId>,
    /// When more may be, if nothing else is recorded.
    pub look_again: Option<Time>,
}

/// Says what to do about the backlog when other processes are at work on it.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum WhenBusy {
    /// Leave it to them, if one is already waiting to look at it again.
    Leave,
    /// Wait until they are done, and then look.
    Wait,
}

/// Holds the recent changes that should have a summary, and have none.
#[derive(Default)]
pub(super) struct Unsummarized {
    /// Those that have a recipient, newest first.
    pub waiting: Vec<Waiting>,
    /// How many cannot be sent on the route that made them, by the reason.
    pub held_back: BTreeMap<RouteError, usize>,
}

/// Describes a change that waits for its summary.
pub(super) struct Waiting {
    change: ChangeId,
    /// When it finished, or will if nothing is added to it.
    finished: Time,
    pub provider: Provider,
}

/// Returns the summaries that are due. A change is left out while its provider cannot be asked, and
/// all are once the monthly limit is reached.
pub fn summary_backlog(explainer: &Explainer) -> Result<Backlog> {
    let client = Client::new(explainer)?;
    let mut backlog = Backlog::default();
    if client.settings.provider == Provider::Off {
        return Ok(backlog);
    }
    let mut waiting = find_unsummarized(explainer.engine, &client.router)?.waiting;
    let mut providers: BTreeSet<_> = waiting.iter().map(|change| change.provider).collect();
    providers.retain(|provider| client.check_ready(*provider).is_ok());
    waiting.retain(|change| providers.contains(&change.provider));
    if waiting.is_empty() {
        return Ok(backlog);
    }
    let usage = client.usage()?;
    if client.has_reached_limit(&usage) {
        return Ok(backlog);
    }
    let now = explainer.engine.now();
    for Waiting { change, finished, provider } in waiting {
        let due = finished.max(usage.paused_until(provider));
        if due <= now {
            backlog.ready.push(change);
        } else if backlog.look_again.is_none_or(|earliest| due < earliest) {
            backlog.look_again = Some(due);
        }
    }
    Ok(backlog)
}

/// Finds the recent edits that still stand and have no summary, and who may be asked about each.
pub(super) fn find_unsummarized(engine: &Engine, router: &Router) -> Result<Unsummarized> {
    let snapshot = engine.snapshot()?;
    let quiet_period = engine.config().quiet_period();
    let oldest = engine.now() - MAX_AGE;
    let mut found = Unsummarized::default();
    for change in query::all_changes(&snapshot)?.take(MAX_CHANGES) {
        let change = change?;
        if change.time < oldest
            || !change.cause.is_edit()
            || query::get_summary(&snapshot, change.id)?.is_some()
        {
            continue;
        }
        let author = match turn_of(&snapshot, &change)? {
            Some(turn) => Some(author_of(engine, &snapshot, &turn)?),
            None => None,
        };
        if author.as_ref().is_some_and(|author| author.evidence.is_ai_off)
            || query::failed_summaries(&snapshot, change.id)? >= MAX_FAILURES
            || query::undone_by(&snapshot, &change)?.is_some()
        {
            continue;
        }
        match router.recipient_for(author.as_ref()) {
            Ok(Some(recipient)) => found.waiting.push(Waiting {
                change: change.id,
                finished: query::finished_at(&snapshot, &change, quiet_period)?,
                provider: recipient.provider,
            }),
            Ok(None) => {}
            Err(reason) => *found.held_back.entry(reason).or_default() += 1,
        }
    }
    Ok(found)
}

/// Tries each change of the backlog once, and tells `report` how it went. One process does this at
/// a time and one more may wait; `when_busy` says what any other does.
pub fn work_off_backlog(
    explainer: &Explainer,
    when_busy: WhenBusy,
    mut report: impl FnMut(ChangeId, Result<Summary>) -> Result<()>,
) -> Result<()> {
    let dir = explainer.engine.location().dir();
    let waiter_lock = try_lock_beside(&dir.join("summaries-next"))?;
    if waiter_lock.is_none() && when_busy == WhenBusy::Leave {
        return Ok(());
    }
    let _worker_lock = lock_beside(&dir.join("summaries"))?;
    drop(waiter_lock);

    let mut tried = HashSet::new();
    loop {
        // The backlog is read anew each time, so that turning summaries off stops them at once.
        let ready = summary_backlog(explainer)?.ready;
        let Some(id) = ready.into_iter().find(|id| !tried.contains(id)) else { return Ok(()) };
        tried.insert(id);
        let change = query::get_change(&explainer.engine.snapshot()?, id)?;
        report(id, summarize(explainer, &change))?;
    }
}
