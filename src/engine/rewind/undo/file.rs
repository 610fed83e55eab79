//! Undoing the runs of one file, newest first, in memory.

use std::rc::Rc;

use anyhow::Result;

use super::context::UndoContext;
use super::request::Dispute;
use super::tracks::Track;
use crate::engine::query::Run;
use crate::model::{Entry, FileKind, ProjectPath};
use crate::text::{self, Conflict, Merge};
use crate::worktree::database::{has_same_rows, is_database};

/// What to put where lines are in dispute.
#[derive(Clone, Copy, PartialEq)]
pub enum Filling {
    Current,
    Proposals,
    Markers,
}

pub struct Outcome {
    pub entry: Option<Entry>,
    /// Newest first. Empty if the undo is automatic.
    pub stops: Vec<Stop>,
}

/// A run that could not be undone, or not all of it.
pub struct Stop {
    pub run: Run,
    pub dispute: Dispute,
    pub conflicts: Vec<Conflict>,
}

impl Stop {
    pub fn has_proposal(&self) -> bool {
        let all_lines_have_one = self.conflicts.iter().all(|conflict| conflict.proposal.is_some());
        self.dispute == Dispute::Deleted || (self.dispute == Dispute::Lines && all_lines_have_one)
    }
}

pub fn undo_track(
    context: &mut UndoContext,
    track: &Track,
    now: Option<Entry>,
    filling: Filling,
) -> Result<Outcome> {
    let mut outcome = Outcome { entry: now, stops: Vec::new() };
    if track.renamed_from.is_some() && !track.earlier_names.is_empty() {
        let stop = Stop {
            run: track.runs[track.runs.len() - 1],
            dispute: Dispute::RenamedAgain,
            conflicts: Vec::new(),
        };
        return Ok(Outcome { stops: vec![stop], ..outcome });
    }
    for run in track.runs.iter().rev() {
        let Outcome { entry, stops } = undo_run(context, &track.path, run, outcome.entry, filling)?;
        outcome.entry = entry;
        outcome.stops.extend(stops);
    }
    // A file that the changes created, and that is gone, is as it should be whatever came between.
    if now.is_none() && track.before().is_none() {
        return Ok(Outcome { entry: None, stops: Vec::new() });
    }
    Ok(outcome)
}

pub fn undo_run(
    context: &mut UndoContext,
    path: &ProjectPath,
    run: &Run,
    now: Option<Entry>,
    filling: Filling,
) -> Result<Outcome> {
    let done = |entry| Ok(Outcome { entry, stops: Vec::new() });
    let stopped = |entry, dispute, conflicts| {
        Ok(Outcome { entry, stops: vec![Stop { run: *run, dispute, conflicts }] })
    };
    if let Some(entry) = as_a_whole(run.before, run.after, now) {
        return done(entry);
    }
    let (before, after, current) = match (run.before, run.after, now) {
        (Some(before), Some(after), Some(current)) => (before, after, current),
        (None, Some(created), Some(now)) if is_only_reformatted(context, path, created, now)? => {
            return done(None);
        }
        (Some(deleted), None, Some(back)) if is_only_reformatted(context, path, deleted, back)? => {
            return done(now);
        }
        (_, _, None) => return stopped(now, Dispute::Deleted, Vec::new()),
        (None, ..) => return stopped(now, Dispute::EditedSinceCreated, Vec::new()),
        (_, None, _) => return stopped(now, Dispute::Recreated, Vec::new()),
    };
    if let Some(entry) = undo_in_database(context, before, after, current)? {
        return match entry {
            Some(entry) => done(Some(entry)),
            None => stopped(now, Dispute::Rows, Vec::new()),
        };
    }
    let has_link = [before, after, current].iter().any(|entry| entry.kind == FileKind::Symlink);
    let Some(kind) = as_a_whole(before.kind, after.kind, current.kind).filter(|_| !has_link) else {
        return stopped(now, Dispute::Unmergeable, Vec::new());
    };
    if let Some(hash) = as_a_whole(before.hash, after.hash, current.hash) {
        return done(Some(Entry { hash, kind }));
    }
    let Some(merge) = self::merge(context, path, [before, after, current])? else {
        return stopped(now, Dispute::Unmergeable, Vec::new());
    };
    let conflicts: Vec<_> = merge.conflicts().into_iter().cloned().collect();
    let bytes = match filling {
        Filling::Markers if !conflicts.is_empty() => merge.with_markers(),
        _ => merge.render(filling == Filling::Proposals),
    };
    let entry = Some(context.make(bytes, Entry { kind, ..current }));
    if conflicts.is_empty() { done(entry) } else { stopped(entry, Dispute::Lines, conflicts) }
}

/// Undoes an edit of a database that differs from both its sides. Returns `None` for any other
/// file, and `Some(None)` if the rows differ too, and not just SQLite's own counters.
fn undo_in_database(
    context: &UndoContext,
    before: Entry,
    after: Entry,
    now: Entry,
) -> Result<Option<Option<Entry>>> {
    if as_a_whole(before.hash, after.hash, now.hash).is_some() {
        return Ok(None);
    }
    let present = context.read(Some(now))?;
    if !is_database(&present) {
        return Ok(None);
    }
    if has_same_rows(&present, &context.read(Some(after))?) {
        let kind = as_a_whole(before.kind, after.kind, now.kind).unwrap_or(now.kind);
        return Ok(Some(Some(Entry { kind, ..before })));
    }
    Ok(Some(has_same_rows(&present, &context.read(Some(before))?).then_some(now)))
}

/// `None` if any version is binary.
fn merge(
    context: &mut UndoContext,
    path: &ProjectPath,
    entries: [Entry; 3],
) -> Result<Option<Rc<Merge>>> {
    let key = (path.clone(), entries.map(|entry| entry.hash));
    if let Some(known) = context.merges.get(&key) {
        return Ok(Some(known.clone()));
    }
    let [before, after, now] = entries.map(|entry| context.read(Some(entry)));
    let (before, after, now) = (before?, after?, now?);
    if [&before, &after, &now].iter().any(|bytes| text::is_binary(bytes)) {
        return Ok(None);
    }
    let merge = Rc::new(text::undo(path, &before, &after, &now));
    Ok(Some(context.merges.entry(key).or_insert(merge).clone()))
}

/// Whether the later version holds no work of its own. A new mode is none.
fn is_only_reformatted(
    context: &UndoContext,
    path: &ProjectPath,
    first: Entry,
    later: Entry,
) -> Result<bool> {
    if first.kind == FileKind::Symlink || later.kind == FileKind::Symlink {
        return Ok(false);
    }
    if first.hash == later.hash {
        return Ok(true);
    }
    let first = context.read(Some(first))?;
    let later = context.read(Some(later))?;
    Ok(has_same_rows(&first, &later) || text::same_but_for_format(path, &first, &later))
}

/// Undoes `before` to `after` in a value that cannot be split. `None` if it has changed again since.
fn as_a_whole<T: PartialEq>(before: T, after: T, now: T) -> Option<T> {
    if now == after { Some(before) } else { (now == before || before == after).then_some(now) }
}
