//! From a set of changes to the runs to reverse in each file of today.

use std::collections::BTreeMap;

use anyhow::{Result, bail, ensure};

use super::context::UndoContext;
use super::renames;
use super::request::UndoRequest;
use crate::engine::query::{FileChange, RenameCandidates, Run};
use crate::model::{Change, Entry, ProjectPath, Slot, StateId};
use crate::text;

/// One file through all its names.
#[derive(Clone, Debug)]
pub struct Track {
    /// The name that it has now.
    pub path: ProjectPath,
    pub earlier_names: Vec<ProjectPath>,
    /// Set if a change being undone renamed it from this, and it has been edited since.
    pub renamed_from: Option<ProjectPath>,
    /// Oldest first, and never empty.
    pub runs: Vec<Run>,
}

impl Track {
    pub fn before(&self) -> Option<Entry> {
        self.runs.first()?.before
    }

    pub fn since(&self) -> StateId {
        self.runs.first().map(|run| run.state).unwrap_or_default()
    }

    fn add(&mut self, runs: &[Run]) {
        self.runs.extend(runs);
        self.runs.sort_by_key(|run| run.state);
        self.runs.dedup_by(|next, last| {
            let follows = last.after == next.before;
            if follows {
                (last.after, last.state) = (next.after, next.state);
            }
            follows
        });
    }
}

/// Cuts the changes' files down to what the request picks. Says whether that is all of them.
pub(super) fn pick(
    context: &mut UndoContext,
    files: &mut Vec<FileChange>,
    request: &UndoRequest,
    changes: &[Change],
) -> Result<bool> {
    let all = files.clone();
    let mut only = request.only.clone();
    // A file can be picked by the name that it has now.
    if !request.only.iter().all(|pick| files.iter().any(|file| file.path.is_within(pick))) {
        let mut known = files.clone();
        for file in &all {
            let now = names_of(context, file)?.pop().unwrap_or_default();
            only.extend(now.is_picked_by(&request.only).then(|| file.path.clone()));
            known.push(FileChange { path: now, ..file.clone() });
        }
        check_picks(&known, &request.only, changes)?;
    }
    let named: Vec<_> = request.hunks.keys().chain(&request.except).cloned().collect();
    check_picks(files, &named, changes)?;
    let is_within = |file: &FileChange, picks: &[ProjectPath]| {
        picks.iter().any(|pick| file.path.is_within(pick))
    };
    let picks_all = only.is_empty() && request.hunks.is_empty();
    files.retain(|file| {
        (picks_all || is_within(file, &only) || request.hunks.contains_key(&file.path))
            && !is_within(file, &request.except)
    });
    for (path, hunks) in &request.hunks {
        match files.iter_mut().find(|file| file.path == *path) {
            Some(file) => pick_hunks(context, file, hunks)?,
            None => bail!("{path} is not one of the files to undo, so it has no hunks to pick"),
        }
    }
    files.retain(|file| !file.runs.is_empty());
    Ok(*files == all)
}

fn pick_hunks(context: &mut UndoContext, file: &mut FileChange, picked: &[usize]) -> Result<()> {
    let mut first = 0;
    for run in &mut file.runs {
        let (before, after) = (context.read(run.before)?, context.read(run.after)?);
        let count = run.hunk_count(&before, &after);
        let own: Vec<_> = (0..count).filter(|hunk| picked.contains(&(first + hunk))).collect();
        first += count;
        match run.after {
            _ if own.len() == count => {}
            Some(like) if !own.is_empty() => {
                run.before = Some(context.make(text::revert_hunks(&before, &after, &own), like));
            }
            _ => run.before = run.after,
        }
    }
    file.runs.retain(|run| run.before != run.after);
    ensure!(
        picked.iter().all(|&hunk| hunk < first),
        "{} has only {} in this change\nhint: `whydid diff` shows them",
        file.path,
        crate::model::wording::counted(first, "hunk")
    );
    Ok(())
}

fn names_of(context: &mut UndoContext, file: &FileChange) -> Result<Vec<ProjectPath>> {
    match file.runs.last().filter(|run| run.after.is_some()) {
        Some(run) => renames::names_since(context, &file.path, run.state),
        None => Ok(vec![file.path.clone()]),
    }
}

pub fn tracks<'f>(
    context: &mut UndoContext,
    files: impl Iterator<Item = &'f FileChange>,
) -> Result<Vec<Track>> {
    let mut by_path: BTreeMap<ProjectPath, Track> = BTreeMap::new();
    let track = |path: &ProjectPath| Track {
        path: path.clone(),
        earlier_names: Vec::new(),
        renamed_from: None,
        runs: Vec::new(),
    };
    for file in files {
        by_path.entry(file.path.clone()).or_insert_with(|| track(&file.path)).add(&file.runs);
    }
    let mut tracks: BTreeMap<ProjectPath, Track> = BTreeMap::new();
    for Track { path, runs, .. } in by_path.into_values() {
        let file = FileChange { path, runs, inferred: false };
        let mut names = names_of(context, &file)?;
        let now = names.pop().unwrap_or_default();
        let found = tracks.entry(now.clone()).or_insert_with(|| track(&now));
        found.earlier_names.extend(names);
        found.add(&file.runs);
    }
    join_own_renames(context, &mut tracks)?;
    Ok(tracks.into_values().collect())
}

/// Where the changes renamed a file that has been edited since, the edits go back with it.
fn join_own_renames(
    context: &mut UndoContext,
    tracks: &mut BTreeMap<ProjectPath, Track>,
) -> Result<()> {
    let (mut came, mut went) = (Vec::new(), Vec::new());
    for track in tracks.values() {
        let (first, last) = (track.runs[0], track.runs[track.runs.len() - 1]);
        let now = context.slot(&track.path)?;
        match (first.before, first.after, last.before, last.after) {
            (None, Some(entry), ..) => {
                let is_touched = now != last.after.into() || !track.earlier_names.is_empty();
                came.push((
                    track.path.clone(),
                    entry,
                    first.state,
                    is_touched && now.entry().is_some(),
                ));
            }
            (.., Some(entry), None) if now == Slot::Absent => {
                went.push((track.path.clone(), entry))
            }
            _ => {}
        }
    }
    let mut touched: Vec<_> =
        came.iter().filter(|file| file.3).map(|file| file.0.clone()).collect();
    if touched.is_empty() {
        return Ok(());
    }
    let came = came.into_iter().map(|(path, entry, state, _)| (path, entry, state));
    let arrivals = RenameCandidates::new(came, went.iter().map(|(_, entry)| entry.hash).collect());
    for (old_name, entry) in went {
        let found = arrivals.best_match(&old_name, entry, |entry| context.read(Some(entry)));
        let Some(index) = found.and_then(|(path, _)| touched.iter().position(|name| *name == path))
        else {
            continue;
        };
        let Some(mut old) = tracks.remove(&old_name) else { continue };
        if let Some(track) = tracks.get_mut(&touched.swap_remove(index)) {
            old.runs.pop();
            track.runs[0].before = Some(entry);
            track.runs.splice(..0, old.runs);
            track.renamed_from = Some(old_name);
        }
    }
    Ok(())
}

/// Fails if a picked path is none of `files`, nor a folder that holds one.
pub fn check_picks(files: &[FileChange], picks: &[ProjectPath], changes: &[Change]) -> Result<()> {
    let ids: Vec<_> = changes.iter().map(|change| change.id.to_string()).collect();
    match picks.iter().find(|pick| !files.iter().any(|file| file.path.is_within(pick))) {
        Some(pick) => bail!(
            "{} did not touch {pick}\nhint: `whydid diff {} --stat` lists its files",
            ids.join(", "),
            ids.first().map_or("", String::as_str)
        ),
        None => Ok(()),
    }
}
