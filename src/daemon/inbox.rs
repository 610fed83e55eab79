//! Gathers what the watcher has heard of and not yet recorded, and decides when that falls due.

use std::sync::{Mutex, MutexGuard, PoisonError};
use std::time::{Duration, Instant};

use tokio::sync::Notify;

use crate::engine::record::RecordRequest;

/// How long writes must pause before a state is saved.
const DEBOUNCE: Duration = Duration::from_millis(50);

/// How long a write waits to be saved while writes never pause.
const LONGEST_WAIT: Duration = Duration::from_secs(1);

/// How long after the last write everything is scanned once. Some writes raise no event, such as
/// those through a memory map or a hard link.
const FULL_SCAN_AFTER: Duration = Duration::from_secs(30);

/// Takes work from any thread, and hands it to the watcher's loop in batches.
#[derive(Default)]
pub(super) struct Inbox {
    pending: Mutex<Pending>,
    changed: Notify,
}

#[derive(Default)]
struct Pending {
    request: RecordRequest,
    writes: Option<Writes>,
    full_scan_at: Option<Instant>,
    is_urgent: bool,
    is_stopping: bool,
}

/// Says when the first and the latest of the unrecorded writes were heard of.
#[derive(Clone, Copy)]
struct Writes {
    first: Instant,
    latest: Instant,
}

impl Pending {
    /// Returns when the watcher is next to record, unless something urgent comes first.
    fn due(&self) -> Option<Instant> {
        match self.writes {
            Some(writes) => Some((writes.latest + DEBOUNCE).min(writes.first + LONGEST_WAIT)),
            None => self.full_scan_at,
        }
    }

    /// Takes all that is pending, if it is urgent or due by `now`.
    fn take_due(&mut self, now: Instant) -> Option<RecordRequest> {
        let is_due = self.is_urgent || self.due().is_some_and(|due| due <= now);
        if self.full_scan_at.take_if(|time| *time <= now).is_some() {
            self.request = RecordRequest::everything();
        }
        if !is_due {
            return None;
        }
        self.is_urgent = false;
        self.writes = None;
        Some(std::mem::take(&mut self.request))
    }
}

impl Inbox {
    fn pending(&self) -> MutexGuard<'_, Pending> {
        self.pending.lock().unwrap_or_else(PoisonError::into_inner)
    }

    /// Adds something that can wait for writes to pause.
    pub(super) fn add(&self, update: impl FnOnce(&mut RecordRequest)) {
        let mut pending = self.pending();
        let now = Instant::now();
        update(&mut pending.request);
        pending.full_scan_at = Some(now + FULL_SCAN_AFTER);
        if let Some(writes) = &mut pending.writes {
            // This only postpones the due time, which the waiter sees when it wakes.
            writes.latest = now;
        } else {
            pending.writes = Some(Writes { first: now, latest: now });
            self.changed.notify_one();
        }
    }

    /// Adds something that somebody is waiting for.
    pub(super) fn add_urgent(&self, update: impl FnOnce(&mut RecordRequest)) {
        let mut pending = self.pending();
        update(&mut pending.request);
        pending.is_urgent = true;
        self.changed.notify_one();
    }

    /// Asks the watcher to record once more and end.
    pub(super) fn stop(&self) {
        self.pending().is_stopping = true;
        self.add_urgent(|_| ());
    }

    pub(super) fn is_stopping(&self) -> bool {
        self.pending().is_stopping
    }

    /// Waits until something is due, and takes all that is pending.
    pub(super) async fn next(&self) -> RecordRequest {
        loop {
            let due = {
                let mut pending = self.pending();
                if let Some(request) = pending.take_due(Instant::now()) {
                    return request;
                }
                pending.due()
            };
            match due {
                Some(due) => {
                    let _ = tokio::time::timeout_at(due.into(), self.changed.notified()).await;
                }
                None => self.changed.notified().await,
            }
        }
    }

    /// Waits for `duration`, unless the watcher is stopped first.
    pub(super) async fn sleep_unless_stopped(&self, duration: Duration) {
        let stopped = async {
            while !self.is_stopping() {
                self.changed.notified().await;
            }
        };
        let _ = tokio::time::timeout(duration, stopped).await;
    }
}
