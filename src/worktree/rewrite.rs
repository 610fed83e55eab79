//! Writing the project's files without losing one.
//!
//! Each new file is written in full under a temporary name and then trades places with the old one,
//! so a file is wholly old or wholly new at every moment. The displaced file is read once more
//! before it is dropped, in case someone wrote to it after the last scan.

use std::collections::BTreeSet;
use std::io;
use std::path::{Path, PathBuf};
use std::sync::OnceLock;

use anyhow::{Context, Result, ensure};
use rayon::prelude::*;

use super::folders::remove_empty_folders;
use super::names::TEMPORARY_PREFIX;
use super::read::is_gone;
use super::{FolderPlan, check_writable, read_entry};
use crate::model::{ContentHash, Entry, FileKind, ProjectPath, Step};
use crate::platform::{Dir, NodeKind, OpenFiles, pass_on_attributes};

/// Past this many files, threads share the work, and one sync of the filesystem replaces one per file.
const MANY: usize = 64;

/// Ends the name of a temporary file until it is whole, so that half of one is never taken for
/// somebody's work, nor the other way round.
const DRAFT: &[u8] = b"-draft";

pub type Contents<'a> = &'a (dyn Fn(ContentHash) -> Result<Vec<u8>> + Sync);

pub struct Rewrite<'a> {
    root: Dir,
    root_path: PathBuf,
    token: u32,
    steps: &'a [Step],
    /// The folder of each step's temporary file, once this process has chosen them.
    holders: OnceLock<Vec<ProjectPath>>,
    folders: FolderPlan,
}

/// Steps that their own means write in place, after all the others and with no way back.
pub type InPlace<'a> = Vec<(usize, Box<dyn FnOnce() -> Result<()> + 'a>)>;

pub struct Outcome {
    pub result: Result<()>,
    /// For each step, whether it was taken and not taken back.
    pub taken: Vec<bool>,
    /// What others had just written to files that were then given back, by step. A program that read
    /// the new version meanwhile may be about to save over it.
    pub given_back: Vec<(usize, Entry, Vec<u8>)>,
}

/// A temporary file: a step's new version that was not used, or the one that it displaced.
pub struct Leftover<'d> {
    pub step: usize,
    pub folder: &'d Dir,
    pub name: Vec<u8>,
    pub on_disk: PathBuf,
    pub entry: Entry,
    pub bytes: Vec<u8>,
}

impl<'a> Rewrite<'a> {
    /// `steps` are sorted by path.
    pub fn new(root: &Path, token: u32, steps: &'a [Step]) -> Result<Self> {
        steps.iter().try_for_each(|step| check_writable(&step.path))?;
        let dir = Dir::open(root).with_context(|| format!("cannot open {}", root.display()))?;
        Ok(Self {
            root: dir,
            root_path: root.to_owned(),
            token,
            steps,
            holders: OnceLock::new(),
            folders: FolderPlan::default(),
        })
    }

    pub fn with_folders(self, folders: FolderPlan) -> Self {
        Self { folders, ..self }
    }

    /// Takes every step, or on failure takes back all that it can. Either way, [`Self::sweep`] follows.
    pub fn run(&self, contents: Contents, in_place: InPlace) -> Outcome {
        let choose = || self.steps.iter().map(|step| self.holder(&step.path)).collect();
        let holders = self.holders.get_or_init(choose);
        // Deletions come first: they make room where a file and a folder trade names.
        let mut order: Vec<_> = (0..self.steps.len()).collect();
        order.retain(|index| in_place.iter().all(|(other, _)| other != index));
        order.sort_by_key(|&index| self.steps[index].to.is_some());
        let mut taken = vec![false; self.steps.len()];
        let attempt = || {
            self.for_each(&order, |&index| self.stage(index, &holders[index], contents))?;
            if self.syncs_at_once() {
                self.root.sync_filesystem().context("cannot sync the project's files")?;
            }
            for &index in &order {
                let Step { path, from, to } = &self.steps[index];
                self.trade(index, &holders[index], *from, *to)
                    .with_context(|| format!("cannot write {path}"))?;
                taken[index] = true;
            }
            self.sync_folders(holders).context("cannot sync the project's folders")?;
            self.for_each(&order, |&index| self.check_displaced(index, &holders[index]))?;
            for (index, write) in in_place {
                write()?;
                taken[index] = true;
            }
            Ok(())
        };
        let (result, mut given_back) = (attempt(), Vec::new());
        if result.is_err() {
            for &index in order.iter().rev() {
                let Step { from, to, .. } = self.steps[index];
                // A file that someone has written since is theirs now.
                if taken[index] && self.is_taken(index).unwrap_or(false) {
                    let displaced = self.displaced(index, &holders[index]).ok().flatten();
                    let displaced = displaced.filter(|(entry, _)| !is_same(Some(*entry), from));
                    given_back.extend(displaced.map(|(entry, bytes)| (index, entry, bytes)));
                    taken[index] = self.trade(index, &holders[index], to, from).is_err();
                }
            }
            let _ = self.sync_folders(holders);
        }
        Outcome { result, taken, given_back }
    }

    /// Whether the disk holds what this step was to leave there.
    pub fn is_taken(&self, index: usize) -> io::Result<bool> {
        let Step { path, from, to } = &self.steps[index];
        let found = self.parent(path).and_then(|dir| match dir.stat(path.name())?.kind {
            NodeKind::File(_) => read_entry(&dir, path.name()),
            NodeKind::Folder | NodeKind::Special => Ok(None),
        });
        match found.map(|found| found.map(|(entry, _)| entry)) {
            // The step changes only the mode.
            Ok(found) if is_same(*from, *to) => Ok(found == *to),
            Ok(found) => Ok(is_same(found, *to)),
            Err(error) if is_out_of_reach(&error) => Ok(to.is_none() && is_gone(&error)),
            Err(error) => Err(error),
        }
    }

    /// Deletes the displaced files of the steps from `first` on, where they hold just what was
    /// recorded and nobody has them open. Any other is left for [`Self::sweep`].
    pub fn discard_displaced(&self, first: usize, open_files: &OpenFiles) -> Result<()> {
        let discard = |index: usize, step: &Step| {
            let chosen = self.holders.get().map(|holders| holders[index].clone());
            let holder = chosen.unwrap_or_else(|| self.holder(&step.path));
            let name = self.temporary_name(index);
            if open_files.is_open_for_writing(&holder.join(&name).on_disk(&self.root_path)) {
                return Ok(());
            }
            let folder = self.root.descend(&holder)?;
            match read_entry(&folder, &name)? {
                Some((entry, _)) if Some(entry) == step.from => folder.remove_file(&name),
                _ => Ok(()),
            }
        };
        let indexes: Vec<_> = (first..self.steps.len()).collect();
        self.for_each(&indexes, |&index| {
            // The sweep meets any failure again, and reports it.
            let _ = discard(index, &self.steps[index]);
            Ok(())
        })
    }

    /// Hands each whole temporary file to `dispose`, and removes half-written ones and any folders
    /// left empty.
    pub fn sweep(&self, mut dispose: impl FnMut(Leftover) -> Result<()>) -> Result<()> {
        for (index, step) in self.steps.iter().enumerate() {
            let cannot = || format!("cannot tidy up beside {}", step.path);
            let name = self.temporary_name(index);
            let holder = self.holders.get().map(|holders| &holders[index]);
            for path in step.path.ancestors().filter(|it| holder.is_none_or(|only| it == only)) {
                let Some(folder) = &reached(self.root.descend(&path)).with_context(cannot)? else {
                    continue;
                };
                let draft = [&name, DRAFT].concat();
                if reached(folder.stat(&draft)).with_context(cannot)?.is_some() {
                    reached(folder.remove_file(&draft)).with_context(cannot)?;
                }
                for name in [name.clone(), [&name, Dir::ASIDE].concat()] {
                    let found = reached(read_entry(folder, &name)).with_context(cannot)?;
                    if let Some((entry, bytes)) = found.flatten() {
                        let on_disk = path.join(&name).on_disk(&self.root_path);
                        dispose(Leftover { step: index, folder, name, on_disk, entry, bytes })?;
                    }
                }
            }
        }
        self.folders.tidy(&self.root, &self.root_path, self.steps);
        Ok(())
    }

    /// Runs `action` on each item until one fails: in order if the steps are few, and else in parallel.
    fn for_each<T: Sync>(
        &self,
        items: &[T],
        action: impl Fn(&T) -> Result<()> + Sync + Send,
    ) -> Result<()> {
        if self.steps.len() > MANY {
            items.par_iter().try_for_each(action)
        } else {
            items.iter().try_for_each(action)
        }
    }

    fn syncs_at_once(&self) -> bool {
        Dir::SYNCS_FILESYSTEM && self.steps.len() > MANY
    }

    fn temporary_name(&self, index: usize) -> Vec<u8> {
        format!("{TEMPORARY_PREFIX}{:08x}-{index}", self.token).into_bytes()
    }

    fn parent(&self, path: &ProjectPath) -> io::Result<Dir> {
        self.root.descend(&path.parent().unwrap_or_default())
    }

    /// The folder for a step's temporary file: the nearest that exists and is not to become a file.
    fn holder(&self, path: &ProjectPath) -> ProjectPath {
        let is_step =
            |path: &ProjectPath| self.steps.binary_search_by(|step| step.path.cmp(path)).is_ok();
        let outermost = path.ancestors().filter(is_step).last();
        let mut folders = outermost.as_ref().unwrap_or(path).ancestors();
        folders.find(|folder| self.root.descend(folder).is_ok()).unwrap_or_default()
    }

    fn stage(&self, index: usize, holder: &ProjectPath, contents: Contents) -> Result<()> {
        let Step { path, from, to: Some(entry) } = &self.steps[index] else { return Ok(()) };
        let write = || {
            let (dir, whole) = (self.root.descend(holder)?, self.temporary_name(index));
            let name = [&whole, DRAFT].concat();
            let bytes = contents(entry.hash)?;
            match entry.kind {
                FileKind::Symlink => dir.create_symlink(&name, &bytes)?,
                FileKind::File { mode } => {
                    let file = dir.create_file(&name, &bytes, mode)?;
                    if from.is_some() {
                        pass_on_attributes(&path.on_disk(&self.root_path), &file, mode)?;
                    }
                    if !self.syncs_at_once() {
                        file.sync_all()?;
                    }
                }
            }
            anyhow::Ok(dir.rename_new(&name, &dir, &whole)?)
        };
        write().with_context(|| format!("cannot write {path}"))
    }

    /// Puts the temporary file, if one is `coming`, in place of the file that is `going`.
    fn trade(
        &self,
        index: usize,
        holder: &ProjectPath,
        going: Option<Entry>,
        coming: Option<Entry>,
    ) -> io::Result<()> {
        let path = &self.steps[index].path;
        let (holder, temporary) = (self.root.descend(holder)?, self.temporary_name(index));
        if going.is_none() {
            let dir = self.folders.make(&self.root, &path.parent().unwrap_or_default())?;
            remove_empty_folders(&dir, path.name());
            return holder.rename_new(&temporary, &dir, path.name());
        }
        let dir = self.parent(path)?;
        if !matches!(dir.stat(path.name())?.kind, NodeKind::File(_)) {
            return Err(io::Error::other("it is no longer a file"));
        }
        match coming {
            Some(_) => holder.swap(&temporary, &dir, path.name()),
            None => dir.rename_new(path.name(), &holder, &temporary),
        }
    }

    fn sync_folders(&self, holders: &[ProjectPath]) -> Result<()> {
        if self.syncs_at_once() {
            return Ok(self.root.sync_filesystem()?);
        }
        let mut folders = BTreeSet::new();
        for (step, holder) in self.steps.iter().zip(holders) {
            folders.extend(step.path.ancestors().take_while(|folder| folder.is_within(holder)));
        }
        let folders = Vec::from_iter(folders);
        self.for_each(&folders, |folder| {
            Ok(reached(self.root.descend(folder))?.map_or(Ok(()), |dir| dir.sync())?)
        })
    }

    fn displaced(
        &self,
        index: usize,
        holder: &ProjectPath,
    ) -> io::Result<Option<(Entry, Vec<u8>)>> {
        read_entry(&self.root.descend(holder)?, &self.temporary_name(index))
    }

    fn check_displaced(&self, index: usize, holder: &ProjectPath) -> Result<()> {
        let Step { path, from: from @ Some(_), .. } = &self.steps[index] else { return Ok(()) };
        let displaced =
            self.displaced(index, holder).with_context(|| format!("cannot check {path}"))?;
        ensure!(
            is_same(displaced.map(|(entry, _)| entry), *from),
            "{path} was changed by something else just as whydid wrote it"
        );
        Ok(())
    }
}

/// An error that trying again would not cure. Were it to stop the tidying up after a crash, nothing
/// could be recorded ever after.
pub fn is_out_of_reach(error: &io::Error) -> bool {
    use io::ErrorKind::{PermissionDenied, ReadOnlyFilesystem};
    is_gone(error) || matches!(error.kind(), PermissionDenied | ReadOnlyFilesystem)
}

fn reached<T>(result: io::Result<T>) -> io::Result<Option<T>> {
    match result {
        Err(error) if is_out_of_reach(&error) => Ok(None),
        result => result.map(Some),
    }
}

/// Modes are left out, since some filesystems do not keep the one that was asked for.
fn is_same(a: Option<Entry>, b: Option<Entry>) -> bool {
    let essence = |entry: Entry| (entry.hash, entry.kind == FileKind::Symlink);
    a.map(essence) == b.map(essence)
}
