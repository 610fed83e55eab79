//! What other threads tell the one that draws.

use crossterm::event::Event;

use crate::app::system::Signal;

/// A reason for the event loop to wake.
pub enum Message {
    Input(Event),
    Signal(Signal),
    /// The terminal's answer about its background colour.
    Background {
        is_light: bool,
    },
    /// The history or the watcher is not as it was.
    HistoryChanged,
    /// A job has something to collect.
    Wake,
}
