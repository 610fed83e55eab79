//! A file's history, and the change behind each of its lines.

use anyhow::{Result, bail};
use foldhash::HashMap;
use rayon::prelude::*;

use super::files::{self, FileStatus};
use super::lineage::{self, Revision};
use super::{changes, current_tree, states};
use crate::model::{Cause, Change, ChangeId, ContentHash, Operation, ProjectPath, Seen, Slot};
use crate::store::{self, Snapshot};
use crate::text::{self, KeyedLines, LineStep, Novelty, Origins};

/// Each thread starts its share by decoding one whole chain of deltas.
const VERSIONS_PER_THREAD: usize = 256;

#[derive(Clone, Debug, PartialEq)]
pub struct FileHistory {
    /// Newest first. A change stands twice if another edited the file in the middle of it.
    pub events: Vec<FileEvent>,
    /// For each line of the present file, the event that wrote it. `None` for a line that was
    /// there when the file came into view, or that whydid wrote.
    origins: Vec<Option<usize>>,
}

/// What one change did to the file.
#[derive(Clone, Debug, PartialEq)]
pub struct FileEvent {
    pub change: Change,
    /// The file's name after it.
    pub path: ProjectPath,
    pub renamed_from: Option<ProjectPath>,
    pub status: FileStatus,
    pub inferred: bool,
    /// Lines, not counting those in which only whitespace changed.
    pub added: usize,
    pub removed: usize,
    /// How many of the present lines it wrote.
    pub lines_left: usize,
    /// The later changes, oldest first and not undone, that rewrote its lines or wrote among them.
    pub built_on_by: Vec<ChangeId>,
}

impl FileHistory {
    /// For each line of the present file, what wrote it.
    pub fn origins(&self) -> impl ExactSizeIterator<Item = Option<&FileEvent>> {
        self.origins.iter().map(|origin| origin.map(|index| &self.events[index]))
    }
}

/// Follows renames. Lines keep their origin through re-indenting, and through being taken away
/// and brought back by an undo, a restore or git.
pub fn file_history(snapshot: &Snapshot, path: &ProjectPath) -> Result<FileHistory> {
    let revisions = lineage::file_lineage(snapshot, path)?;
    if revisions.is_empty() {
        bail!(why_unrecorded(snapshot, path)?);
    }
    let steps = blame_steps(snapshot, &revisions)?;
    let changes = revisions
        .iter()
        .map(|revision| revision.change.map(|id| changes::get_change(snapshot, id)).transpose());
    let changes: Vec<Option<Change>> = changes.collect::<Result<_>>()?;
    let repeats = repeats(&revisions, &changes);
    let mut kept: HashMap<usize, Vec<u32>> = repeats.values().map(|&at| (at, Vec::new())).collect();

    let mut origins = Origins::<u32>::default();
    let mut builders = vec![Vec::new(); revisions.len()];
    for (index, (step, change)) in steps.iter().zip(&changes).enumerate() {
        let novelty = novelty(&revisions[index], change.as_ref());
        let is_work = !repeats.contains_key(&index) && novelty != Novelty::Returned;
        if let Some(change) = change.as_ref().filter(|_| is_work)
            && changes::undone_by(snapshot, change)?.is_none()
        {
            for author in origins.disturbed_by(step) {
                let later: &mut Vec<_> = &mut builders[author as usize];
                if later.last() != Some(&change.id)
                    && revisions[author as usize].change != Some(change.id)
                {
                    later.push(change.id);
                }
            }
        }
        origins.advance(step, index as u32, novelty);
        if let Some(earlier) = repeats.get(&index) {
            origins.authors.clone_from(&kept[earlier]);
        }
        kept.entry(index).and_modify(|authors| authors.clone_from(&origins.authors));
    }

    let (mut events, mut event_of) = (Vec::new(), vec![None; revisions.len()]);
    for (index, (revision, change)) in revisions.into_iter().zip(changes).enumerate().rev() {
        let is_void = revision.before == revision.after.into() && revision.renamed_from.is_none();
        let Some(change) = change.filter(|_| !is_void) else { continue };
        event_of[index] = Some(events.len());
        let (added, removed) = steps[index].counts();
        events.push(FileEvent {
            change,
            status: FileStatus::of(revision.before.entry(), revision.after),
            renamed_from: revision.renamed_from.filter(|old| *old != revision.path),
            path: revision.path,
            inferred: revision.inferred,
            added,
            removed,
            lines_left: 0,
            built_on_by: std::mem::take(&mut builders[index]),
        });
    }
    let origins: Vec<_> = origins.authors.iter().map(|&at| event_of[at as usize]).collect();
    origins.iter().flatten().for_each(|&event| events[event].lines_left += 1);
    Ok(FileHistory { events, origins })
}

/// The present text of a file that has lines to blame.
pub fn current_text(snapshot: &Snapshot, path: &ProjectPath) -> Result<Vec<u8>> {
    let Slot::Present(entry) = current_tree::current_files(snapshot).slot(path)? else {
        bail!(why_unrecorded(snapshot, path)?);
    };
    let bytes = store::read_blob(snapshot, entry.hash)?;
    if text::is_binary(&bytes) {
        bail!("{path} is binary, so it has no lines\nhint: `whydid why {path}` lists its changes");
    }
    Ok(bytes)
}

fn why_unrecorded(snapshot: &Snapshot, path: &ProjectPath) -> Result<String> {
    let mut present = current_tree::current_files(snapshot);
    Ok(match (present.seen(path)?, present.slot(path)?) {
        (Some(Seen::Folder { .. }), _) => {
            format!("{path} is a folder\nhint: `whydid list --file {path}` lists the changes in it")
        }
        (Some(Seen::Unprotected(gap)), _) => {
            format!("{path} is not recorded: {}", gap.reason())
        }
        (_, Slot::Unobserved) => {
            format!(
                "{path} is ignored, so it is not recorded\nhint: the `include` setting records it"
            )
        }
        _ if states::edits_of(
            snapshot,
            path,
            Default::default(),
            crate::store::Order::Ascending,
        )?
        .next()
        .is_some() =>
        {
            format!("{path} no longer exists\nhint: `whydid why {path}` shows what removed it")
        }
        _ => {
            format!("{path} is not in the history\nhint: paths are relative to the current folder")
        }
    })
}

/// From each version to the next. A binary one has no lines.
fn blame_steps(snapshot: &Snapshot, revisions: &[Revision]) -> Result<Vec<LineStep>> {
    let share = |first: usize| {
        let read = |revision: &Revision| {
            let bytes = files::entry_bytes(snapshot, revision.after)?;
            anyhow::Ok(if text::is_binary(&bytes) { Vec::new() } else { bytes })
        };
        let mut version = KeyedLines::default();
        version.step_to(revisions[..first].last().map_or(Ok(Vec::new()), read)?);
        let step = |revision| Ok(version.step_to(read(revision)?));
        revisions[first..].iter().take(VERSIONS_PER_THREAD).map(step).collect::<Result<Vec<_>>>()
    };
    if revisions.len() <= VERSIONS_PER_THREAD {
        return share(0);
    }
    let shares = (0..revisions.len()).into_par_iter().step_by(VERSIONS_PER_THREAD).map(share);
    Ok(shares.collect::<Result<Vec<_>>>()?.into_iter().flatten().collect())
}

fn novelty(revision: &Revision, change: Option<&Change>) -> Novelty {
    match change.map(|change| &change.cause) {
        Some(Cause::Operation(_)) => Novelty::Returned,
        Some(Cause::Git { .. }) => Novelty::FromGit,
        Some(Cause::Turn(_)) if !revision.inferred => Novelty::Written,
        _ => Novelty::Unknown,
    }
}

/// For each revision that brings back a whole earlier version, which one that is.
fn repeats(revisions: &[Revision], changes: &[Option<Change>]) -> HashMap<usize, usize> {
    let (mut repeats, mut seen) =
        (HashMap::default(), HashMap::<ContentHash, Vec<usize>>::default());
    for (index, (revision, change)) in revisions.iter().zip(changes).enumerate() {
        let Some(entry) = revision.after else { continue };
        let same = seen.entry(entry.hash).or_default();
        // The same bytes may have been written again since, on a line that the restore has left.
        let limit = match change.as_ref().map(|change| &change.cause) {
            Some(Cause::Operation(
                Operation::Restore { to, .. } | Operation::Fork { from: to, .. },
            )) => *to,
            _ => revision.state,
        };
        let earlier = same.iter().rfind(|&&at| revisions[at].state <= limit).or(same.last());
        if novelty(revision, change.as_ref()) != Novelty::Written {
            repeats.extend(earlier.map(|&earlier| (index, earlier)));
        }
        same.push(index);
    }
    repeats
}
