//! Catching writes that land in a file as whydid replaces it, or just after.
//!
//! A program that has the file open goes on writing to the displaced one. So that is moved into the
//! store's folder instead of being deleted, and looked at again for as long as it is open.

use std::fs;
use std::io;
use std::path::{Path, PathBuf};
use std::time::Duration;

use anyhow::{Context, Result};
use bstr::ByteSlice;

use super::recorder::Recorder;
use super::{History, Scope};
use crate::model::{Cause, Change, Edit, Entry, Label, ProjectPath, Seen, Slot, Step, Time};
use crate::platform::{self, Dir, Identity, OpenFiles};
use crate::store::rows::Displaced;
use crate::store::tables::DISPLACED;
use crate::worktree::{
    Leftover, Rewrite, TEMPORARY_PREFIX, check_writable, is_out_of_reach, read_entry,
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

impl Recorder<'_> {
    fn displaced_folder(&self) -> PathBuf {
        self.engine.location.dir().join("displaced")
    }

    /// Clears away a rewrite's temporary files. Returns the paths whose displaced file held
    /// something new, which is now recorded.
    pub(super) fn tidy(&mut self, rewrite: &Rewrite, steps: &[Step]) -> Result<Vec<ProjectPath>> {
        let (mut rescued, mut kept) = (Vec::new(), Vec::new());
        let open_files = OpenFiles::default();
        rewrite.discard_displaced(MOST_KEPT, &open_files)?;
        rewrite.sweep(|leftover| {
            let step = &steps[leftover.step];
            if !step.hashes().any(|hash| hash == leftover.entry.hash)
                && !self.is_forgotten(&leftover.bytes)?
            {
                self.rescue(&step.path, leftover.entry, &leftover.bytes)?;
                self.commit()?;
                rescued.push(step.path.clone());
            }
            match self.put_away(&step.path, &leftover, &open_files, &mut kept) {
                Err(error) if is_out_of_reach(&error) => Ok(()),
                result => result.with_context(|| format!("cannot tidy up beside {}", step.path)),
            }
        })?;
        if !kept.is_empty() {
            kept.extend(self.cell(DISPLACED)?.unwrap_or_default());
            self.set(DISPLACED, &kept)?;
        }
        Ok(rescued)
    }

    /// Records a version of a file that whydid has read for itself, as a scan would have.
    pub(super) fn record_version(
        &mut self,
        path: &ProjectPath,
        before: Option<Entry>,
        entry: Entry,
        bytes: &[u8],
    ) -> Result<()> {
        if self.is_forgotten(bytes)? {
            return Ok(());
        }
        self.keep(bytes, before.map(|before| before.hash))?;
        let edit = Edit::new(path.clone(), before.into(), Slot::Present(entry), Time::now());
        self.note_written(std::slice::from_ref(&edit))?;
        self.save(vec![edit], false).map(drop)
    }

    /// Moves a temporary file out of the project, or deletes it if it need not wait. One that is open
    /// and cannot be moved, being on another mount, waits where it is.
    fn put_away(
        &self,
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
        let folder = self.displaced_folder();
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
    fn place_of(&self, file: &Displaced) -> Option<PathBuf> {
        let usual = self.displaced_folder().join(file.name.to_string());
        let in_project = file
            .path
            .ancestors()
            .map(|folder| folder.on_disk(self.engine.root()).join(name_in_project(file.name)));
        [usual].into_iter().chain(in_project).find(|place| place.symlink_metadata().is_ok())
    }

    /// Records what was written to displaced files, and deletes those that have had their time and
    /// are closed. Returns the paths that must be scanned again.
    pub(super) fn check_displaced(&mut self, scope: &Scope) -> Result<Vec<ProjectPath>> {
        let Some(known) = self.cell(DISPLACED)? else { return Ok(Vec::new()) };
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
            let Some(place) = self.place_of(&file) else { continue };
            // Asked before the last look, so that no write can come between the two.
            if !stays && open_files.is_open_for_writing(&place) {
                stays = true;
                file.since = Time::now();
            }
            match self.look_again(&mut file, &place)? {
                Late::Nothing => {}
                Late::Recorded(path) => {
                    paths.push(path);
                    // Whoever wrote to it may write again, seen or not.
                    stays = true;
                    file.since = Time::now() + KEPT_IN_DOUBT;
                }
                Late::TooLarge if stays => {}
                Late::TooLarge => {
                    self.engine
                        .location
                        .set_aside_as(&place, &file.path.name().to_os_str_lossy())?;
                }
            }
            if stays {
                kept.push(file);
            } else {
                let _ = fs::remove_file(place);
            }
        }
        if kept != known {
            self.set_displaced(kept)?;
        }
        Ok(paths)
    }

    /// Deletes the displaced files now, but for the open ones that hold no secret.
    pub(super) fn drop_displaced(
        &mut self,
        is_secret: impl Fn(&ProjectPath) -> bool,
    ) -> Result<()> {
        let open_files = OpenFiles::default();
        let mut kept = Vec::new();
        for file in self.cell(DISPLACED)?.unwrap_or_default() {
            let Some(place) = self.place_of(&file) else { continue };
            if !is_secret(&file.path) && open_files.is_open_for_writing(&place) {
                kept.push(file);
            } else {
                fs::remove_file(&place)
                    .with_context(|| format!("cannot delete {}", place.display()))?;
            }
        }
        self.set_displaced(kept)?;
        self.commit()
    }

    fn set_displaced(&mut self, kept: Vec<Displaced>) -> Result<()> {
        if !kept.is_empty() {
            return self.set(DISPLACED, &kept);
        }
        // With any that a killed process left.
        let _ = fs::remove_dir_all(self.displaced_folder());
        self.clear(DISPLACED);
        Ok(())
    }

    /// Records whatever has been written to a displaced file since the last look.
    fn look_again(&mut self, file: &mut Displaced, place: &Path) -> Result<Late> {
        let name = place.file_name().unwrap_or_default().as_encoded_bytes();
        let Ok(dir) = Dir::open(place.parent().unwrap_or(place)) else { return Ok(Late::Nothing) };
        let Some(stat) = dir.stat(name).ok().filter(|stat| file.stamp != Some(stat.stamp)) else {
            return Ok(Late::Nothing);
        };
        if stat.size > self.settings.config.max_file_bytes() {
            return Ok(Late::TooLarge);
        }
        let Ok(Some((entry, bytes))) = read_entry(&dir, name) else { return Ok(Late::Nothing) };
        let is_new = entry.hash != file.hash && !self.is_forgotten(&bytes)?;
        file.hash = entry.hash;
        file.stamp = stat.settled_stamp(self.clock());
        if !is_new {
            return Ok(Late::Nothing);
        }
        let rescue = self.rescue(&file.path, entry, &bytes)?;
        // The project never held these bytes, so going back from them is nobody's edit.
        if rescue.before != rescue.after {
            let back = Edit::new(rescue.path.clone(), rescue.after, rescue.before, Time::now());
            let state = self.next_state(vec![back]);
            self.note_written(&state.edits)?;
            self.add_state(&state)?;
        }
        self.commit()?;
        Ok(Late::Recorded(rescue.path))
    }

    /// Records bytes that were written to `path` and are not there now, as a change of their own.
    /// Returns the edit, which is under another name if the path has been taken by a folder.
    fn rescue(&mut self, path: &ProjectPath, entry: Entry, bytes: &[u8]) -> Result<Edit> {
        check_writable(path)?;
        let (mut present, mut place) = (self.present(), path.clone());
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
        self.keep(bytes, before.entry().map(|entry| entry.hash))
            .with_context(|| format!("cannot save what was just written to {path}"))?;
        let mut edit = Edit::new(place, before, Slot::Present(entry), Time::now());
        if edit.before == edit.after {
            return Ok(edit);
        }
        // A program that goes on writing adds to one change.
        let message = Some(format!("written to {path}{LATE_WRITE}"));
        let recent = self.changes()?.take(RECENT_CHANGES).collect::<Result<Vec<_>>>()?;
        let mut since_operation = recent.into_iter().take_while(|it| it.cause.kind() == "edit");
        let earlier = since_operation.find(|change| change.message == message);
        let mut change = earlier.clone().unwrap_or_else(|| self.new_change(Cause::Hand));
        edit.label = Some(Label { change: change.id, inferred: false });
        let state = self.next_state(vec![edit.clone()]);
        self.note_written(&state.edits)?;
        self.add_state(&state)?;
        change.states.push(state.id);
        self.put_change(earlier.as_ref(), &Change { time: state.time, message, ..change })?;
        if earlier.is_none() {
            self.head.burst = None;
        }
        Ok(edit)
    }
}

impl History {
    /// Returns the change that an undo takes out unless it is told another: the latest, but for those
    /// that only hold what was written to displaced files.
    pub fn latest_undoable(&self) -> Result<Change> {
        for change in self.changes()? {
            let change = change?;
            if !change.message.as_ref().is_some_and(|message| message.ends_with(LATE_WRITE)) {
                return Ok(change);
            }
        }
        self.resolve_change("1")
    }
}
