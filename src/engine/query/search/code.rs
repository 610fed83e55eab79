//! Searches the lines that changes added and removed.

use std::sync::Arc;

use anyhow::Result;

use super::filter::ChangeFilter;
use crate::engine::query::files;
use crate::model::{Change, Entry, ProjectPath};
use crate::store::{self, Snapshot};
use crate::text::{self, LineKind, Needle};

/// The size of the largest file whose lines are searched.
const MAX_SEARCHED_BYTES: u64 = 16 << 20;

/// A line that a change added or removed.
#[derive(Clone, Debug, PartialEq, Eq)]
pub struct CodeMatch {
    pub path: ProjectPath,
    pub is_added: bool,
    pub text: Vec<u8>,
}

/// Returns the lines for which a change passes the filter's `code`.
pub fn code_matches(
    snapshot: &Snapshot,
    change: &Change,
    filter: &ChangeFilter,
) -> Result<Vec<CodeMatch>> {
    let Some(needle) = &filter.code else { return Ok(Vec::new()) };
    let mut matches = Vec::new();
    for file in files::change_files(snapshot, change)? {
        if !file.path.is_picked_by(&filter.files) {
            continue;
        }
        for run in &file.runs {
            let before = matching_lines(snapshot, run.before, needle)?;
            let after = matching_lines(snapshot, run.after, needle)?;
            for line in text::diff(&before, &after, 0).iter().flat_map(|hunk| &hunk.lines) {
                matches.push(CodeMatch {
                    path: file.path.clone(),
                    is_added: line.kind == LineKind::Added,
                    text: line.text.trim_ascii_end().to_owned(),
                });
            }
        }
    }
    Ok(matches)
}

/// Returns a text made of the lines of one version that hold the needle.
fn matching_lines(snapshot: &Snapshot, entry: Option<Entry>, needle: &Needle) -> Result<Vec<u8>> {
    let Some(entry) = entry else { return Ok(Vec::new()) };
    let bytes = searchable_text(snapshot, entry)?;
    Ok(bstr::concat(needle.lines_in(&bytes).flat_map(|line| [line, b"\n"])))
}

/// Returns the text of one version. A binary or very large file counts as empty.
pub(super) fn searchable_text(snapshot: &Snapshot, entry: Entry) -> Result<Arc<Vec<u8>>> {
    let bytes = store::read_blob_unchecked(snapshot, entry.hash, MAX_SEARCHED_BYTES)?;
    Ok(if text::is_binary(&bytes) { Arc::default() } else { bytes })
}
