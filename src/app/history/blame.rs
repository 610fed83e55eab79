//! Finds the change behind each line of a file.

use std::borrow::Cow;
use std::collections::HashMap;
use std::collections::hash_map::Entry;

use anyhow::Result;
use bstr::ByteSlice;
use serde::Serialize;

use super::change_view::ChangeInfo;
use crate::app::caller::Caller;
use crate::app::handle::App;
use crate::app::json;
use crate::engine::query;
use crate::model::{ChangeId, ProjectPath};

/// Holds a text file as it is now, with the change that wrote each line.
#[derive(Clone, Debug)]
pub struct Blame {
    pub content: Vec<u8>,
    /// For each line, the change that wrote it, if any did.
    origins: Vec<Option<ChangeId>>,
    changes: HashMap<ChangeId, ChangeInfo>,
}

/// Holds one line, and what is known of the change that wrote it.
#[derive(Clone, Debug, Serialize)]
pub struct BlameLine<'a> {
    /// The line's number, from 1.
    pub line: usize,
    /// The line without its line end.
    pub text: Cow<'a, str>,
    /// The change that wrote it. There is none for a line that was there when the file came into
    /// view, or that whydid wrote.
    #[serde(serialize_with = "json::optional_text")]
    pub change: Option<ChangeId>,
    pub kind: Option<&'static str>,
    pub agent: Option<&'a str>,
    pub prompt: Option<&'a str>,
    pub message: Option<&'a str>,
}

impl<'a> BlameLine<'a> {
    pub(super) fn new(line: usize, text: Cow<'a, str>, change: Option<&'a ChangeInfo>) -> Self {
        Self {
            line,
            text,
            change: change.map(|change| change.id),
            kind: change.map(|change| change.cause.kind()),
            agent: change.and_then(|change| change.agent.as_deref()),
            prompt: change.and_then(|change| change.prompt.as_deref()),
            message: change.and_then(|change| change.message.as_deref()),
        }
    }
}

/// Holds what a front end draws beside the lines of one change.
pub struct Margin<T> {
    /// The note beside the first of several consecutive lines.
    pub first: T,
    /// The note beside the others.
    pub repeated: T,
}

/// Records the latest edits, and returns the file's blame.
pub fn blame(app: &App, caller: &Caller, path: &ProjectPath) -> Result<Blame> {
    caller.catch_up(&app.engine);
    blame_as_recorded(app, path)
}

/// Returns the file's blame, and records nothing. This is for a caller that watches the project.
pub fn blame_as_recorded(app: &App, path: &ProjectPath) -> Result<Blame> {
    let snapshot = app.engine.snapshot()?;
    let content = query::current_text(&snapshot, path)?;
    let history = query::file_history(&snapshot, path)?;
    let mut changes = HashMap::new();
    for event in history.origins().flatten() {
        if let Entry::Vacant(slot) = changes.entry(event.change.id) {
            slot.insert(ChangeInfo::read(&snapshot, event.change.clone())?);
        }
    }
    let origins = history.origins().map(|event| Some(event?.change.id)).collect();
    Ok(Blame { content, origins, changes })
}

impl Blame {
    /// Returns how many lines the file has.
    pub fn line_count(&self) -> usize {
        self.origins.len()
    }

    /// Returns the file's lines, in order.
    pub fn lines(&self) -> impl Iterator<Item = BlameLine<'_>> {
        let lines = (1..).zip(self.content.lines()).zip(&self.origins);
        lines.map(|((number, text), origin)| {
            BlameLine::new(number, text.to_str_lossy(), self.change(*origin))
        })
    }

    /// Returns the note beside each line. `draw` is called once for each change, and once with
    /// `None` if some line has no change behind it.
    pub fn margins<T: Clone>(
        &self,
        draw: impl Fn(Option<&ChangeInfo>) -> Margin<T>,
    ) -> impl Iterator<Item = T> {
        let mut drawn = HashMap::new();
        let mut above = None;
        self.origins.iter().map(move |origin| {
            let margin = drawn.entry(origin).or_insert_with(|| draw(self.change(*origin)));
            let is_repeated = above == Some(origin);
            above = Some(origin);
            if is_repeated { margin.repeated.clone() } else { margin.first.clone() }
        })
    }

    fn change(&self, origin: Option<ChangeId>) -> Option<&ChangeInfo> {
        self.changes.get(&origin?)
    }
}
