//! The thread that reads the terminal.

use std::sync::atomic::{AtomicBool, Ordering};
use std::sync::mpsc::Sender;
use std::sync::{Arc, Mutex};
use std::thread::{self, Thread};
use std::time::Duration;

use crossterm::event::{self, Event, KeyCode, KeyEvent, KeyModifiers};

use super::jobs::lock;
use super::message::Message;
use crate::app::system::Signal;

/// crossterm's wait cannot be interrupted, so this is how long a pause may take to begin.
const POLL_INTERVAL: Duration = Duration::from_millis(100);

/// A handle on the thread that turns keys and clicks into messages.
pub struct Input {
    gate: Arc<Gate>,
    thread: Thread,
}

/// Lets another thread pause the reader, and wait until it has stopped reading.
#[derive(Default)]
struct Gate {
    is_paused: AtomicBool,
    /// Held during each read.
    reading: Mutex<()>,
}

impl Input {
    pub fn start(messages: Sender<Message>) -> Self {
        let gate = Arc::new(Gate::default());
        let shared = gate.clone();
        let reader = thread::spawn(move || {
            loop {
                let reading = lock(&shared.reading);
                if shared.is_paused.load(Ordering::SeqCst) {
                    drop(reading);
                    thread::park();
                    continue;
                }
                let message = read().unwrap_or(Some(Message::Signal(Signal::Terminate)));
                let is_last = matches!(message, Some(Message::Signal(_)));
                if message.is_some_and(|message| messages.send(message).is_err()) || is_last {
                    return;
                }
            }
        });
        Self { gate, thread: reader.thread().clone() }
    }

    /// Leaves the keyboard to another program while `lend` runs.
    pub fn paused<T>(&self, lend: impl FnOnce() -> T) -> T {
        self.gate.is_paused.store(true, Ordering::SeqCst);
        drop(lock(&self.gate.reading));
        let result = lend();
        self.gate.is_paused.store(false, Ordering::SeqCst);
        self.thread.unpark();
        result
    }
}

fn next_event() -> std::io::Result<Option<Event>> {
    if event::poll(POLL_INTERVAL)? { event::read().map(Some) } else { Ok(None) }
}

/// Returns the next message, or `None` if none came in time.
fn read() -> std::io::Result<Option<Message>> {
    let Some(event) = next_event()? else { return Ok(None) };
    if event != Event::Key(KeyEvent::new(KeyCode::Char(']'), KeyModifiers::ALT)) {
        return Ok(Some(Message::Input(event)));
    }
    // crossterm takes the terminal's `ESC ] … ESC \` (or `… BEL`) for typing.
    let mut reply = String::new();
    while let Some(Event::Key(KeyEvent { code: KeyCode::Char(character), modifiers, .. })) =
        next_event()?
        && !modifiers.intersects(KeyModifiers::ALT | KeyModifiers::CONTROL)
    {
        reply.push(character);
    }
    Ok(is_light(&reply).map(|is_light| Message::Background { is_light }))
}

/// Returns whether a background is light, from the reply `11;rgb:RRRR/GGGG/BBBB`, in which each part has one to four digits.
fn is_light(reply: &str) -> Option<bool> {
    let parts = reply.strip_prefix("11;")?.split_once(':')?.1.split('/');
    let brightness = parts.zip([0.30, 0.59, 0.11]).map(|(digits, weight)| {
        let value = u16::from_str_radix(digits, 16).ok()?;
        Some(weight * f64::from(value) / (16f64.powi(digits.len() as i32) - 1.0))
    });
    Some(brightness.sum::<Option<f64>>()? > 0.5)
}
