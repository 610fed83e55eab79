//! Catching writes that land in a file as whydid replaces it, or just after.
//!
//! A program that has the file open goes on writing to the displaced one. So that is moved into the
//! store's folder instead of being deleted, and looked at again for a while.

use std::fs;
use std::io;
use std::path::PathBuf;
use std::time::Duration;

use anyhow::{Context, Result};
use serde::{Deserialize, Serialize};

use super::Scope;
use super::recorder::Recorder;
use super::scanning::WORTH_A_COMMIT;
use crate::model::{
    Cause, Change, ContentHash, Edit, Entry, Label, ProjectPath, Seen, Slot, Stamp, Step, Time,
};
use crate::platform::{Dir, Identity};
use crate::store::{Cell, unless_missing};
use crate::worktree::{Leftover, Rewrite, check_writable, is_out_of_reach, read_entry};

const DISPLACED: Cell<Vec<Displaced>> = Cell::new("displaced files");
const KEPT_FOR: Duration = Duration::from_secs(10);
const MOST_KEPT: usize = 256;
/// A record of a few files looks only at this many. The others wait for a full scan, or their last look.
const ALWAYS_CHECKED: usize = 16;

#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
struct Displaced {
    name: u64,
    path: ProjectPath,
    since: Time,
    /// What the history holds of it.
    hash: ContentHash,
    stamp: Option<Stamp>,
}

impl Recorder<'_> {
    fn displaced_folder(&self) -> PathBuf {
        self.engine.location.dir().join("displaced")
    }

    /// Clears away a rewrite's temporary files. Returns the paths whose displaced file held
    /// something new, which is now recorded.
    pub(super) fn tidy(&mut self, rewrite: &Rewrite, steps: &[Step]) -> Result<Vec<ProjectPath>> {
        let (mut rescued, mut kept) = (Vec::new(), Vec::new());
        rewrite.discard_displaced(MOST_KEPT)?;
        rewrite.sweep(|leftover| {
            let step = &steps[leftover.step];
            if !step.hashes().any(|hash| hash == leftover.entry.hash)
                && !self.is_forgotten(&leftover.bytes)?
            {
                self.rescue(&step.path, leftover.entry, &leftover.bytes)?;
                rescued.push(step.path.clone());
            }
            match self.put_away(&step.path, &leftover, &mut kept) {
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

    /// Records the edit that made a rewrite back off, as a scan would have.
    pub(super) fn record_given_back(
        &mut self,
        step: &Step,
        entry: Entry,
        bytes: &[u8],
    ) -> Result<()> {
        if self.is_forgotten(bytes)? {
            return Ok(());
        }
        self.keep(bytes, step.from.map(|from| from.hash))?;
        let edit =
            Edit::new(step.path.clone(), step.from.into(), Slot::Present(entry), Time::now());
        self.note_written(std::slice::from_ref(&edit))?;
        self.save(vec![edit], false).map(drop)
    }

    /// Moves a temporary file out of the project, or deletes it if that cannot be done.
    fn put_away(
        &self,
        path: &ProjectPath,
        leftover: &Leftover,
        kept: &mut Vec<Displaced>,
    ) -> io::Result<()> {
        let (folder, name) = (self.displaced_folder(), getrandom::u64().map_err(io::Error::other)?);
        let keep = || {
            let _ = fs::create_dir(&folder);
            leftover.folder.rename_new(
                &leftover.name,
                &Dir::open(&folder)?,
                name.to_string().as_bytes(),
            )
        };
        if kept.len() >= MOST_KEPT || keep().is_err() {
            return leftover.folder.remove_file(&leftover.name);
        }
        // A write to a file that has another name is not lost, and is no write to this path.
        let file = folder.join(name.to_string());
        if !Identity::of(&file).is_ok_and(|file| file.links == 1) {
            return fs::remove_file(file);
        }
        let (path, hash) = (path.clone(), leftover.entry.hash);
        kept.push(Displaced { name, path, since: Time::now(), hash, stamp: None });
        Ok(())
    }

    /// Records what was written to displaced files, and deletes those that have had their time.
    /// Returns the paths that must be scanned again.
    pub(super) fn check_displaced(&mut self, scope: &Scope) -> Result<Vec<ProjectPath>> {
        let checked = if *scope == Scope::Everything { MOST_KEPT } else { ALWAYS_CHECKED };
        self.review_displaced(KEPT_FOR, checked)
    }

    pub(super) fn drop_displaced(&mut self) -> Result<()> {
        self.review_displaced(Duration::ZERO, MOST_KEPT)?;
        Ok(unless_missing(fs::remove_dir_all(self.displaced_folder()))?)
    }

    fn review_displaced(&mut self, kept_for: Duration, checked: usize) -> Result<Vec<ProjectPath>> {
        let Some(known) = self.cell(DISPLACED)? else { return Ok(Vec::new()) };
        let (folder, mut kept, mut paths) = (self.displaced_folder(), Vec::new(), Vec::new());
        let (dir, mut bytes_read) = (Dir::open(&folder), 0);
        for (index, mut file) in known.iter().cloned().enumerate() {
            let stays = Time::now().since(file.since) < kept_for && index < MOST_KEPT;
            if stays && index >= checked {
                kept.push(file);
                continue;
            }
            let name = file.name.to_string();
            let Some((dir, stat)) =
                dir.as_ref().ok().and_then(|dir| Some((dir, dir.stat(name.as_bytes()).ok()?)))
            else {
                continue;
            };
            if file.stamp != Some(stat.stamp)
                && stat.size <= self.settings.config.max_file_bytes()
                && let Ok(Some((entry, bytes))) = read_entry(dir, name.as_bytes())
            {
                bytes_read += stat.size;
                if entry.hash != file.hash && !self.is_forgotten(&bytes)? {
                    paths.push(self.rescue(&file.path, entry, &bytes)?);
                }
                (file.hash, file.stamp) = (entry.hash, stat.settled_stamp(self.clock()));
            }
            match stays {
                true => kept.push(file),
                false => drop(dir.remove_file(name.as_bytes())),
            }
        }
        if kept.is_empty() {
            // With any that a killed process left.
            let _ = fs::remove_dir_all(folder);
            self.clear(DISPLACED);
        } else if kept != known {
            let is_cheap = paths.is_empty() && bytes_read < WORTH_A_COMMIT;
            self.unhurried(is_cheap, |writer| writer.set(DISPLACED, &kept))?;
        }
        Ok(paths)
    }

    /// Records bytes that were written to `path` and are not there now, as a change of their own.
    /// Returns the path that they are recorded under.
    fn rescue(&mut self, path: &ProjectPath, entry: Entry, bytes: &[u8]) -> Result<ProjectPath> {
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
        if before != Slot::Present(entry) {
            let change = self.new_change(Cause::Hand);
            let label = Some(Label { change: change.id, inferred: false });
            let edit = Edit {
                label,
                ..Edit::new(place.clone(), before, Slot::Present(entry), Time::now())
            };
            let state = self.next_state(vec![edit]);
            self.note_written(&state.edits)?;
            self.add_state(&state)?;
            let message = Some(format!("written to {path} as whydid replaced it"));
            self.put_change(
                None,
                &Change { states: vec![state.id], time: state.time, message, ..change },
            )?;
            self.head.burst = None;
        }
        self.commit()?;
        Ok(place)
    }
}
