//! Finds changes by what was said of them, or by their code.

use anyhow::Result;
use bstr::ByteSlice;
use serde::Serialize;

use super::change_view::{ChangeView, InitFiles};
use super::filter::ChangeFilter;
use super::shown_numbers::remember_numbers;
use crate::app::caller::Caller;
use crate::app::handle::App;
use crate::app::json;
use crate::engine::query;
use crate::model::ProjectPath;
use crate::store::Snapshot;
pub use crate::text::Needle;

/// Says what to search for.
#[derive(Clone, Debug)]
pub struct SearchRequest {
    pub needle: Needle,
    pub scope: SearchScope,
    pub filter: ChangeFilter,
    /// The most changes to find.
    pub limit: Option<usize>,
    pub init_files: InitFiles,
}

/// Says where to search.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum SearchScope {
    /// In prompts, replies, messages, summaries and paths, and at the start of ids.
    Descriptions,
    /// In the lines that each change added or removed.
    Code,
}

/// Holds a change that a search found.
#[derive(Clone, Debug, Serialize)]
pub struct SearchHit {
    #[serde(flatten)]
    pub change: ChangeView,
    /// The lines that matched. There are none unless code was searched.
    pub matches: Vec<MatchedLine>,
}

/// Holds a line that a change added or removed.
#[derive(Clone, Debug, Serialize)]
pub struct MatchedLine {
    #[serde(flatten, serialize_with = "json::path_fields")]
    pub path: ProjectPath,
    #[serde(rename = "added")]
    pub is_added: bool,
    pub text: String,
}

/// Holds a search that is ready to run.
pub struct Search<'a> {
    app: &'a App,
    caller: &'a Caller,
    request: &'a SearchRequest,
    snapshot: Snapshot,
    filter: query::ChangeFilter,
    /// How many changes the history has, which is the highest number that a hit can have.
    pub total: usize,
}

/// Records the latest edits and prepares a search. It fails if the filter names what does not exist.
pub fn search<'a>(
    app: &'a App,
    caller: &'a Caller,
    request: &'a SearchRequest,
) -> Result<Search<'a>> {
    caller.catch_up(&app.engine);
    let snapshot = app.engine.snapshot()?;
    let mut filter = request.filter.resolve(&app.engine, &snapshot)?;
    match request.scope {
        SearchScope::Descriptions => filter.text = Some(request.needle.clone()),
        SearchScope::Code => filter.code = Some(request.needle.clone()),
    }
    let total = query::change_count(&snapshot)?;
    Ok(Search { app, caller, request, snapshot, filter, total })
}

impl Search<'_> {
    /// Hands each hit to `emit` as soon as it is found, newest first, and returns how many there
    /// were. If there were any, their numbers are remembered for the caller.
    pub fn run(self, mut emit: impl FnMut(SearchHit) -> Result<()>) -> Result<usize> {
        let Self { snapshot, filter, request, .. } = &self;
        let limit = request.limit.unwrap_or(usize::MAX);
        let mut shown = Vec::new();
        for found in query::find_changes(snapshot, filter, limit)?.take(limit) {
            let (number, change) = found?;
            shown.push((number, change.id));
            let mut matches = Vec::new();
            for line in query::code_matches(snapshot, &change, filter)? {
                let text = line.text.to_str_lossy().into_owned();
                matches.push(MatchedLine { path: line.path, is_added: line.is_added, text });
            }
            let change = ChangeView::read(snapshot, number, change, request.init_files)?;
            emit(SearchHit { change, matches })?;
        }
        if !shown.is_empty() {
            remember_numbers(&self.app.engine, self.caller, &shown);
        }
        Ok(shown.len())
    }
}
