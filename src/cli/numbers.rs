//! Describes this command to the use cases that resolve a change's number, or show numbers.

use std::env;
use std::io::{self, IsTerminal};
use std::sync::Arc;

use anyhow::Result;

use super::context::Context;
use super::output::{note, warn};
use crate::app::history::{self, Caller, IfMoved, Notice};
use crate::app::system;
use crate::engine::project::Engine;
use crate::model::Change;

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

/// Returns the caller for a list. The numbers in JSON are not remembered, since no person saw them.
pub fn list_caller(context: &Context) -> Caller {
    if context.json { Caller { terminal: None, ..caller() } } else { caller() }
}

#[deprecated(note = "pass numbers::caller() to the use case, which calls history::forget_numbers")]
pub fn forget(engine: &Engine) {
    history::forget_numbers(engine, &caller());
}

#[deprecated(note = "pass numbers::caller() to the use case, which calls history::resolve_change")]
pub fn resolve_change(engine: &Engine, text: &str, is_unpreviewed: bool) -> Result<Change> {
    let if_moved = if is_unpreviewed { IfMoved::Refuse } else { IfMoved::UseShownRow };
    history::resolve_change(engine, &caller(), text, if_moved)
}
