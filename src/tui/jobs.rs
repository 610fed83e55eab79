//! Work that stays off the UI thread.

use std::sync::atomic::{AtomicUsize, Ordering};
use std::sync::{Arc, Mutex, MutexGuard, PoisonError};
use std::thread::{self, ThreadId};
use std::time::{Duration, Instant};

/// Tells the event loop that there is something to collect.
#[derive(Clone)]
pub struct Waker {
    wake: Arc<dyn Fn() + Send + Sync>,
    running_jobs: Arc<AtomicUsize>,
}

impl Waker {
    pub fn new(wake: impl Fn() + Send + Sync + 'static) -> Self {
        Self { wake: Arc::new(wake), running_jobs: Arc::default() }
    }

    pub fn wake(&self) {
        (self.wake)();
    }

    pub fn has_running_jobs(&self) -> bool {
        self.running_jobs.load(Ordering::SeqCst) > 0
    }

    pub fn wait_for_jobs(&self, at_most: Duration) {
        let started = Instant::now();
        wait_while(|| self.has_running_jobs() && started.elapsed() < at_most);
    }
}

fn wait_while(condition: impl Fn() -> bool) {
    while condition() {
        thread::sleep(Duration::from_millis(2));
    }
}

/// The threads that are doing something which must not be cut short.
static WRITERS: Mutex<Vec<ThreadId>> = Mutex::new(Vec::new());

/// Runs `write`, for which a panic on any other thread waits before it ends the process.
pub fn uninterrupted<T>(write: impl FnOnce() -> T) -> T {
    let id = thread::current().id();
    lock(&WRITERS).push(id);
    let result = write();
    lock(&WRITERS).retain(|other| *other != id);
    result
}

/// Waits for the other threads' writes. One of them may need a lock that this thread holds.
pub fn wait_for_other_writers(at_most: Duration) {
    let id = thread::current().id();
    lock(&WRITERS).retain(|other| *other != id);
    let started = Instant::now();
    wait_while(|| !lock(&WRITERS).is_empty() && started.elapsed() < at_most);
}

/// Carries a dialog's answer back to the pane that opened it.
pub struct Reply<T>(Arc<Mutex<Option<T>>>);

impl<T> Default for Reply<T> {
    fn default() -> Self {
        Self(Arc::default())
    }
}

impl<T> Clone for Reply<T> {
    fn clone(&self) -> Self {
        Self(self.0.clone())
    }
}

impl<T> Reply<T> {
    pub fn send(&self, answer: T) {
        *lock(&self.0) = Some(answer);
    }

    pub fn take(&self) -> Option<T> {
        lock(&self.0).take()
    }
}

/// A place for one kind of background work. It holds one waiting request, which the next replaces,
/// and hands back only the answer to the newest, so a held key queues nothing stale.
pub struct Job<T>(Arc<Mutex<Slot<T>>>);

struct Slot<T> {
    waiting: Option<Box<dyn FnOnce() -> T + Send>>,
    is_running: bool,
    answer: Option<T>,
}

impl<T> Default for Job<T> {
    fn default() -> Self {
        Self(Arc::new(Mutex::new(Slot { waiting: None, is_running: false, answer: None })))
    }
}

/// Locks a mutex, even one that a panic has poisoned.
pub fn lock<T>(shared: &Mutex<T>) -> MutexGuard<'_, T> {
    shared.lock().unwrap_or_else(PoisonError::into_inner)
}

impl<T: Send + 'static> Job<T> {
    /// Runs `work` on another thread, after the work that is running, and in place of any that waits.
    pub fn start(&self, waker: &Waker, work: impl FnOnce() -> T + Send + 'static) {
        let mut slot = lock(&self.0);
        slot.waiting = Some(Box::new(work));
        slot.answer = None;
        if std::mem::replace(&mut slot.is_running, true) {
            return;
        }
        let shared = self.0.clone();
        let waker = waker.clone();
        waker.running_jobs.fetch_add(1, Ordering::SeqCst);
        thread::spawn(move || {
            let mut slot = lock(&shared);
            let mut answer = None;
            while let Some(work) = slot.waiting.take() {
                drop(slot);
                answer = Some(work());
                slot = lock(&shared);
            }
            slot.answer = answer;
            slot.is_running = false;
            drop(slot);
            waker.running_jobs.fetch_sub(1, Ordering::SeqCst);
            waker.wake();
        });
    }

    /// Takes the answer to the newest request, if it has come.
    pub fn take(&self) -> Option<T> {
        lock(&self.0).answer.take()
    }

    pub fn wait(&self) {
        wait_while(|| lock(&self.0).is_running);
    }

    /// Returns whether the job was started and its answer has not been taken yet.
    pub fn is_busy(&self) -> bool {
        let slot = lock(&self.0);
        slot.is_running || slot.answer.is_some()
    }
}

#[cfg(test)]
mod tests {
    use std::sync::mpsc;

    use super::*;

    #[test]
    fn the_newest_request_replaces_the_waiting_one() {
        let (woken, wakes) = mpsc::channel();
        let waker = Waker::new(move || woken.send(()).unwrap());
        let (ran, runs) = mpsc::channel();
        let (release, gate) = mpsc::channel::<()>();
        let job = Job::default();

        let first = ran.clone();
        job.start(&waker, move || {
            first.send(0).unwrap();
            gate.recv().ok();
            0
        });
        assert_eq!(runs.recv(), Ok(0));
        for request in 1..=50 {
            let ran = ran.clone();
            job.start(&waker, move || ran.send(request).map_or(0, |()| request));
        }
        drop(release);

        wakes.recv().unwrap();
        assert_eq!(job.take(), Some(50));
        assert_eq!(runs.try_iter().collect::<Vec<_>>(), [50]);
    }
}
