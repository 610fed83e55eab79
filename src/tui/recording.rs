//! Keeps the project watched while the dashboard is open, and tells it when the history moves.

use std::sync::Arc;
use std::sync::atomic::{AtomicBool, Ordering};
use std::sync::mpsc::{self, RecvTimeoutError, Sender};
use std::thread::{self, JoinHandle};
use std::time::Duration;

use super::Message;
use crate::daemon::Background;
use crate::daemon::process::{self, Wish};
use crate::engine::project::{self, Engine};

/// Another process does not say when it records, so the history's revision is read this often.
const POLL: Duration = Duration::from_millis(100);

/// A watcher that has gone is replaced after this many polls, which leaves a daemon time to start.
const POLLS_BEFORE_TAKING_OVER: u32 = 20;

enum Order {
    Look,
    Stop,
}

/// Dropping it gives up the watcher's role, if this process has it.
pub struct Recording {
    orders: Sender<Order>,
    is_here: Arc<AtomicBool>,
    thread: Option<JoinHandle<()>>,
}

impl Recording {
    pub fn start(engine: Arc<Engine>, messages: Sender<Message>) -> Self {
        let (orders, inbox) = mpsc::channel();
        let is_here = Arc::new(AtomicBool::new(false));
        let (own_orders, flag) = (orders.clone(), is_here.clone());
        let thread = thread::spawn(move || {
            let location = engine.location();
            let watch = || {
                if process::wish(location) == Wish::Running && process::revive(location).is_ok() {
                    return None;
                }
                let orders = own_orders.clone();
                let on_record = Box::new(move || drop(orders.send(Order::Look)));
                // The header shows that nothing is watching.
                Background::start(engine.clone(), on_record).ok().flatten()
            };
            let mut watcher = project::watcher_info(location).is_none().then(watch).flatten();
            let (mut seen, mut unwatched_polls) = (None, 0);
            loop {
                watcher = watcher.filter(Background::is_running);
                flag.store(watcher.is_some(), Ordering::SeqCst);
                let live = project::watcher_info(location);
                unwatched_polls = if live.is_some() { 0 } else { unwatched_polls + 1 };
                if unwatched_polls > POLLS_BEFORE_TAKING_OVER
                    && process::wish(location) != Wish::Stopped
                {
                    (watcher, unwatched_polls) = (watch(), 0);
                }
                let now = Some((
                    engine.snapshot().and_then(|it| it.revision()).ok(),
                    live,
                    project::loss_warning(location),
                ));
                if now != seen {
                    seen = now;
                    messages.send(Message::Moved).ok();
                }
                if let Ok(Order::Stop) | Err(RecvTimeoutError::Disconnected) =
                    inbox.recv_timeout(POLL)
                {
                    return;
                }
            }
        });
        Self { orders, is_here, thread: Some(thread) }
    }

    /// Whether this process is the watcher.
    pub fn is_here(&self) -> bool {
        self.is_here.load(Ordering::SeqCst)
    }
}

impl Drop for Recording {
    fn drop(&mut self) {
        self.orders.send(Order::Stop).ok();
        self.thread.take().map(JoinHandle::join);
    }
}
