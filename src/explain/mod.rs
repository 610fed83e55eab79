//! Telling the history: write-ups, recaps, exports and context files, with or without a model.

mod ai;
mod asking;
mod background;
mod config;
mod context;
mod decisions;
mod export;
mod forgetting;
mod headline;
mod http;
mod kept_off;
mod keys;
pub mod license;
mod outside;
mod prose;
mod quotation;
mod recap;
mod redact;
mod settings;
mod shareable;
mod trust;
mod writeup;

pub use ai::{Request, Usage};
pub use asking::{Goal, Told};
pub use background::{AiStatus, Backlog, WhenBusy};
pub use config::{Setting, SettingsFile};
pub use context::Written;
pub use decisions::{Decision, Prompts, markdown as decisions_as_markdown};
pub use export::Format;
pub use keys::KeyPlace;
pub use outside::Outside;
pub use recap::{Period, Recap};
pub use settings::{AiSettings, OffBecause};
pub use writeup::{Style, Work};

use crate::engine::Engine;

/// One project, as this user may explain it.
pub struct Explainer<'e> {
    pub engine: &'e Engine,
    pub outside: Outside,
}

impl<'e> Explainer<'e> {
    /// With this process's environment. Tests give their own [`Outside`] instead.
    pub fn new(engine: &'e Engine) -> Self {
        Self { engine, outside: Outside::of_this_process(engine.user().clone()) }
    }
}

/// A problem with the set-up.
#[derive(Clone, Debug, PartialEq, Eq)]
pub struct Problem {
    pub what: String,
    pub fix: String,
}

impl Problem {
    fn new(what: impl ToString, fix: impl ToString) -> Self {
        Self { what: what.to_string(), fix: fix.to_string() }
    }
}

/// An error names its cause and then gives a hint.
impl From<anyhow::Error> for Problem {
    fn from(error: anyhow::Error) -> Self {
        let message = format!("{error:#}");
        let (what, fix) = message.split_once("\nhint: ").unwrap_or((&message, "correct it"));
        Self::new(what, fix)
    }
}
