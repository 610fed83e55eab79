//! Taking a list of steps on disk, wholly or not at all, and clearing up after them.

use std::collections::BTreeSet;
use std::io;
use std::path::{Path, PathBuf};
use std::sync::OnceLock;

use anyhow::{Context, Result, ensure};
use rayon::prelude::*;

use super::dirs::{DirPlan, remove_empty_tree};
use crate::model::{ContentHash, Entry, FileKind, ProjectPath, Step};
use crate::platform::{Dir, NodeKind, OpenFiles, copy_attributes};
use crate::worktree::read::{is_gone, read_entry};
use crate::worktree::reserved_names::{TEMPORARY_PREFIX, check_writable};

/// Past this many steps, threads share the work, and one sync of the filesystem replaces one per file.
const MAX_SEQUENTIAL_STEPS: usize = 64;

/// Ends the name of a temporary file until it is whole, so that half of one is never taken for
/// somebody's work, nor the other way round.
const DRAFT_SUFFIX: &[u8] = b"-draft";

/// Returns the bytes that have a hash.
pub type BlobLoader<'a> = &'a (dyn Fn(ContentHash) -> Result<Vec<u8>> + Sync);

/// Lists the steps that are not swapped but written in place, as a database is: each step's index, and
/// the function that writes it. They come after all the others, and cannot be rolled back.
pub type InPlaceWrites<'a> = Vec<(usize, Box<dyn FnOnce() -> Result<()> + 'a>)>;

/// Holds what came of [`Rewrite::run`].
pub struct RewriteOutcome {
    pub result: Result<()>,
    /// For each step, whether it was taken and not rolled back.
    pub taken: Vec<bool>,
    /// What other programs had just written to files that the rollback then put back, by step. A
    /// program that read whydid's version meanwhile may be about to save over it.
    pub concurrent_writes: Vec<(usize, Entry, Vec<u8>)>,
}

/// A temporary file: a step's new version that was not used, or the one that it displaced.
pub struct TempFile<'d> {
    /// The index of the step.
    pub step: usize,
    /// The directory that holds the file.
    pub dir: &'d Dir,
    pub name: Vec<u8>,
    pub on_disk: PathBuf,
    pub entry: Entry,
    pub bytes: Vec<u8>,
}

/// Writes the files of one operation. After a crash, another process makes the same rewrite from the
/// journal, to see how far it got and to clear up.
pub struct Rewrite<'a> {
    root: Dir,
    root_path: PathBuf,
    /// The number in the names of this operation's temporary files.
    token: u32,
    steps: &'a [Step],
    /// The directory of each step's temporary file. It is set only in the process that runs the steps.
    temp_dirs: OnceLock<Vec<ProjectPath>>,
    dir_plan: DirPlan,
}

impl<'a> Rewrite<'a> {
    /// Prepares to take `steps`, which are sorted by path, in the project at `root`. It fails if a
    /// path must never be written.
    pub fn new(root: &Path, token: u32, steps: &'a [Step]) -> Result<Self> {
        for step in steps {
            check_writable(&step.path)?;
        }
        let dir = Dir::open(root).with_context(|| format!("cannot open {}", root.display()))?;
        Ok(Self {
            root: dir,
            root_path: root.to_owned(),
            token,
            steps,
            temp_dirs: OnceLock::new(),
            dir_plan: DirPlan::default(),
        })
    }

    /// Has directories come back as `dir_plan` says.
    pub fn with_dir_plan(self, dir_plan: DirPlan) -> Self {
        Self { dir_plan, ..self }
    }

    /// Takes every step, or on failure rolls back all that it can. Either way, the caller must call
    /// [`Self::sweep`] next.
    pub fn run(&self, load_blob: BlobLoader, in_place: InPlaceWrites) -> RewriteOutcome {
        let temp_dirs = self.temp_dirs.get_or_init(|| {
            self.steps.iter().map(|step| self.choose_temp_dir(&step.path)).collect()
        });
        let mut order: Vec<_> = (0..self.steps.len()).collect();
        order.retain(|index| in_place.iter().all(|(in_place_index, _)| in_place_index != index));
        // Deletions come first: they make room where a file and a directory trade names.
        order.sort_by_key(|&index| self.steps[index].to.is_some());

        let mut taken = vec![false; self.steps.len()];
        let result = self.take_steps(&order, temp_dirs, load_blob, in_place, &mut taken);
        let mut concurrent_writes = Vec::new();
        if result.is_err() {
            concurrent_writes = self.roll_back(&order, temp_dirs, &mut taken);
        }
        RewriteOutcome { result, taken, concurrent_writes }
    }

    /// Returns whether the disk holds what a step was to leave there.
    pub fn is_taken(&self, index: usize) -> io::Result<bool> {
        let Step { path, from, to } = &self.steps[index];
        let found = match self.entry_on_disk(path) {
            Ok(found) => found,
            Err(error) if is_unreachable(&error) => return Ok(to.is_none() && is_gone(&error)),
            Err(error) => return Err(error),
        };
        let changes_only_the_mode = has_same_content(*from, *to);
        Ok(if changes_only_the_mode { found == *to } else { has_same_content(found, *to) })
    }

    /// Deletes the displaced files of the steps from `first` on, where they hold just what was
    /// recorded and nobody has them open. Any other is left for [`Self::sweep`].
    pub fn discard_displaced(&self, first: usize, open_files: &OpenFiles) -> Result<()> {
        let indexes: Vec<_> = (first..self.steps.len()).collect();
        self.run_on_each(&indexes, |&index| {
            // The sweep meets any failure again, and reports it.
            let _ = self.discard_if_unchanged(index, open_files);
            Ok(())
        })
    }

    /// Hands each whole temporary file to `dispose`, and removes half-written ones and any directories
    /// left empty.
    pub fn sweep(&self, mut dispose: impl FnMut(TempFile) -> Result<()>) -> Result<()> {
        for (index, step) in self.steps.iter().enumerate() {
            if let Some(temp_dirs) = self.temp_dirs.get() {
                self.sweep_dir(index, &temp_dirs[index], &mut dispose)?;
            } else {
                // Another process ran the steps, and may have chosen any directory above the file.
                for dir_path in step.path.ancestors() {
                    self.sweep_dir(index, &dir_path, &mut dispose)?;
                }
            }
        }
        self.dir_plan.finish(&self.root, &self.root_path, self.steps);
        Ok(())
    }

    /// Takes the steps in `order` and then those `in_place`, and marks each in `taken`. It stops at the
    /// first failure.
    fn take_steps(
        &self,
        order: &[usize],
        temp_dirs: &[ProjectPath],
        load_blob: BlobLoader,
        in_place: InPlaceWrites,
        taken: &mut [bool],
    ) -> Result<()> {
        self.run_on_each(order, |&index| {
            self.write_temp_file(index, &temp_dirs[index], load_blob)
                .with_context(|| format!("cannot write {}", self.steps[index].path))
        })?;
        if self.syncs_whole_filesystem() {
            self.root.sync_filesystem().context("cannot sync the project's files")?;
        }
        for &index in order {
            let Step { path, from, to } = &self.steps[index];
            self.swap(index, &temp_dirs[index], *from, *to)
                .with_context(|| format!("cannot write {path}"))?;
            taken[index] = true;
        }
        self.sync_dirs(temp_dirs).context("cannot sync the project's folders")?;
        self.run_on_each(order, |&index| self.check_displaced(index, &temp_dirs[index]))?;
        for (index, write) in in_place {
            write()?;
            taken[index] = true;
        }
        Ok(())
    }

    /// Swaps the taken steps back, latest first, and unmarks those for which that works. Returns
    /// [`RewriteOutcome::concurrent_writes`].
    fn roll_back(
        &self,
        order: &[usize],
        temp_dirs: &[ProjectPath],
        taken: &mut [bool],
    ) -> Vec<(usize, Entry, Vec<u8>)> {
        let mut given_back = Vec::new();
        for &index in order.iter().rev() {
            // A file that someone else has written since the swap is left as they wrote it.
            if !taken[index] || !self.is_taken(index).unwrap_or(false) {
                continue;
            }
            let Step { from, to, .. } = self.steps[index];
            if let Ok(Some((entry, bytes))) = self.read_displaced(index, &temp_dirs[index])
                && !has_same_content(Some(entry), from)
            {
                given_back.push((index, entry, bytes));
            }
            if self.swap(index, &temp_dirs[index], to, from).is_ok() {
                taken[index] = false;
            }
        }
        let _ = self.sync_dirs(temp_dirs);
        given_back
    }

    /// Returns the directory for a step's temporary file: the nearest above `path` that exists, and
    /// that no step turns into a file.
    fn choose_temp_dir(&self, path: &ProjectPath) -> ProjectPath {
        let outermost_step = path.ancestors().filter(|dir| self.has_step_at(dir)).last();
        let mut candidates = outermost_step.as_ref().unwrap_or(path).ancestors();
        candidates.find(|dir| self.root.descend(dir).is_ok()).unwrap_or_default()
    }

    fn has_step_at(&self, path: &ProjectPath) -> bool {
        self.steps.binary_search_by(|step| step.path.cmp(path)).is_ok()
    }

    fn temp_name(&self, index: usize) -> Vec<u8> {
        format!("{TEMPORARY_PREFIX}{:08x}-{index}", self.token).into_bytes()
    }

    /// Writes a step's new version, if it has one, as a draft, and then gives it its temporary name.
    fn write_temp_file(
        &self,
        index: usize,
        temp_dir: &ProjectPath,
        load_blob: BlobLoader,
    ) -> Result<()> {
        let Step { path, from, to: Some(entry) } = &self.steps[index] else { return Ok(()) };
        let dir = self.root.descend(temp_dir)?;
        let temp_name = self.temp_name(index);
        let draft_name = [&temp_name, DRAFT_SUFFIX].concat();
        let bytes = load_blob(entry.hash)?;
        match entry.kind {
            FileKind::Symlink => dir.create_symlink(&draft_name, &bytes)?,
            FileKind::File { mode } => {
                let file = dir.create_file(&draft_name, &bytes, mode)?;
                if from.is_some() {
                    copy_attributes(&path.on_disk(&self.root_path), &file, mode)?;
                }
                if !self.syncs_whole_filesystem() {
                    file.sync_all()?;
                }
            }
        }
        Ok(dir.rename_no_replace(&draft_name, &dir, &temp_name)?)
    }

    /// Makes a step's path and its temporary name trade contents. `outgoing` is what the path holds
    /// and `incoming` what the temporary name holds, and either may be nothing.
    fn swap(
        &self,
        index: usize,
        temp_dir: &ProjectPath,
        outgoing: Option<Entry>,
        incoming: Option<Entry>,
    ) -> io::Result<()> {
        let path = &self.steps[index].path;
        let temp_dir = self.root.descend(temp_dir)?;
        let temp_name = self.temp_name(index);
        if outgoing.is_none() {
            let parent = path.parent().unwrap_or_default();
            let dir = self.dir_plan.open_or_create(&self.root, &parent)?;
            remove_empty_tree(&dir, path.name());
            return temp_dir.rename_no_replace(&temp_name, &dir, path.name());
        }
        let dir = self.open_parent(path)?;
        if !matches!(dir.stat(path.name())?.kind, NodeKind::File(_)) {
            return Err(io::Error::other("it is no longer a file"));
        }
        if incoming.is_some() {
            temp_dir.swap(&temp_name, &dir, path.name())
        } else {
            dir.rename_no_replace(path.name(), &temp_dir, &temp_name)
        }
    }

    /// Makes the swaps durable, by syncing each directory from a step's file up to its temporary one.
    fn sync_dirs(&self, temp_dirs: &[ProjectPath]) -> Result<()> {
        if self.syncs_whole_filesystem() {
            return Ok(self.root.sync_filesystem()?);
        }
        let mut paths = BTreeSet::new();
        for (step, temp_dir) in self.steps.iter().zip(temp_dirs) {
            paths.extend(step.path.ancestors().take_while(|dir| dir.is_within(temp_dir)));
        }
        self.run_on_each(&Vec::from_iter(paths), |path| {
            if let Some(dir) = if_reachable(self.root.descend(path))? {
                dir.sync()?;
            }
            Ok(())
        })
    }

    fn syncs_whole_filesystem(&self) -> bool {
        Dir::CAN_SYNC_FILESYSTEM && self.steps.len() > MAX_SEQUENTIAL_STEPS
    }

    /// Fails if the file that a step displaced is not the version that was recorded.
    fn check_displaced(&self, index: usize, temp_dir: &ProjectPath) -> Result<()> {
        let Step { path, from, .. } = &self.steps[index];
        if from.is_none() {
            return Ok(());
        }
        let displaced =
            self.read_displaced(index, temp_dir).with_context(|| format!("cannot check {path}"))?;
        ensure!(
            has_same_content(displaced.map(|(entry, _)| entry), *from),
            "{path} was changed by something else just as whydid wrote it"
        );
        Ok(())
    }

    fn read_displaced(
        &self,
        index: usize,
        temp_dir: &ProjectPath,
    ) -> io::Result<Option<(Entry, Vec<u8>)>> {
        read_entry(&self.root.descend(temp_dir)?, &self.temp_name(index))
    }

    /// Deletes the file that a step displaced, if it is the recorded version and nobody has it open.
    fn discard_if_unchanged(&self, index: usize, open_files: &OpenFiles) -> io::Result<()> {
        let step = &self.steps[index];
        let temp_dir = match self.temp_dirs.get() {
            Some(temp_dirs) => temp_dirs[index].clone(),
            None => self.choose_temp_dir(&step.path),
        };
        let name = self.temp_name(index);
        if open_files.is_open_for_writing(&temp_dir.join(&name).on_disk(&self.root_path)) {
            return Ok(());
        }
        let dir = self.root.descend(&temp_dir)?;
        if let Some((entry, _)) = read_entry(&dir, &name)?
            && Some(entry) == step.from
        {
            dir.remove_file(&name)?;
        }
        Ok(())
    }

    /// Does the work of [`Self::sweep`] for one step in one directory.
    fn sweep_dir(
        &self,
        index: usize,
        dir_path: &ProjectPath,
        dispose: &mut impl FnMut(TempFile) -> Result<()>,
    ) -> Result<()> {
        let failure = || format!("cannot tidy up beside {}", self.steps[index].path);
        let Some(dir) = if_reachable(self.root.descend(dir_path)).with_context(failure)? else {
            return Ok(());
        };
        let temp_name = self.temp_name(index);
        let draft_name = [&temp_name, DRAFT_SUFFIX].concat();
        if if_reachable(dir.stat(&draft_name)).with_context(failure)?.is_some() {
            if_reachable(dir.remove_file(&draft_name)).with_context(failure)?;
        }
        let parked_name = [&temp_name, Dir::PARKED_SUFFIX].concat();
        for name in [temp_name, parked_name] {
            let found = if_reachable(read_entry(&dir, &name)).with_context(failure)?;
            if let Some((entry, bytes)) = found.flatten() {
                let on_disk = dir_path.join(&name).on_disk(&self.root_path);
                dispose(TempFile { step: index, dir: &dir, name, on_disk, entry, bytes })?;
            }
        }
        Ok(())
    }

    /// Returns the entry of the file at `path`, or `None` if what is there is not a file.
    fn entry_on_disk(&self, path: &ProjectPath) -> io::Result<Option<Entry>> {
        let dir = self.open_parent(path)?;
        match dir.stat(path.name())?.kind {
            NodeKind::File(_) => Ok(read_entry(&dir, path.name())?.map(|(entry, _)| entry)),
            NodeKind::Dir | NodeKind::Special => Ok(None),
        }
    }

    fn open_parent(&self, path: &ProjectPath) -> io::Result<Dir> {
        self.root.descend(&path.parent().unwrap_or_default())
    }

    /// Runs `action` on each item until one fails: in order if the steps are few, and else in parallel.
    fn run_on_each<T: Sync>(
        &self,
        items: &[T],
        action: impl Fn(&T) -> Result<()> + Sync + Send,
    ) -> Result<()> {
        if self.steps.len() > MAX_SEQUENTIAL_STEPS {
            return items.par_iter().try_for_each(action);
        }
        for item in items {
            action(item)?;
        }
        Ok(())
    }
}

/// Returns whether an error says that a path is gone or closed to whydid, which trying again would not
/// cure. If that stopped the clearing up after a crash, nothing could ever be recorded again.
pub fn is_unreachable(error: &io::Error) -> bool {
    use io::ErrorKind::{PermissionDenied, ReadOnlyFilesystem};
    is_gone(error) || matches!(error.kind(), PermissionDenied | ReadOnlyFilesystem)
}

/// Turns an error for which [`is_unreachable`] holds into `None`.
fn if_reachable<T>(result: io::Result<T>) -> io::Result<Option<T>> {
    match result {
        Err(error) if is_unreachable(&error) => Ok(None),
        result => result.map(Some),
    }
}

/// Returns whether two versions have the same bytes, and both or neither are symlinks. Modes are left
/// out, since some filesystems do not keep the one that was asked for.
fn has_same_content(one: Option<Entry>, other: Option<Entry>) -> bool {
    let content = |entry: Entry| (entry.hash, entry.kind == FileKind::Symlink);
    one.map(content) == other.map(content)
}
