//! Catching writes that land in a file as whydid replaces it, or just after.
//!
//! A program that has the file open goes on writing to the displaced one. So that is moved into the
//! store's folder instead of being deleted, and looked at again for as long as it is open.

use std::path::{Path, PathBuf};
use std::time::Duration;
use std::{fs, io};

use anyhow::{Context, Result};
use bstr::ByteSlice;

use super::transaction::Transaction;
use super::{folder_rows, label, recording};
use crate::engine::{project, query};
use crate::model::{Cause, Change, Edit, Entry, Label, ProjectPath, Seen, Slot, Step, Time};
use crate::platform::{self, Dir, Identity, OpenFiles};
use crate::store::tables::DISPLACED;
use crate::store::{self, Displaced, Snapshot};
use crate::worktree::{
    Leftover, Rewrite, Scope, TEMPORARY_PREFIX, check_writable, is_out_of_reach, read_entry,
};

/// How long a file waits before it is deleted, or is found to be open and waits again.
const KEPT_FOR: Duration = Duration::from_secs(10);

/// The wait of a file that a process which cannot be inspected, such as a container's, may have open.
const KEPT_IN_DOUBT: Duration = Duration::from_secs(24 * 60 * 60);

/// Past this many files, only those that are open wait.
const MOST_KEPT: usize = 256;

/// A record of a few files looks only at this many. The others wait for a full scan, or their last look.
const ALWAYS_CHECKED: usize = 16;

/// Ends the message of a change that holds what was written to a displaced file.
const LATE_WRITE: &str = " as whydid replaced it";

/// Such a change is added to while it is among this many of the latest.
const RECENT_CHANGES: usize = 20;

/// What was written to a displaced file.
enum Late {
    Nothing,
    /// It is now in the history, under this path.
    Recorded(ProjectPath),
    /// It has outgrown the limit on recorded files.
    TooLarge,
}

/// Returns the name of a displaced file that waits in the project.
fn name_in_project(name: u64) -> String {
    format!("{TEMPORARY_PREFIX}open-{name}")
}

fn displaced_folder(tx: &Transaction) -> PathBuf {
    tx.engine.location().dir().join("displaced")
}

/// Clears away a rewrite's temporary files. Returns the paths whose displaced file held
/// something new, which is now recorded.
pub fn tidy(tx: &mut Transaction, rewrite: &Rewrite, steps: &[Step]) -> Result<Vec<ProjectPath>> {
    let (mut rescued, mut kept) = (Vec::new(), Vec::new());
    let open_files = OpenFiles::default();
    rewrite.discard_displaced(MOST_KEPT, &open_files)?;
    rewrite.sweep(|leftover| {
        let step = &steps[leftover.step];
        if !step.hashes().any(|hash| hash == leftover.entry.hash)
            && !store::is_forgotten(tx.snapshot(), &leftover.bytes)?
        {
            rescue(tx, &step.path, leftover.entry, &leftover.bytes)?;
            tx.commit()?;
            rescued.push(step.path.clone());
        }
        match put_away(tx, &step.path, &leftover, &open_files, &mut kept) {
            Err(error) if is_out_of_reach(&error) => Ok(()),
            result => result.with_context(|| format!("cannot tidy up beside {}", step.path)),
        }
    })?;
    if !kept.is_empty() {
        kept.extend(tx.snapshot().cell(DISPLACED)?.unwrap_or_default());
        tx.writer.set(DISPLACED, &kept)?;
    }
    Ok(rescued)
}

/// Records a version of a file that whydid has read for itself, as a scan would have.
pub fn record_version(
    tx: &mut Transaction,
    path: &ProjectPath,
    before: Option<Entry>,
    entry: Entry,
    bytes: &[u8],
) -> Result<()> {
    if store::is_forgotten(tx.snapshot(), bytes)? {
        return Ok(());
    }
    store::put_blob(&tx.writer, bytes, before.map(|before| before.hash))?;
    let edit = Edit::new(path.clone(), before.into(), Slot::Present(entry), Time::now());
    folder_rows::note_written(tx, std::slice::from_ref(&edit))?;
    recording::save_edits(tx, vec![edit], false).map(drop)
}

/// Moves a temporary file out of the project, or deletes it if it need not wait. One that is open
/// and cannot be moved, being on another mount, waits where it is.
fn put_away(
    tx: &Transaction,
    path: &ProjectPath,
    leftover: &Leftover,
    open_files: &OpenFiles,
    kept: &mut Vec<Displaced>,
) -> io::Result<()> {
    let Leftover { folder: holder, name: temporary, on_disk, .. } = leftover;
    let is_open = || open_files.is_open_for_writing(on_disk);
    if kept.len() >= MOST_KEPT && !is_open() {
        return holder.remove_file(temporary);
    }
    let name = getrandom::u64().map_err(io::Error::other)?;
    let folder = displaced_folder(tx);
    let _ = fs::create_dir(&folder);
    let mut file = folder.join(name.to_string());
    let moved = Dir::open(&folder)
        .and_then(|dir| holder.rename_new(temporary, &dir, name.to_string().as_bytes()));
    if moved.is_err() {
        if !is_open() {
            return holder.remove_file(temporary);
        }
        holder.rename_new(temporary, holder, name_in_project(name).as_bytes())?;
        file = on_disk.with_file_name(name_in_project(name));
    }
    // A write to a file that has another name is not lost, and is no write to this path.
    let Ok(metadata) = file.symlink_metadata() else { return fs::remove_file(file) };
    if !Identity::of(&file).is_ok_and(|file| file.links == 1) {
        return fs::remove_file(file);
    }
    let mut since = Time::now();
    if !platform::is_own(&metadata) {
        since = since + KEPT_IN_DOUBT;
    }
    kept.push(Displaced {
        name,
        path: path.clone(),
        since,
        hash: leftover.entry.hash,
        stamp: None,
    });
    Ok(())
}

/// Returns where a displaced file waits, unless something has deleted it.
fn place_of(tx: &Transaction, file: &Displaced) -> Option<PathBuf> {
    let usual = displaced_folder(tx).join(file.name.to_string());
    let in_project = file
        .path
        .ancestors()
        .map(|folder| folder.on_disk(tx.engine.root()).join(name_in_project(file.name)));
    [usual].into_iter().chain(in_project).find(|place| place.symlink_metadata().is_ok())
}

/// Records what was written to displaced files, and deletes those that have had their time and
/// are closed. Returns the paths that must be scanned again.
pub fn check_displaced(tx: &mut Transaction, scope: &Scope) -> Result<Vec<ProjectPath>> {
    let Some(known) = tx.snapshot().cell(DISPLACED)? else { return Ok(Vec::new()) };
    let checked = if *scope == Scope::Everything { usize::MAX } else { ALWAYS_CHECKED };
    let open_files = OpenFiles::default();
    let mut kept = Vec::new();
    let mut paths = Vec::new();
    for (index, mut file) in known.iter().cloned().enumerate() {
        let is_in_doubt = file.since > Time::now();
        let mut stays =
            is_in_doubt || Time::now().since(file.since) < KEPT_FOR && index < MOST_KEPT;
        if stays && index >= checked {
            kept.push(file);
            continue;
        }
        let Some(place) = place_of(tx, &file) else { continue };
        // Asked before the last look, so that no write can come between the two.
        if !stays && open_files.is_open_for_writing(&place) {
            stays = true;
            file.since = Time::now();
        }
        match look_again(tx, &mut file, &place)? {
            Late::Nothing => {}
            Late::Recorded(path) => {
                paths.push(path);
                // Whoever wrote to it may write again, seen or not.
                stays = true;
                file.since = Time::now() + KEPT_IN_DOUBT;
            }
            Late::TooLarge if stays => {}
            Late::TooLarge => {
                project::set_aside_as(
                    tx.engine.location(),
                    &place,
                    &file.path.name().to_os_str_lossy(),
                )?;
            }
        }
        if stays {
            kept.push(file);
        } else {
            let _ = fs::remove_file(place);
        }
    }
    if kept != known {
        set_displaced(tx, kept)?;
    }
    Ok(paths)
}

/// Deletes the displaced files now, but for the open ones that hold no secret.
pub fn drop_displaced(
    tx: &mut Transaction,
    is_secret: impl Fn(&ProjectPath) -> bool,
) -> Result<()> {
    let open_files = OpenFiles::default();
    let mut kept = Vec::new();
    for file in tx.snapshot().cell(DISPLACED)?.unwrap_or_default() {
        let Some(place) = place_of(tx, &file) else { continue };
        if !is_secret(&file.path) && open_files.is_open_for_writing(&place) {
            kept.push(file);
        } else {
            fs::remove_file(&place)
                .with_context(|| format!("cannot delete {}", place.display()))?;
        }
    }
    set_displaced(tx, kept)?;
    tx.commit()
}

fn set_displaced(tx: &mut Transaction, kept: Vec<Displaced>) -> Result<()> {
    if !kept.is_empty() {
        return tx.writer.set(DISPLACED, &kept);
    }
    // With any that a killed process left.
    let _ = fs::remove_dir_all(displaced_folder(tx));
    tx.writer.clear(DISPLACED);
    Ok(())
}

/// Records whatever has been written to a displaced file since the last look.
fn look_again(tx: &mut Transaction, file: &mut Displaced, place: &Path) -> Result<Late> {
    let name = place.file_name().unwrap_or_default().as_encoded_bytes();
    let Ok(dir) = Dir::open(place.parent().unwrap_or(place)) else { return Ok(Late::Nothing) };
    let Some(stat) = dir.stat(name).ok().filter(|stat| file.stamp != Some(stat.stamp)) else {
        return Ok(Late::Nothing);
    };
    if stat.size > tx.settings.config.max_file_bytes() {
        return Ok(Late::TooLarge);
    }
    let Ok(Some((entry, bytes))) = read_entry(&dir, name) else { return Ok(Late::Nothing) };
    let is_new = entry.hash != file.hash && !store::is_forgotten(tx.snapshot(), &bytes)?;
    file.hash = entry.hash;
    file.stamp = stat.settled_stamp(tx.writer.locked_at());
    if !is_new {
        return Ok(Late::Nothing);
    }
    let rescue = self::rescue(tx, &file.path, entry, &bytes)?;
    // The project never held these bytes, so going back from them is nobody's edit.
    if rescue.before != rescue.after {
        let back = Edit::new(rescue.path.clone(), rescue.after, rescue.before, Time::now());
        let state = tx.next_state(vec![back]);
        folder_rows::note_written(tx, &state.edits)?;
        tx.add_state(&state)?;
    }
    tx.commit()?;
    Ok(Late::Recorded(rescue.path))
}

/// Records bytes that were written to `path` and are not there now, as a change of their own.
/// Returns the edit, which is under another name if the path has been taken by a folder.
fn rescue(tx: &mut Transaction, path: &ProjectPath, entry: Entry, bytes: &[u8]) -> Result<Edit> {
    check_writable(path)?;
    let (mut present, mut place) = (query::current_files(tx.snapshot()), path.clone());
    let before = loop {
        let mut is_free = matches!(present.seen(&place)?, None | Some(Seen::File { .. }));
        for folder in place.ancestors() {
            is_free &= matches!(present.seen(&folder)?, None | Some(Seen::Folder { .. }));
        }
        if is_free {
            break present.slot(&place)?;
        }
        place = ProjectPath::new([place.name(), &b".rescued"[..]].concat());
    };
    store::put_blob(&tx.writer, bytes, before.entry().map(|entry| entry.hash))
        .with_context(|| format!("cannot save what was just written to {path}"))?;
    let mut edit = Edit::new(place, before, Slot::Present(entry), Time::now());
    if edit.before == edit.after {
        return Ok(edit);
    }
    // A program that goes on writing adds to one change.
    let message = Some(format!("written to {path}{LATE_WRITE}"));
    let recent =
        query::all_changes(tx.snapshot())?.take(RECENT_CHANGES).collect::<Result<Vec<_>>>()?;
    let mut since_operation = recent.into_iter().take_while(|it| it.cause.kind() == "edit");
    let earlier = since_operation.find(|change| change.message == message);
    let mut change = earlier.clone().unwrap_or_else(|| label::new_change(tx, Cause::Hand));
    edit.label = Some(Label { change: change.id, inferred: false });
    let state = tx.next_state(vec![edit.clone()]);
    folder_rows::note_written(tx, &state.edits)?;
    tx.add_state(&state)?;
    change.states.push(state.id);
    label::put_change(tx, earlier.as_ref(), &Change { time: state.time, message, ..change })?;
    if earlier.is_none() {
        tx.head.burst = None;
    }
    Ok(edit)
}

/// Returns the change that an undo takes out unless it is told another: the latest, but for those
/// that only hold what was written to displaced files.
pub fn latest_undoable(snapshot: &Snapshot) -> Result<Change> {
    for change in query::all_changes(snapshot)? {
        let change = change?;
        if !change.message.as_ref().is_some_and(|message| message.ends_with(LATE_WRITE)) {
            return Ok(change);
        }
    }
    query::resolve_change(snapshot, "1")
}
