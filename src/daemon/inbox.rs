//! What the watcher has heard of and not yet recorded, and when that falls due.

use std::sync::{Mutex, MutexGuard, PoisonError};
use std::time::{Duration, Instant};

use tokio::sync::Notify;

use crate::engine::record::RecordRequest;

/// A state is saved once writes have paused this long, and at least this often while they go on.
const PAUSE: Duration = Duration::from_millis(50);

const LONGEST_WAIT: Duration = Duration::from_secs(1);

/// Some writes raise no event, such as those through a memory map or a hard link. So when work has
/// rested this long, everything is looked at once.
const SWEEP_AFTER: Duration = Duration::from_secs(30);

#[derive(Default)]
pub struct Inbox {
    pending: Mutex<Pending>,
    changed: Notify,
}

#[derive(Default)]
struct Pending {
    look: RecordRequest,
    /// When the first and the latest write were heard of.
    writes: Option<(Instant, Instant)>,
    sweep: Option<Instant>,
    is_urgent: bool,
    is_stopping: bool,
}

impl Inbox {
    fn pending(&self) -> MutexGuard<'_, Pending> {
        self.pending.lock().unwrap_or_else(PoisonError::into_inner)
    }

    /// Adds something that can wait for writes to pause.
    pub fn add(&self, update: impl FnOnce(&mut RecordRequest)) {
        let (mut pending, now) = (self.pending(), Instant::now());
        update(&mut pending.look);
        let first = pending.writes.map(|(first, _)| first);
        (pending.writes, pending.sweep) =
            (Some((first.unwrap_or(now), now)), Some(now + SWEEP_AFTER));
        // Later writes only put the time off, which the waiter sees when it wakes.
        if first.is_none() {
            self.changed.notify_one();
        }
    }

    /// Adds something that somebody is waiting for.
    pub fn add_urgent(&self, update: impl FnOnce(&mut RecordRequest)) {
        let mut pending = self.pending();
        update(&mut pending.look);
        pending.is_urgent = true;
        self.changed.notify_one();
    }

    pub fn stop(&self) {
        self.pending().is_stopping = true;
        self.add_urgent(|_| ());
    }

    pub fn is_stopping(&self) -> bool {
        self.pending().is_stopping
    }

    /// Waits until something is due, and takes all that is pending.
    pub async fn next(&self) -> RecordRequest {
        loop {
            let due = {
                let mut pending = self.pending();
                let due =
                    pending.writes.map(|(first, last)| (last + PAUSE).min(first + LONGEST_WAIT));
                let due = due.or(pending.sweep);
                if pending.sweep.take_if(|sweep| *sweep <= Instant::now()).is_some() {
                    pending.look = RecordRequest::everything();
                }
                if pending.is_urgent || due.is_some_and(|due| due <= Instant::now()) {
                    (pending.is_urgent, pending.writes) = (false, None);
                    return std::mem::take(&mut pending.look);
                }
                due
            };
            match due {
                Some(due) => {
                    drop(tokio::time::timeout_at(due.into(), self.changed.notified()).await)
                }
                None => self.changed.notified().await,
            }
        }
    }

    /// Waits for `time`, unless the watcher is stopped first.
    pub async fn rest(&self, time: Duration) {
        let stopped = async {
            while !self.is_stopping() {
                self.changed.notified().await;
            }
        };
        let _ = tokio::time::timeout(time, stopped).await;
    }
}
