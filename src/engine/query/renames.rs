use std::cell::OnceCell;

use crate::engine::rewind::UndoContext;
use crate::model::{ContentHash, Entry, FileKind, ProjectPath, StateId};
use crate::store::Snapshot;
use crate::text::{self, Fingerprint};

const LEAST_SIMILARITY: f32 = 0.5;

/// Each is read in full. Beyond this many, only files of the same name are.
const MOST_COMPARED: usize = 200;

/// Files that came at about one time, any of which may be another under a new name.
pub struct Arrivals {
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
        ground: &UndoContext,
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

/// For each of the `new` files, the one of those `gone` that it came from, and the state given
/// with that. Among identical files any will do here, since nothing is written.
pub fn rename_sources(
    snapshot: &Snapshot,
    new: &[(ProjectPath, Entry)],
    gone: Vec<(ProjectPath, Entry, StateId)>,
) -> Vec<Option<(ProjectPath, StateId)>> {
    let (ground, gone) = (UndoContext::new(snapshot, None), Arrivals::new(gone, Vec::new()));
    let source = |(path, entry): &(ProjectPath, Entry)| {
        let is_twin = |file: &&Arrival| file.entry.hash == entry.hash && file.path != *path;
        let twin =
            || gone.files.iter().find(is_twin).filter(|_| entry.hash != ContentHash::of(b""));
        gone.find(&ground, path, *entry)
            .or_else(|| twin().map(|file| (file.path.clone(), file.state)))
    };
    new.iter().map(source).collect()
}
