//! Which later changes stand in an undo's way.

use anyhow::Result;

use super::file::{Filling, Stop};
use super::ground::Ground;
use super::tracks::Track;
use crate::engine::{Order, Run};
use crate::model::{ChangeId, Entry, StateId};

/// A file as a later change left it.
#[derive(Clone, Copy)]
pub(super) struct Later {
    pub change: Option<ChangeId>,
    entry: Option<Entry>,
}

/// What is in dispute, without its layout. `None` if nothing is.
type Disputed = Option<Vec<u8>>;

impl Ground<'_> {
    /// Oldest first, with one version for each stretch of edits by one change.
    pub(super) fn later_versions(&self, track: &Track, since: StateId) -> Result<Vec<Later>> {
        let mut edits = Vec::new();
        for name in track.earlier_names.iter().chain([&track.path]) {
            for row in self.edits_of(name, since, Order::Ascending)? {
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
    pub(super) fn blockers(&mut self, track: &Track, stop: &Stop) -> Result<Vec<ChangeId>> {
        let versions = self.later_versions(track, stop.run.state)?;
        let mut found = Vec::new();
        if let Some(last) = versions.last() {
            let now = self.disputed(track, &stop.run, last)?;
            self.search(track, &stop.run, &versions, (&None, &now), &mut found)?;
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
        &mut self,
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
                let middle = self.disputed(track, run, &older[older.len() - 1])?;
                self.search(track, run, older, (ends.0, &middle), found)?;
                self.search(track, run, newer, (&middle, ends.1), found)?;
            }
        }
        Ok(())
    }

    fn disputed(&mut self, track: &Track, run: &Run, version: &Later) -> Result<Disputed> {
        let outcome = self.undo_run(&track.path, run, version.entry, Filling::Current)?;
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
}
