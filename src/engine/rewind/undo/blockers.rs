//! Which later changes stand in an undo's way.

use anyhow::Result;

use super::context::UndoContext;
use super::file::{self, Filling, Stop};
use super::tracks::Track;
use crate::engine::query::Run;
use crate::model::{ChangeId, Entry, StateId};
use crate::store::Order;

/// A file as a later change left it.
#[derive(Clone, Copy)]
pub(super) struct Later {
    pub change: Option<ChangeId>,
    entry: Option<Entry>,
}

/// What is in dispute, without its layout. `None` if nothing is.
type Disputed = Option<Vec<u8>>;

/// Oldest first, with one version for each stretch of edits by one change.
pub(super) fn later_versions(
    context: &UndoContext,
    track: &Track,
    since: StateId,
) -> Result<Vec<Later>> {
    let mut edits = Vec::new();
    for name in track.earlier_names.iter().chain([&track.path]) {
        for row in context.edits_of(name, since, Order::Ascending)? {
            let (state, edit) = row?;
            if *name == track.path || edit.after.entry().is_some() {
                edits.push((state, Later { change: edit.change(), entry: edit.after.entry() }));
            }
        }
    }
    edits.sort_by_key(|(state, _)| *state);
    let stretches = edits.chunk_by(|(_, a), (_, b)| a.change == b.change);
    Ok(stretches.map(|stretch| stretch[stretch.len() - 1].1).collect())
}

/// The later changes that each altered what is in dispute, oldest first.
pub(super) fn blockers(
    context: &mut UndoContext,
    track: &Track,
    stop: &Stop,
) -> Result<Vec<ChangeId>> {
    let versions = later_versions(context, track, stop.run.state)?;
    let mut found = Vec::new();
    if let Some(last) = versions.last() {
        let now = disputed(context, track, &stop.run, last)?;
        search(context, track, &stop.run, &versions, (&None, &now), &mut found)?;
    }
    // What blocks may be only the name, or the undoing of a newer run.
    if found.is_empty() {
        found.extend(versions.iter().filter_map(|version| version.change));
    }
    let mut seen = std::collections::HashSet::new();
    found.retain(|id| seen.insert(*id));
    Ok(found)
}

/// Halves `versions` until each step in the dispute is found. `ends` is the dispute before the
/// first of them and at the last, so a long history costs few merges.
fn search(
    context: &mut UndoContext,
    track: &Track,
    run: &Run,
    versions: &[Later],
    ends: (&Disputed, &Disputed),
    found: &mut Vec<ChangeId>,
) -> Result<()> {
    match versions {
        _ if ends.1.is_none() => found.clear(),
        _ if ends.0 == ends.1 => {}
        [only] => found.extend(only.change),
        _ => {
            let (older, newer) = versions.split_at(versions.len() / 2);
            let middle = disputed(context, track, run, &older[older.len() - 1])?;
            search(context, track, run, older, (ends.0, &middle), found)?;
            search(context, track, run, newer, (&middle, ends.1), found)?;
        }
    }
    Ok(())
}

fn disputed(
    context: &mut UndoContext,
    track: &Track,
    run: &Run,
    version: &Later,
) -> Result<Disputed> {
    let outcome = file::undo_run(context, &track.path, run, version.entry, Filling::Current)?;
    Ok(outcome.stops.first().map(|stop| match version.entry {
        Some(entry) if stop.conflicts.is_empty() => entry.hash.0.to_vec(),
        _ => {
            let bytes =
                stop.conflicts.iter().flat_map(|conflict| [&conflict.after, &conflict.current]);
            let is_ink = |byte: &u8| !byte.is_ascii_whitespace() && !b"'\";,".contains(byte);
            bytes.flatten().copied().filter(is_ink).collect()
        }
    }))
}
