//! Narrows a search by reading whole tables in order, which is many times faster than looking up
//! each change's rows.
//!
//! Text is stored as it is, so a row is decoded only if its raw bytes hold what is searched for.

use std::collections::BTreeMap;
use std::sync::Arc;

use anyhow::Result;
use bstr::ByteSlice;
use foldhash::{HashMap, HashSet};
use rayon::prelude::*;
use regex::bytes::Regex;

use super::code;
use super::filter::ChangeFilter;
use crate::engine::query::{changes, states};
use crate::model::{ChangeId, ContentHash, Entry, ProjectPath};
use crate::store::{Snapshot, tables};
use crate::text::Needle;

/// Holds what a sweep of the tables found.
pub(super) struct Sweep {
    /// Every change that may pass the filter, and perhaps more. One that passes only by its id may
    /// be missing.
    pub candidates: HashSet<ChangeId>,
    /// After a search for code, the digest of the matching lines of each version that was read.
    pub match_digests: HashMap<ContentHash, u64>,
}

/// One change's edit of a file.
struct LabelledEdit {
    change: ChangeId,
    before: Option<Entry>,
    after: Option<Entry>,
}

/// Sweeps the tables for one of a filter's conditions. It returns `None` if no condition can be
/// swept for, or if the filter already names its candidates.
pub(super) fn sweep(snapshot: &Snapshot, filter: &ChangeFilter) -> Result<Option<Sweep>> {
    if filter.among.is_some() {
        return Ok(None);
    }
    let mut sweep = if let Some(needle) = &filter.code {
        sweep_code(snapshot, needle, &filter.files)?
    } else if let Some(needle) = &filter.text {
        sweep_text(snapshot, needle)?
    } else if let Some(name) = required_name(filter) {
        sweep_text(snapshot, &Needle::new(name)?)?
    } else {
        return Ok(None);
    };
    // The first snapshot has no edits by which a sweep could find it.
    sweep.candidates.extend(changes::first_snapshot(snapshot)?);
    Ok(Some(sweep))
}

/// Returns a name that the rows of every passing change hold: a session's, a file's or an agent's.
fn required_name(filter: &ChangeFilter) -> Option<&str> {
    let file = match &filter.files[..] {
        [only] => only.as_bytes().to_str().ok(),
        _ => None,
    };
    let agent = if filter.wants_hand_edits() { None } else { filter.agent.as_deref() };
    [filter.session.as_deref(), file, agent].into_iter().flatten().find(|name| !name.is_empty())
}

/// Finds the changes that added or removed a line with the needle in one of the `picks`.
fn sweep_code(snapshot: &Snapshot, needle: &Needle, picks: &[ProjectPath]) -> Result<Sweep> {
    let mut edits_by_path: BTreeMap<ProjectPath, Vec<LabelledEdit>> = BTreeMap::new();
    for state in states::all_states(snapshot)? {
        for edit in state?.edits {
            if edit.path.is_picked_by(picks)
                && let Some(change) = edit.change()
            {
                let labelled =
                    LabelledEdit { change, before: edit.before.entry(), after: edit.after.entry() };
                edits_by_path.entry(edit.path).or_default().push(labelled);
            }
        }
    }
    let digests_by_file = edits_by_path
        .par_iter()
        .map(|(_, edits)| digest_versions(snapshot, needle, edits))
        .collect::<Result<Vec<_>>>()?;
    let match_digests: HashMap<_, _> = digests_by_file.into_iter().flatten().collect();

    let digest_of = |entry: Option<Entry>| entry.map_or(0, |entry| match_digests[&entry.hash]);
    let candidates = edits_by_path
        .into_values()
        .flatten()
        .filter(|edit| digest_of(edit.before) != digest_of(edit.after))
        .map(|edit| edit.change)
        .collect();
    Ok(Sweep { candidates, match_digests })
}

/// Returns the digest of the matching lines of each version of one file. It reads the versions
/// oldest first, which is the order in which they decode fastest.
fn digest_versions(
    snapshot: &Snapshot,
    needle: &Needle,
    edits: &[LabelledEdit],
) -> Result<Vec<(ContentHash, u64)>> {
    // A clone has its own scratch space, which threads would otherwise contend for.
    let needle = needle.clone();
    let mut versions: Vec<_> =
        edits.iter().flat_map(|edit| [edit.before, edit.after]).flatten().collect();
    versions.dedup();

    let mut digests = Vec::new();
    let mut previous: Arc<Vec<u8>> = Arc::default();
    let mut digest = 0;
    for version in versions {
        let bytes = code::searchable_text(snapshot, version)?;
        if needle.may_differ_in(&previous, &bytes) {
            digest = needle.matching_lines_digest(&bytes);
        }
        digests.push((version.hash, digest));
        previous = bytes;
    }
    Ok(digests)
}

/// Finds the changes whose own row, turns, summary or paths hold the needle.
fn sweep_text(snapshot: &Snapshot, needle: &Needle) -> Result<Sweep> {
    let (by_turn_or_summary, by_message_or_path) = rayon::join(
        // A clone has its own scratch space, which threads would otherwise contend for.
        || sweep_turns_and_summaries(snapshot, &needle.clone()),
        || sweep_changes_and_paths(snapshot, needle),
    );
    let candidates = by_turn_or_summary?.into_iter().chain(by_message_or_path?).collect();
    Ok(Sweep { candidates, match_digests: HashMap::default() })
}

fn sweep_turns_and_summaries(snapshot: &Snapshot, needle: &Needle) -> Result<Vec<ChangeId>> {
    let has_needle = |row: &[u8]| needle.is_in(row);
    let mut ids = Vec::new();
    snapshot.visit_matching(tables::TURNS, has_needle, |_, turn| ids.extend(turn.changes))?;
    snapshot.visit_matching(tables::SUMMARIES, has_needle, |id, _| ids.push(id))?;
    Ok(ids)
}

fn sweep_changes_and_paths(snapshot: &Snapshot, needle: &Needle) -> Result<Vec<ChangeId>> {
    let has_needle = |row: &[u8]| needle.is_in(row);
    let mut ids = Vec::new();
    snapshot.visit_matching(tables::CHANGES, has_needle, |id, _| ids.push(id))?;
    snapshot.visit_matching(tables::STATES, has_needle, |_, state| {
        let matching = state.edits.iter().filter(|edit| needle.is_in(edit.path.as_bytes()));
        ids.extend(matching.filter_map(|edit| edit.change()));
    })?;
    Ok(ids)
}

/// Returns every version that an edit has shown of the files that `is_wanted` picks. The path of
/// each such file must match `pattern`, by which the other states are skipped without decoding.
pub fn versions_named(
    snapshot: &Snapshot,
    pattern: &Regex,
    is_wanted: impl Fn(&ProjectPath) -> bool,
) -> Result<HashSet<Entry>> {
    let mut versions = HashSet::default();
    let may_have_file = |row: &[u8]| pattern.is_match(row);
    snapshot.visit_matching(tables::STATES, may_have_file, |_, state| {
        for edit in state.edits.iter().filter(|edit| is_wanted(&edit.path)) {
            versions.extend(edit.before.entry());
            versions.extend(edit.after.entry());
        }
    })?;
    Ok(versions)
}
