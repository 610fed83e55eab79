//! Detects renames, which are not recorded, by comparing deleted files with created ones.

use std::cell::OnceCell;

use anyhow::Result;

use crate::model::{ContentHash, Entry, FileKind, ProjectPath, StateId};
use crate::store::{self, Snapshot};
use crate::text::{self, Fingerprint};

/// Two files that are less alike than this are not taken for one file under two names.
const MIN_SIMILARITY: f32 = 0.5;

/// Comparing a candidate reads it in full. If there are more candidates than this, only those with
/// the same file name are compared.
const MAX_COMPARED: usize = 200;

/// Holds the files on one side of some possible renames: those that were created at about one time,
/// or those that were deleted.
pub struct RenameCandidates {
    candidates: Vec<Candidate>,
    /// The contents on the other side. A candidate that holds one of these is an exact rename of
    /// that file, and so is not a merely similar match for another.
    counterparts: Vec<ContentHash>,
}

struct Candidate {
    path: ProjectPath,
    entry: Entry,
    state: StateId,
    /// Computed at the first comparison. `None` for a file that cannot be compared.
    fingerprint: OnceCell<Option<Fingerprint>>,
}

impl RenameCandidates {
    /// Takes each candidate with the state in which it was created or deleted.
    pub fn new(
        files: impl IntoIterator<Item = (ProjectPath, Entry, StateId)>,
        counterparts: Vec<ContentHash>,
    ) -> Self {
        let candidates = files
            .into_iter()
            .map(|(path, entry, state)| Candidate {
                path,
                entry,
                state,
                fingerprint: OnceCell::new(),
            })
            .collect();
        Self { candidates, counterparts }
    }

    /// Returns the path and state of the one candidate that is clearly this file under another
    /// name. There is none for an empty file, or if two fit equally well.
    pub fn best_match(
        &self,
        path: &ProjectPath,
        entry: Entry,
        read: impl Fn(Entry) -> Result<Vec<u8>>,
    ) -> Option<(ProjectPath, StateId)> {
        if is_empty_file(entry) {
            return None;
        }
        let mut scored: Vec<_> =
            self.identical_to(path, entry).map(|candidate| (1.0, candidate)).collect();
        if scored.is_empty() {
            scored = self.similar_to(path, entry, &read);
        }
        // Scores are positive, so their bits sort as they do. The same file name breaks a tie.
        let rank = |(score, candidate): &(f32, &Candidate)| {
            (score.to_bits(), candidate.path.name() == path.name())
        };
        scored.sort_by_key(rank);
        let best = scored.pop()?;
        if scored.last().is_some_and(|second| rank(second) == rank(&best)) {
            return None;
        }
        let (_, candidate) = best;
        Some((candidate.path.clone(), candidate.state))
    }

    /// Returns the candidates at other paths that have the same content as a file.
    fn identical_to(&self, path: &ProjectPath, entry: Entry) -> impl Iterator<Item = &Candidate> {
        self.candidates
            .iter()
            .filter(move |candidate| candidate.entry.hash == entry.hash && candidate.path != *path)
    }

    /// Returns the candidates at other paths that are enough like a file, each with its similarity.
    fn similar_to(
        &self,
        path: &ProjectPath,
        entry: Entry,
        read: &impl Fn(Entry) -> Result<Vec<u8>>,
    ) -> Vec<(f32, &Candidate)> {
        let mut similar = Vec::new();
        if self.candidates.iter().all(|candidate| candidate.path == *path) {
            return similar;
        }
        let Some(own) = fingerprint_of(entry, read) else { return similar };
        for candidate in &self.candidates {
            let is_worth_reading = candidate.path != *path
                && (self.candidates.len() <= MAX_COMPARED || candidate.path.name() == path.name())
                && !self.counterparts.contains(&candidate.entry.hash);
            if !is_worth_reading {
                continue;
            }
            let other = candidate.fingerprint.get_or_init(|| fingerprint_of(candidate.entry, read));
            let Some(other) = other else { continue };
            let score = own.similarity(other);
            if score >= MIN_SIMILARITY {
                similar.push((score, candidate));
            }
        }
        similar
    }
}

/// Returns, for each `created` file, the `deleted` one that it was renamed from, and the state given
/// with that. Among identical files any one will do, since the answer is only shown.
pub fn rename_sources(
    snapshot: &Snapshot,
    created: &[(ProjectPath, Entry)],
    deleted: Vec<(ProjectPath, Entry, StateId)>,
) -> Vec<Option<(ProjectPath, StateId)>> {
    let deleted = RenameCandidates::new(deleted, Vec::new());
    let mut sources = Vec::new();
    for (path, entry) in created {
        let mut source =
            deleted.best_match(path, *entry, |entry| store::read_blob(snapshot, entry.hash));
        if source.is_none() && !is_empty_file(*entry) {
            let identical = deleted.identical_to(path, *entry).next();
            source = identical.map(|candidate| (candidate.path.clone(), candidate.state));
        }
        sources.push(source);
    }
    sources
}

fn is_empty_file(entry: Entry) -> bool {
    entry.hash == ContentHash::of(b"")
}

/// Returns the fingerprint of a text file, and `None` for a link, or a binary or unreadable file.
fn fingerprint_of(entry: Entry, read: impl Fn(Entry) -> Result<Vec<u8>>) -> Option<Fingerprint> {
    let bytes = read(entry).ok()?;
    if entry.kind == FileKind::Symlink || text::is_binary(&bytes) {
        return None;
    }
    Some(Fingerprint::of(&bytes))
}
