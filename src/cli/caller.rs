//! Describes this command to the use cases that it calls.

use std::env;
use std::io::{self, IsTerminal};
use std::sync::Arc;

use super::output::{note, warn};
use crate::app::system;
use crate::app::{Caller, Notice};

/// Returns this command as a caller: its terminal, its directory, and stderr for notices.
pub fn caller() -> Caller {
    let is_on_terminal = io::stdout().is_terminal() || io::stderr().is_terminal();
    Caller {
        terminal: if is_on_terminal { system::terminal_name() } else { None },
        dir: env::current_dir().ok(),
        notify: Arc::new(|notice| match notice {
            Notice::Warning(text) => warn(text),
            Notice::Note(text) => note(text),
        }),
    }
}
