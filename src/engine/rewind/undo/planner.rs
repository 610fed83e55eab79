//! Decides what becomes of each file of an undo, and how far a cascade must go.
//!
//! A cascade is a set of later changes that are undone too, because they are in the way.

use std::collections::BTreeSet;

use anyhow::Result;

use super::context::UndoContext;
use super::file::{self, BlockedRun, ConflictFill, FileOutcome};
use super::lineage::{self, FileLineage};
use super::moved_lines::{self, MovedLines};
use super::overlap::{Choice, Dispute, Overlap};
use super::request::UndoRequest;
use super::{blockers, side_files};
use crate::engine::query::{self, FileChange};
use crate::engine::rewind::plan::WantedFiles;
use crate::model::{ChangeId, Entry, ProjectPath, Slot};

/// The size of the largest cascade that is made minimal. Trying to leave a change out of a cascade
/// plans the whole undo again.
const MAX_MINIMIZED_CASCADE: usize = 24;

/// Plans one undo request.
pub(super) struct Planner<'a> {
    pub context: UndoContext<'a>,
    pub request: &'a UndoRequest,
    /// The edits that the request picks.
    pub files: &'a [FileChange],
}

/// Holds what the request's choices make of every file.
#[derive(Default)]
pub(super) struct Decisions {
    pub wanted: WantedFiles,
    pub overlaps: Vec<Overlap>,
    pub cascaded: BTreeSet<ChangeId>,
}

/// Holds one file, undone as far as that is automatic.
pub(super) struct Attempt {
    pub lineage: FileLineage,
    /// The file as it is now.
    current: Option<Entry>,
    pub outcome: FileOutcome,
}

impl Attempt {
    /// Returns whether later work keeps any of the file's runs from being undone.
    pub fn is_blocked(&self) -> bool {
        !self.outcome.blocked.is_empty()
    }
}

impl Planner<'_> {
    /// Undoes the request, and the `cascaded` changes with it, as far as that is automatic.
    pub fn attempt(&mut self, cascaded: &BTreeSet<ChangeId>) -> Result<Vec<Attempt>> {
        let context = &mut self.context;
        let mut cascaded_changes = Vec::new();
        for id in cascaded {
            cascaded_changes.push(query::get_change(context.snapshot, *id)?);
        }
        let cascaded_files = query::combined_files(context.snapshot, &cascaded_changes)?;
        let files =
            side_files::without_side_files(context, self.files.iter().chain(&cascaded_files))?;

        let mut attempts = Vec::new();
        for lineage in lineage::gather_lineages(context, files.iter().map(AsRef::as_ref))? {
            let slot = context.slot(&lineage.path)?;
            let current = slot.entry();
            let outcome = if slot == Slot::Unobserved {
                // The file cannot be written, and building the plan will report that as an obstacle.
                FileOutcome::clean(lineage.before())
            } else {
                file::undo_lineage(context, &lineage, current, ConflictFill::Current)?
            };
            attempts.push(Attempt { lineage, current, outcome });
        }
        Ok(attempts)
    }

    /// Decides every file. If the choice for any overlap is to cascade, it finds the cascade and
    /// decides them all again.
    pub fn decide(&mut self) -> Result<Decisions> {
        let without_cascade = self.decide_files(BTreeSet::new())?;
        let mut to_clear = Vec::new();
        let mut decided_otherwise = BTreeSet::new();
        for overlap in &without_cascade.overlaps {
            if overlap.choice == Some(Choice::Cascade) {
                to_clear.push(overlap.clone());
            } else {
                decided_otherwise.insert(overlap.path.clone());
            }
        }
        if to_clear.is_empty() {
            return Ok(without_cascade);
        }

        let cascaded = self.find_cascade(&decided_otherwise)?;
        let mut decisions = self.decide_files(cascaded)?;
        let mut remaining = BTreeSet::new();
        for overlap in &mut decisions.overlaps {
            // The cascade could not clear this overlap, so it needs another choice.
            if overlap.choice == Some(Choice::Cascade) {
                overlap.choice = None;
            }
            remaining.insert(overlap.path.clone());
        }
        // The overlaps that it did clear stay in the list, with their choice.
        to_clear.retain(|overlap| !remaining.contains(&overlap.path));
        decisions.overlaps.extend(to_clear);
        decisions.overlaps.sort_by(|one, other| one.path.cmp(&other.path));
        Ok(decisions)
    }

    /// Decides every file, with the `cascaded` changes undone too.
    fn decide_files(&mut self, cascaded: BTreeSet<ChangeId>) -> Result<Decisions> {
        let attempts = self.attempt(&cascaded)?;
        let mut wanted = WantedFiles::new();
        let mut overlaps = Vec::new();
        for attempt in &attempts {
            if !attempt.is_blocked() {
                attempt.lineage.set_wanted(attempt.outcome.entry, &mut wanted);
                continue;
            }
            let mut overlap = self.describe_overlap(attempt, &cascaded)?;
            let moved = self.propose_moved_lines(attempt, &mut overlap, |path| {
                !wanted.contains_key(path)
                    && attempts.iter().all(|other| other.lineage.path != *path)
            })?;
            overlap.choice = self.request.choice_for(&overlap);
            self.follow_choice(attempt, &overlap, moved, &mut wanted)?;
            overlaps.push(overlap);
        }
        Ok(Decisions { wanted, overlaps, cascaded })
    }

    /// Returns the undecided overlap for a blocked file.
    fn describe_overlap(
        &mut self,
        attempt: &Attempt,
        cascaded: &BTreeSet<ChangeId>,
    ) -> Result<Overlap> {
        let blocked = &attempt.outcome.blocked;
        let mut draft = None;
        if blocked.iter().all(|run| run.dispute == Dispute::Lines) {
            let with_markers = self.undo_again(attempt, ConflictFill::Markers)?;
            draft = Some(self.context.read(with_markers.entry)?);
        }
        let proposed = self.undo_again(attempt, ConflictFill::Proposals)?;
        Ok(Overlap {
            path: attempt.lineage.path.clone(),
            dispute: blocked[0].dispute.clone(),
            conflicts: blocked.iter().flat_map(|run| run.conflicts.clone()).collect(),
            blockers: self.blockers_of(attempt, cascaded)?,
            has_proposal: proposed.blocked.iter().all(BlockedRun::has_proposal),
            draft,
            choice: None,
            base: attempt.current.map(|entry| entry.hash),
        })
    }

    /// Looks for an overlap's lines in a file that the undo leaves untouched. If they are there,
    /// undoing them in that file becomes the overlap's one proposal.
    fn propose_moved_lines(
        &mut self,
        attempt: &Attempt,
        overlap: &mut Overlap,
        is_untouched: impl Fn(&ProjectPath) -> bool,
    ) -> Result<Option<MovedLines>> {
        if !matches!(overlap.dispute, Dispute::Lines | Dispute::Deleted) {
            return Ok(None);
        }
        let moved = moved_lines::find_moved_lines(
            &mut self.context,
            &attempt.lineage,
            attempt.current,
            &overlap.blockers,
            is_untouched,
        )?;
        if let Some(moved) = &moved {
            overlap.dispute = Dispute::MovedTo(moved.target_path.clone());
            overlap.has_proposal = true;
            for conflict in &mut overlap.conflicts {
                conflict.proposal = None;
            }
        }
        Ok(moved)
    }

    /// Adds what an overlap's choice makes of its file to `wanted`. A file that stays as it is adds
    /// nothing.
    fn follow_choice(
        &mut self,
        attempt: &Attempt,
        overlap: &Overlap,
        moved: Option<MovedLines>,
        wanted: &mut WantedFiles,
    ) -> Result<()> {
        let automatic = attempt.outcome.entry;
        let entry = match &overlap.choice {
            None | Some(Choice::Keep | Choice::Cascade) => return Ok(()),
            // A file that is disputed as a whole has no free hunks.
            Some(Choice::Partial) if overlap.conflicts.is_empty() => return Ok(()),
            Some(Choice::Partial) => automatic,
            Some(Choice::Whole) => attempt.lineage.before(),
            Some(Choice::Proposal) => match moved {
                Some(moved) => {
                    wanted.insert(moved.target_path, Some(moved.target));
                    moved.source
                }
                None => self.undo_again(attempt, ConflictFill::Proposals)?.entry,
            },
            Some(Choice::Edited { bytes, .. }) => match attempt.current {
                Some(current) => {
                    Some(self.context.new_entry(bytes.clone(), automatic.unwrap_or(current)))
                }
                None => automatic,
            },
        };
        attempt.lineage.set_wanted(entry, wanted);
        Ok(())
    }

    /// Undoes a file again, with something else in the place of its disputed lines.
    fn undo_again(&mut self, attempt: &Attempt, fill: ConflictFill) -> Result<FileOutcome> {
        file::undo_lineage(&mut self.context, &attempt.lineage, attempt.current, fill)
    }

    /// Returns the later changes that block a file and are not being undone, oldest first.
    fn blockers_of(
        &mut self,
        attempt: &Attempt,
        cascaded: &BTreeSet<ChangeId>,
    ) -> Result<Vec<ChangeId>> {
        let mut found = Vec::new();
        for blocked in attempt.outcome.blocked.iter().rev() {
            for id in blockers::find_blockers(&mut self.context, &attempt.lineage, blocked.run)? {
                if !found.contains(&id) && !self.is_being_undone(id, cascaded) {
                    found.push(id);
                }
            }
        }
        Ok(found)
    }

    fn is_being_undone(&self, id: ChangeId, cascaded: &BTreeSet<ChangeId>) -> bool {
        cascaded.contains(&id) || self.request.changes.contains(&id)
    }

    /// Returns the later changes whose undoing clears every overlap outside the `exempt` files. Each
    /// may be blocked by others, which then join the cascade. If no cascade clears them all, it
    /// returns the largest that it tried.
    fn find_cascade(&mut self, exempt: &BTreeSet<ProjectPath>) -> Result<BTreeSet<ChangeId>> {
        let mut cascaded = BTreeSet::new();
        loop {
            let blocked = self.blocked_files(&cascaded, exempt)?;
            if blocked.is_empty() {
                return self.minimize_cascade(cascaded, exempt);
            }
            let mut more = BTreeSet::new();
            for attempt in &blocked {
                let blockers = self.blockers_of(attempt, &cascaded)?;
                if blockers.is_empty() {
                    // With every later edit of the file undone, nothing can be in the way.
                    let since = attempt.lineage.first_run().state;
                    let later = blockers::later_versions(&self.context, &attempt.lineage, since)?;
                    more.extend(later.iter().filter_map(|version| version.change));
                }
                more.extend(blockers);
            }
            more.retain(|id| !self.is_being_undone(*id, &cascaded));
            if more.is_empty() {
                return Ok(cascaded);
            }
            cascaded.extend(more);
        }
    }

    /// Drops each change without which a cascade still clears every overlap outside `exempt`.
    fn minimize_cascade(
        &mut self,
        mut cascaded: BTreeSet<ChangeId>,
        exempt: &BTreeSet<ProjectPath>,
    ) -> Result<BTreeSet<ChangeId>> {
        if !(2..=MAX_MINIMIZED_CASCADE).contains(&cascaded.len()) {
            return Ok(cascaded);
        }
        // Oldest first: a newer change is often there only because of an older one.
        for id in cascaded.clone() {
            cascaded.remove(&id);
            if !self.blocked_files(&cascaded, exempt)?.is_empty() {
                cascaded.insert(id);
            }
        }
        Ok(cascaded)
    }

    /// Returns the files outside `exempt` that are still blocked with the `cascaded` changes undone.
    fn blocked_files(
        &mut self,
        cascaded: &BTreeSet<ChangeId>,
        exempt: &BTreeSet<ProjectPath>,
    ) -> Result<Vec<Attempt>> {
        let mut attempts = self.attempt(cascaded)?;
        attempts.retain(|attempt| attempt.is_blocked() && !exempt.contains(&attempt.lineage.path));
        Ok(attempts)
    }
}
