//! Renames are not recorded. A file was renamed if one much like it came as it went.

use std::cell::OnceCell;
use std::rc::Rc;

use anyhow::Result;

use super::ground::Ground;
use crate::engine::{History, Order};
use crate::model::{ContentHash, Entry, FileKind, ProjectPath, Slot, StateId};
use crate::text::{self, Fingerprint};

const LEAST_SIMILARITY: f32 = 0.5;
/// Each is read in full. Beyond this many, only files of the same name are.
const MOST_COMPARED: usize = 200;

/// Files that came at about one time, any of which may be another under a new name.
pub(super) struct Arrivals {
    files: Vec<Arrival>,
    /// The contents that went at that time.
    departed: Vec<ContentHash>,
}

struct Arrival {
    path: ProjectPath,
    entry: Entry,
    state: StateId,
    print: OnceCell<Option<Fingerprint>>,
}

impl Arrivals {
    pub fn new(
        came: impl IntoIterator<Item = (ProjectPath, Entry, StateId)>,
        departed: Vec<ContentHash>,
    ) -> Self {
        let arrival = |(path, entry, state)| Arrival { path, entry, state, print: OnceCell::new() };
        Self { files: came.into_iter().map(arrival).collect(), departed }
    }

    /// The one arrival that is plainly this file, and the state in which it came.
    pub fn find(
        &self,
        ground: &Ground,
        path: &ProjectPath,
        entry: Entry,
    ) -> Option<(ProjectPath, StateId)> {
        if entry.hash == ContentHash::of(b"") {
            return None;
        }
        let print = |entry: Entry| {
            let bytes = ground.read(Some(entry)).ok()?;
            (entry.kind != FileKind::Symlink && !text::is_binary(&bytes))
                .then(|| Fingerprint::of(&bytes))
        };
        let others = || self.files.iter().filter(|file| file.path != *path);
        let mut scored: Vec<_> =
            others().filter(|file| file.entry.hash == entry.hash).map(|file| (1.0, file)).collect();
        if scored.is_empty() && others().next().is_some() {
            let own = print(entry)?;
            let is_worth_reading = |file: &&Arrival| {
                (self.files.len() <= MOST_COMPARED || file.path.name() == path.name())
                    && !self.departed.contains(&file.entry.hash)
            };
            scored.extend(others().filter(is_worth_reading).filter_map(|file| {
                let score = own.similarity(file.print.get_or_init(|| print(file.entry)).as_ref()?);
                (score >= LEAST_SIMILARITY).then_some((score, file))
            }));
        }
        let rank =
            |(score, file): &(f32, &Arrival)| (score.to_bits(), file.path.name() == path.name());
        scored.sort_by_key(rank);
        let best = scored.pop()?;
        let is_tied = scored.last().is_some_and(|next| rank(next) == rank(&best));
        (!is_tied).then(|| (best.1.path.clone(), best.1.state))
    }
}

impl History {
    /// For each of the `new` files, the one of those `gone` that it came from, and the state given
    /// with that. Among identical files any will do here, since nothing is written.
    pub fn sources_of(
        &self,
        new: &[(ProjectPath, Entry)],
        gone: Vec<(ProjectPath, Entry, StateId)>,
    ) -> Vec<Option<(ProjectPath, StateId)>> {
        let (ground, gone) = (Ground::new(self, None), Arrivals::new(gone, Vec::new()));
        let source = |(path, entry): &(ProjectPath, Entry)| {
            let is_twin = |file: &&Arrival| file.entry.hash == entry.hash && file.path != *path;
            let twin =
                || gone.files.iter().find(is_twin).filter(|_| entry.hash != ContentHash::of(b""));
            gone.find(&ground, path, *entry)
                .or_else(|| twin().map(|file| (file.path.clone(), file.state)))
        };
        new.iter().map(source).collect()
    }
}

impl Ground<'_> {
    /// The names that a file has had since a state, ending with the one that it has now. Just its
    /// own if it is still there, or is gone for good.
    pub(super) fn names_since(
        &mut self,
        path: &ProjectPath,
        mut since: StateId,
    ) -> Result<Vec<ProjectPath>> {
        let mut names = vec![path.clone()];
        while let Some(name) = names.last().cloned()
            && self.slot(&name)? == Slot::Absent
        {
            match self.next_name(&name, since)?.filter(|(next, _)| !names.contains(next)) {
                Some((next, state)) => {
                    names.push(next);
                    since = state;
                }
                None => return Ok(vec![path.clone()]),
            }
        }
        Ok(names)
    }

    fn next_name(
        &mut self,
        path: &ProjectPath,
        since: StateId,
    ) -> Result<Option<(ProjectPath, StateId)>> {
        let last = self.edits_of(path, since, Order::Descending)?.next().transpose()?;
        let Some((state, deletion)) = last else { return Ok(None) };
        let Some(entry) = deletion.before.entry() else { return Ok(None) };
        // An agent may write the new file well before it deletes the old one.
        let change = deletion.change().map(|id| self.history.change(id)).transpose()?;
        for states in [Some(vec![state]), change.map(|change| change.states)].into_iter().flatten()
        {
            if let Some(found) = self.arrivals_in(states)?.find(self, path, entry) {
                return Ok(Some(found));
            }
        }
        Ok(None)
    }

    fn arrivals_in(&mut self, states: Vec<StateId>) -> Result<Rc<Arrivals>> {
        if let Some(known) = self.arrivals.get(&states) {
            return Ok(known.clone());
        }
        let (mut came, mut departed) = (Vec::new(), Vec::new());
        for &state in &states {
            for edit in self.history.state(state)?.edits {
                match (edit.before, edit.after) {
                    (Slot::Absent, Slot::Present(entry)) => came.push((edit.path, entry, state)),
                    (Slot::Present(entry), Slot::Absent) => departed.push(entry.hash),
                    _ => {}
                }
            }
        }
        Ok(self.arrivals.entry(states).or_insert(Rc::new(Arrivals::new(came, departed))).clone())
    }
}
