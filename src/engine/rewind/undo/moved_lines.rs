//! Proposes to undo a change's lines in another file, to which later work has moved them.

use anyhow::Result;

use super::context::UndoContext;
use super::tracks::Track;
use crate::engine::query;
use crate::model::{ChangeId, Entry, ProjectPath};
use crate::text;

/// Each is read and merged.
const MOST_TRIED: usize = 40;

pub(super) struct Elsewhere {
    /// The file that the lines left, with its other hunks undone.
    pub home: Option<Entry>,
    pub path: ProjectPath,
    pub entry: Entry,
}

/// `is_free` says whether the undo leaves a file alone otherwise.
pub(super) fn find_elsewhere(
    context: &mut UndoContext,
    track: &Track,
    now: Option<Entry>,
    blockers: &[ChangeId],
    is_free: impl Fn(&ProjectPath) -> bool,
) -> Result<Option<Elsewhere>> {
    let [run] = track.runs[..] else { return Ok(None) };
    let mut candidates = Vec::new();
    for id in blockers.iter().take(MOST_TRIED) {
        let files =
            query::change_files(context.snapshot, &query::get_change(context.snapshot, *id)?)?
                .into_iter();
        let is_alike =
            |path: &ProjectPath| path.extension() == track.path.extension() && is_free(path);
        candidates.extend(files.map(|file| file.path).filter(is_alike));
    }
    candidates.sort();
    candidates.dedup();
    let (before, after, left) =
        (context.read(run.before)?, context.read(run.after)?, context.read(now)?);
    let mut found = Vec::new();
    for path in candidates.into_iter().take(MOST_TRIED) {
        let Some(other) = context.slot(&path)?.entry() else { continue };
        let texts = [&before[..], &after, &left, &context.read(Some(other))?];
        if let Some((home, away)) = text::undo_across(&track.path, texts) {
            let home = now.map(|like| context.make(home, like));
            found.push(Elsewhere { home, path, entry: context.make(away, other) });
        }
    }
    Ok(found.pop().filter(|_| found.is_empty()))
}
