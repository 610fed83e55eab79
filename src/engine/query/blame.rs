//! Finds the changes that edited a file, and the change behind each of its lines.

use anyhow::{Result, bail};
use foldhash::HashMap;
use rayon::prelude::*;

use super::files::{self, FileStatus};
use super::lineage::{self, Revision};
use super::{changes, current_tree, states, undos};
use crate::model::{
    Cause, Change, ChangeId, ContentHash, Error, ErrorKind, Hint, Operation, ProjectPath,
    ScanEntry, Slot, StateId,
};
use crate::store::{self, Order, Snapshot};
use crate::text::{self, KeyedLines, LineStep, Novelty, Origins};

/// How many versions one thread diffs. Each thread starts by decoding a whole chain of deltas, so a
/// small batch would not pay.
const VERSIONS_PER_THREAD: usize = 256;

/// Holds the changes that edited one file, and which of them wrote each current line.
#[derive(Clone, Debug, PartialEq)]
pub struct FileHistory {
    /// The events, newest first. A change appears twice if another edited the file in the middle of it.
    pub events: Vec<FileEvent>,
    /// For each current line, the index of the event that wrote it.
    origins: Vec<Option<usize>>,
}

impl FileHistory {
    /// Returns the event that wrote each line of the current file. A line has none if it was there
    /// when the file came into view, or if whydid wrote it.
    pub fn origins(&self) -> impl ExactSizeIterator<Item = Option<&FileEvent>> {
        self.origins.iter().map(|origin| origin.map(|index| &self.events[index]))
    }
}

/// Describes what one change did to a file.
#[derive(Clone, Debug, PartialEq)]
pub struct FileEvent {
    pub change: Change,
    /// The file's path after the change.
    pub path: ProjectPath,
    pub renamed_from: Option<ProjectPath>,
    pub status: FileStatus,
    /// Whether the edit was attributed to the change by timing alone.
    pub inferred: bool,
    /// How many lines the change added, not counting those in which only whitespace changed.
    pub added: usize,
    /// How many lines the change removed, counted in the same way.
    pub removed: usize,
    /// How many of the current lines the change wrote.
    pub lines_left: usize,
    /// The later changes, oldest first and not undone, that rewrote its lines or wrote among them.
    pub built_on_by: Vec<ChangeId>,
}

/// Holds the result of replaying a file's revisions. Revisions are named by their index.
struct Replay {
    /// For each line of the last revision, the revision that wrote it.
    line_authors: Vec<u32>,
    /// For each revision, the later changes that rewrote its lines or wrote among them.
    built_on_by: Vec<Vec<ChangeId>>,
}

/// Returns a file's history, following it through renames. A line keeps its origin when it is
/// re-indented, and when an undo, a restore or git takes it away and brings it back.
pub fn file_history(snapshot: &Snapshot, path: &ProjectPath) -> Result<FileHistory> {
    let revisions = lineage::file_revisions(snapshot, path)?;
    if revisions.is_empty() {
        bail!(unrecorded_error(snapshot, path)?);
    }
    let steps = line_steps(snapshot, &revisions)?;
    let mut changes = Vec::new();
    for revision in &revisions {
        changes.push(revision.change.map(|id| changes::get_change(snapshot, id)).transpose()?);
    }
    let Replay { line_authors, mut built_on_by } = replay(snapshot, &revisions, &changes, &steps)?;

    let mut events = Vec::new();
    let mut event_of_revision = vec![None; revisions.len()];
    for (index, (revision, change)) in revisions.into_iter().zip(changes).enumerate().rev() {
        let Some(change) = change else { continue };
        if revision.before == revision.after.into() && revision.renamed_from.is_none() {
            continue;
        }
        event_of_revision[index] = Some(events.len());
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
            built_on_by: std::mem::take(&mut built_on_by[index]),
        });
    }
    let origins: Vec<_> =
        line_authors.iter().map(|&revision| event_of_revision[revision as usize]).collect();
    for &event in origins.iter().flatten() {
        events[event].lines_left += 1;
    }
    Ok(FileHistory { events, origins })
}

/// Returns the current text of a file. It fails for a file that has no lines to blame.
pub fn current_text(snapshot: &Snapshot, path: &ProjectPath) -> Result<Vec<u8>> {
    let Slot::Present(entry) = current_tree::current_files(snapshot).slot(path)? else {
        bail!(unrecorded_error(snapshot, path)?);
    };
    let bytes = store::read_blob(snapshot, entry.hash)?;
    if text::is_binary(&bytes) {
        bail!(
            Error::new(ErrorKind::InvalidInput, format!("{path} is binary, so it has no lines"))
                .hint(Hint::run(format!("whydid why {path}"), "lists its changes"))
        );
    }
    Ok(bytes)
}

/// Returns the error that says why the history holds no current file at `path`.
fn unrecorded_error(snapshot: &Snapshot, path: &ProjectPath) -> Result<Error> {
    let mut current = current_tree::current_files(snapshot);
    let not_found = |reason: &str| Error::new(ErrorKind::NotFound, format!("{path} {reason}"));
    match current.seen(path)? {
        Some(ScanEntry::Dir { .. }) => {
            let hint = Hint::run(format!("whydid list --file {path}"), "lists the changes in it");
            let message = format!("{path} is a folder");
            return Ok(Error::new(ErrorKind::InvalidInput, message).hint(hint));
        }
        Some(ScanEntry::Unprotected(skipped)) => {
            return Ok(not_found(&format!("is not recorded: {}", skipped.describe())));
        }
        _ => {}
    }
    if current.slot(path)? == Slot::Unobserved {
        let hint = Hint::advice("the `include` setting records it");
        return Ok(not_found("is ignored, so it is not recorded").hint(hint));
    }
    if states::edits_of(snapshot, path, StateId::default(), Order::Ascending)?.next().is_some() {
        let hint = Hint::run(format!("whydid why {path}"), "shows what removed it");
        return Ok(not_found("no longer exists").hint(hint));
    }
    let hint = Hint::advice("paths are relative to the current folder");
    Ok(not_found("is not in the history").hint(hint))
}

/// Follows each line through the revisions, oldest first. The three slices run in parallel.
fn replay(
    snapshot: &Snapshot,
    revisions: &[Revision],
    changes: &[Option<Change>],
    steps: &[LineStep],
) -> Result<Replay> {
    let repeats = repeated_revisions(revisions, changes);
    // The lines' authors are saved at each revision that a later one brings back.
    let mut saved_authors: HashMap<usize, Vec<u32>> =
        repeats.values().map(|&earlier| (earlier, Vec::new())).collect();
    let mut origins = Origins::<u32>::default();
    let mut built_on_by: Vec<Vec<ChangeId>> = vec![Vec::new(); revisions.len()];
    for (index, (step, change)) in steps.iter().zip(changes).enumerate() {
        let novelty = novelty_of(&revisions[index], change.as_ref());
        let is_new_work = !repeats.contains_key(&index) && novelty != Novelty::Returned;
        if is_new_work
            && let Some(change) = change
            && undos::undone_by(snapshot, change)?.is_none()
        {
            for author in origins.disturbed_by(step) {
                let later = &mut built_on_by[author as usize];
                let is_own_line = revisions[author as usize].change == Some(change.id);
                if !is_own_line && later.last() != Some(&change.id) {
                    later.push(change.id);
                }
            }
        }
        origins.advance(step, index as u32, novelty);
        if let Some(earlier) = repeats.get(&index) {
            origins.authors.clone_from(&saved_authors[earlier]);
        }
        if let Some(authors) = saved_authors.get_mut(&index) {
            authors.clone_from(&origins.authors);
        }
    }
    Ok(Replay { line_authors: origins.authors, built_on_by })
}

/// Returns the line diff that leads to each revision from the one before it.
fn line_steps(snapshot: &Snapshot, revisions: &[Revision]) -> Result<Vec<LineStep>> {
    if revisions.len() <= VERSIONS_PER_THREAD {
        return line_steps_from(snapshot, revisions, 0);
    }
    let batches = (0..revisions.len())
        .into_par_iter()
        .step_by(VERSIONS_PER_THREAD)
        .map(|first| line_steps_from(snapshot, revisions, first))
        .collect::<Result<Vec<_>>>()?;
    Ok(batches.into_iter().flatten().collect())
}

/// Returns the steps of one thread's batch of revisions, which starts at index `first`.
fn line_steps_from(
    snapshot: &Snapshot,
    revisions: &[Revision],
    first: usize,
) -> Result<Vec<LineStep>> {
    let mut lines = KeyedLines::default();
    let previous_text = match revisions[..first].last() {
        Some(previous) => text_of(snapshot, previous)?,
        None => Vec::new(),
    };
    lines.step_to(previous_text);
    let mut steps = Vec::new();
    for revision in revisions[first..].iter().take(VERSIONS_PER_THREAD) {
        steps.push(lines.step_to(text_of(snapshot, revision)?));
    }
    Ok(steps)
}

/// Returns the text that a revision left. A binary version counts as having no lines.
fn text_of(snapshot: &Snapshot, revision: &Revision) -> Result<Vec<u8>> {
    let bytes = files::entry_bytes(snapshot, revision.after)?;
    Ok(if text::is_binary(&bytes) { Vec::new() } else { bytes })
}

/// Returns whether the lines that a revision adds were newly written, or may have been brought back.
fn novelty_of(revision: &Revision, change: Option<&Change>) -> Novelty {
    match change.map(|change| &change.cause) {
        Some(Cause::Operation(_)) => Novelty::Returned,
        Some(Cause::Git { .. }) => Novelty::FromGit,
        Some(Cause::Turn(_)) if !revision.inferred => Novelty::Written,
        _ => Novelty::Unknown,
    }
}

/// Maps each revision that brings back a whole earlier version to the revision that wrote it.
fn repeated_revisions(revisions: &[Revision], changes: &[Option<Change>]) -> HashMap<usize, usize> {
    let mut repeats = HashMap::default();
    let mut by_content: HashMap<ContentHash, Vec<usize>> = HashMap::default();
    for (index, (revision, change)) in revisions.iter().zip(changes).enumerate() {
        let Some(entry) = revision.after else { continue };
        let same_content = by_content.entry(entry.hash).or_default();
        // A restore brings back the revision from its target state. The same bytes may have been
        // written again since then, on the branch that the restore leaves.
        let limit = match change.as_ref().map(|change| &change.cause) {
            Some(Cause::Operation(
                Operation::Restore { to, .. } | Operation::Fork { from: to, .. },
            )) => *to,
            _ => revision.state,
        };
        let by_limit = same_content.iter().rfind(|&&earlier| revisions[earlier].state <= limit);
        if let Some(&earlier) = by_limit.or(same_content.last())
            && novelty_of(revision, change.as_ref()) != Novelty::Written
        {
            repeats.insert(index, earlier);
        }
        same_content.push(index);
    }
    repeats
}
