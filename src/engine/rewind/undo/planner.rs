//! Decides what becomes of each file, and how far a cascade must go.

use std::collections::{BTreeMap, BTreeSet};

use anyhow::Result;

use super::context::UndoContext;
use super::file::{self, Filling, Outcome};
use super::request::{Choice, Dispute, Overlap, UndoRequest};
use super::tracks::{self, Track};
use super::{blockers, moved_lines, side_files};
use crate::engine::query::{self, FileChange};
use crate::model::{ChangeId, Entry, ProjectPath, Slot};

/// Trying to leave a change out of a cascade plans it all again.
const MOST_PRUNED: usize = 24;

pub struct Planner<'p, 'h> {
    pub context: UndoContext<'h>,
    pub request: &'p UndoRequest,
    /// What the request picks.
    pub files: &'p [FileChange],
}

#[derive(Default)]
pub(super) struct Decided {
    pub wanted: BTreeMap<ProjectPath, Option<Entry>>,
    pub overlaps: Vec<Overlap>,
    pub cascaded: BTreeSet<ChangeId>,
}

/// A file with its free hunks undone.
pub(super) struct Tried {
    pub track: Track,
    pub now: Option<Entry>,
    pub outcome: Outcome,
}

impl Planner<'_, '_> {
    /// Undoes the request, and the `cascaded` changes with it, as far as that is automatic.
    pub fn attempt(&mut self, cascaded: &BTreeSet<ChangeId>) -> Result<Vec<Tried>> {
        let snapshot = self.context.snapshot;
        let changes: Vec<_> =
            cascaded.iter().map(|id| query::get_change(snapshot, *id)).collect::<Result<_>>()?;
        let more = query::combined_files(snapshot, &changes)?;
        let files =
            side_files::without_side_files(&mut self.context, self.files.iter().chain(&more))?;
        let tracks = tracks::tracks(&mut self.context, files.iter().map(|file| &**file))?;
        let attempt = |track: Track| {
            let slot = self.context.slot(&track.path)?;
            let outcome = match slot {
                // The plan finds that it cannot be written.
                Slot::Unobserved => Outcome { entry: track.before(), stops: Vec::new() },
                _ => file::undo_track(&mut self.context, &track, slot.entry(), Filling::Current)?,
            };
            Ok(Tried { track, now: slot.entry(), outcome })
        };
        tracks.into_iter().map(attempt).collect()
    }

    pub fn decide(&mut self) -> Result<Decided> {
        let first = self.attempt(&BTreeSet::new())?;
        let mut decided = self.settle(&first, &BTreeSet::new())?;
        let cascades = |overlap: &Overlap| overlap.choice == Some(Choice::Cascade);
        let (to_clear, others): (Vec<_>, Vec<_>) =
            decided.overlaps.iter().cloned().partition(cascades);
        if !to_clear.is_empty() {
            let cascaded =
                self.cascade(&others.iter().map(|overlap| overlap.path.clone()).collect())?;
            let last = self.attempt(&cascaded)?;
            decided = self.settle(&last, &cascaded)?;
            // One that is still there could not be cleared, so it needs another choice.
            decided.overlaps.iter_mut().for_each(|overlap| {
                drop(overlap.choice.take_if(|choice| *choice == Choice::Cascade))
            });
            let left: BTreeSet<_> =
                decided.overlaps.iter().map(|overlap| overlap.path.clone()).collect();
            decided
                .overlaps
                .extend(to_clear.into_iter().filter(|overlap| !left.contains(&overlap.path)));
            decided.overlaps.sort_by(|a, b| a.path.cmp(&b.path));
            decided.cascaded = cascaded;
        }
        Ok(decided)
    }

    fn settle(&mut self, tried: &[Tried], cascaded: &BTreeSet<ChangeId>) -> Result<Decided> {
        let mut decided = Decided::default();
        for file in tried {
            let mut entry = file.outcome.entry;
            if !file.outcome.stops.is_empty() {
                let mut overlap = self.overlap(file, cascaded)?;
                let is_free = |path: &ProjectPath| {
                    !decided.wanted.contains_key(path)
                        && tried.iter().all(|file| file.track.path != *path)
                };
                let may_have_moved = matches!(overlap.dispute, Dispute::Lines | Dispute::Deleted);
                let elsewhere = match may_have_moved {
                    true => moved_lines::find_elsewhere(
                        &mut self.context,
                        &file.track,
                        file.now,
                        &overlap.blockers,
                        is_free,
                    )?,
                    false => None,
                };
                if let Some(found) = &elsewhere {
                    (overlap.dispute, overlap.has_proposal) =
                        (Dispute::MovedTo(found.path.clone()), true);
                    overlap.conflicts.iter_mut().for_each(|conflict| conflict.proposal = None);
                }
                overlap.choice = self.request.choice_for(&overlap);
                let is_kept = match &overlap.choice {
                    Some(Choice::Partial) => overlap.conflicts.is_empty(),
                    Some(Choice::Keep | Choice::Cascade) | None => true,
                    _ => false,
                };
                entry = match (&overlap.choice, elsewhere, file.now) {
                    (Some(Choice::Whole), ..) => file.track.before(),
                    (Some(Choice::Proposal), Some(found), _) => {
                        decided.wanted.insert(found.path, Some(found.entry));
                        found.home
                    }
                    (Some(Choice::Proposal), ..) => {
                        file::undo_track(
                            &mut self.context,
                            &file.track,
                            file.now,
                            Filling::Proposals,
                        )?
                        .entry
                    }
                    (Some(Choice::Edited { bytes, .. }), _, Some(now)) => {
                        Some(self.context.make(bytes.clone(), entry.unwrap_or(now)))
                    }
                    _ => entry,
                };
                decided.overlaps.push(overlap);
                if is_kept {
                    continue;
                }
            }
            file.track.put(entry, &mut decided.wanted);
        }
        Ok(decided)
    }

    fn overlap(
        &mut self,
        Tried { track, now, outcome }: &Tried,
        cascaded: &BTreeSet<ChangeId>,
    ) -> Result<Overlap> {
        let stop = &outcome.stops[0];
        let is_by_lines = outcome.stops.iter().all(|stop| stop.dispute == Dispute::Lines);
        let draft = is_by_lines
            .then(|| file::undo_track(&mut self.context, track, *now, Filling::Markers))
            .transpose()?;
        let proposed = file::undo_track(&mut self.context, track, *now, Filling::Proposals)?;
        Ok(Overlap {
            path: track.path.clone(),
            dispute: stop.dispute.clone(),
            conflicts: outcome.stops.iter().flat_map(|stop| stop.conflicts.clone()).collect(),
            blockers: self.blockers(track, outcome, cascaded)?,
            has_proposal: proposed.stops.iter().all(|stop| stop.has_proposal()),
            draft: draft.map(|draft| self.context.read(draft.entry)).transpose()?,
            choice: None,
            base: now.map(|entry| entry.hash),
        })
    }

    fn blockers(
        &mut self,
        track: &Track,
        outcome: &Outcome,
        cascaded: &BTreeSet<ChangeId>,
    ) -> Result<Vec<ChangeId>> {
        let mut blockers = Vec::new();
        for stop in outcome.stops.iter().rev() {
            for id in blockers::blockers(&mut self.context, track, stop)? {
                if !blockers.contains(&id)
                    && !cascaded.contains(&id)
                    && !self.request.changes.contains(&id)
                {
                    blockers.push(id);
                }
            }
        }
        Ok(blockers)
    }

    /// Later changes whose undoing clears every overlap but those in `settled` files, and none of
    /// which can be left out. Each may run into others, which join it.
    fn cascade(&mut self, settled: &BTreeSet<ProjectPath>) -> Result<BTreeSet<ChangeId>> {
        let is_blocked =
            |file: &Tried| !file.outcome.stops.is_empty() && !settled.contains(&file.track.path);
        let mut cascaded = BTreeSet::new();
        loop {
            let mut more = BTreeSet::new();
            let blocked: Vec<_> = self.attempt(&cascaded)?.into_iter().filter(is_blocked).collect();
            for Tried { track, outcome, .. } in &blocked {
                let blockers = self.blockers(track, outcome, &cascaded)?;
                if blockers.is_empty() {
                    // With every later edit of the file undone, nothing can be in the way.
                    let later = blockers::later_versions(&self.context, track, track.since())?;
                    more.extend(later.iter().filter_map(|version| version.change));
                }
                more.extend(blockers);
            }
            more.retain(|id| !cascaded.contains(id) && !self.request.changes.contains(id));
            if blocked.is_empty() {
                break;
            } else if more.is_empty() {
                return Ok(cascaded);
            }
            cascaded.extend(more);
        }
        let may_prune = (2..=MOST_PRUNED).contains(&cascaded.len());
        // Oldest first: a newer change is often there only because of an older one.
        for id in cascaded.clone().into_iter().filter(|_| may_prune) {
            cascaded.remove(&id);
            if self.attempt(&cascaded)?.iter().any(is_blocked) {
                cascaded.insert(id);
            }
        }
        Ok(cascaded)
    }
}

impl Track {
    /// Notes that the file is to be `entry`, under the name that it had before the changes.
    pub fn put(&self, entry: Option<Entry>, wanted: &mut BTreeMap<ProjectPath, Option<Entry>>) {
        if self.renamed_from.is_some() {
            wanted.insert(self.path.clone(), None);
        }
        wanted.insert(self.renamed_from.as_ref().unwrap_or(&self.path).clone(), entry);
    }
}
