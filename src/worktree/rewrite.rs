//! Writing the project's files without losing one.
//!
//! Each new file is written in full under a temporary name and then trades places with the old one,
//! so a file is wholly old or wholly new at every moment. The displaced file is read once more
//! before it is dropped, in case someone wrote to it after the last scan.

use std::collections::BTreeSet;
use std::io;
use std::path::{Path, PathBuf};

use anyhow::{Context, Result, ensure};
use rayon::prelude::*;

use super::names::TEMPORARY_PREFIX;
use super::read::is_gone;
use super::{check_writable, read_entry};
use crate::model::{ContentHash, Entry, FileKind, ProjectPath, Step};
use crate::platform::{Dir, NodeKind};

/// Past this many files, other threads help, and one sync of the filesystem replaces one per file.
const MANY: usize = 64;

pub type Contents<'a> = &'a (dyn Fn(ContentHash) -> Result<Vec<u8>> + Sync);

pub struct Rewrite<'a> {
    root: Dir,
    root_path: PathBuf,
    token: u32,
    steps: &'a [Step],
}

/// A temporary file that holds something other than its step's two versions.
pub struct Leftover {
    pub step: usize,
    pub entry: Entry,
    pub bytes: Vec<u8>,
}

impl<'a> Rewrite<'a> {
    /// `steps` are sorted by path.
    pub fn new(root: &Path, token: u32, steps: &'a [Step]) -> Result<Self> {
        steps.iter().try_for_each(|step| check_writable(&step.path))?;
        let dir = Dir::open(root).with_context(|| format!("cannot open {}", root.display()))?;
        Ok(Self { root: dir, root_path: root.to_owned(), token, steps })
    }

    /// Takes every step, or on failure takes back all that it can. Either way, [`Self::sweep`] follows.
    pub fn run(&self, contents: Contents) -> Result<()> {
        let holders: Vec<_> = self.steps.iter().map(|step| self.holder(&step.path)).collect();
        self.each(|index| self.stage(index, &holders[index], contents))?;
        if self.syncs_at_once() {
            self.root.sync_filesystem()?;
        }
        // Deletions come first: they make room where a file and a folder trade names.
        let mut order: Vec<_> = (0..self.steps.len()).collect();
        order.sort_by_key(|&index| self.steps[index].to.is_some());
        let mut taken = Vec::new();
        let mut attempt = || {
            for &index in &order {
                let Step { path, from, to } = &self.steps[index];
                self.trade(index, &holders[index], *from, *to)
                    .with_context(|| format!("cannot write {path}"))?;
                taken.push(index);
            }
            self.sync_folders(&holders).context("cannot sync the project's folders")?;
            self.each(|index| self.check_displaced(index, &holders[index]))
        };
        let result = attempt();
        if result.is_err() {
            // A file that someone has written since is theirs now.
            for &index in taken.iter().rev().filter(|&&index| self.is_taken(index)) {
                // One that cannot be taken back is still found by `is_taken`.
                let _ = self.trade(
                    index,
                    &holders[index],
                    self.steps[index].to,
                    self.steps[index].from,
                );
            }
            let _ = self.sync_folders(&holders);
        }
        result
    }

    /// Whether the disk holds what this step was to leave there.
    pub fn is_taken(&self, index: usize) -> bool {
        let Step { path, to, .. } = &self.steps[index];
        let found = self.parent(path).and_then(|dir| match dir.stat(path.name())?.kind {
            NodeKind::Folder => Ok(None),
            _ => read_entry(&dir, path.name()),
        });
        match found {
            Ok(found) => is_same(found.map(|(entry, _)| entry), *to),
            Err(error) => to.is_none() && is_gone(&error),
        }
    }

    /// Removes the temporary files and any folders left empty. One that may hold someone's work goes
    /// to `rescue` first, and stays if that fails.
    pub fn sweep(&self, mut rescue: impl FnMut(Leftover) -> Result<()>) -> Result<()> {
        for (index, step) in self.steps.iter().enumerate() {
            let name = self.temporary_name(index);
            for dir in step.path.ancestors().filter_map(|folder| self.root.descend(&folder).ok()) {
                for name in [name.clone(), [&name, Dir::ASIDE].concat()] {
                    let cannot = || format!("cannot tidy up beside {}", step.path);
                    let Some((entry, bytes)) = read_entry(&dir, &name).with_context(cannot)? else {
                        continue;
                    };
                    if !step.hashes().any(|hash| hash == entry.hash) {
                        rescue(Leftover { step: index, entry, bytes })?;
                    }
                    dir.remove_file(&name).with_context(cannot)?;
                }
            }
        }
        self.prune();
        Ok(())
    }

    fn prune(&self) {
        let current = std::env::current_dir().unwrap_or_default();
        let moved = self.steps.iter().filter(|step| step.from.is_none() || step.to.is_none());
        let folders: BTreeSet<_> = moved.flat_map(|step| step.path.ancestors()).collect();
        for folder in folders.iter().rev() {
            if !folder.is_root() && !current.starts_with(folder.on_disk(&self.root_path)) {
                // It fails, as it should, unless the folder is empty.
                let _ = self.parent(folder).and_then(|dir| dir.remove_folder(folder.name()));
            }
        }
    }

    fn each(&self, action: impl Fn(usize) -> Result<()> + Sync + Send) -> Result<()> {
        match self.steps.len() > MANY {
            true => (0..self.steps.len()).into_par_iter().try_for_each(action),
            false => (0..self.steps.len()).try_for_each(action),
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
        let Step { path, to: Some(entry), .. } = &self.steps[index] else { return Ok(()) };
        let write = || {
            let (dir, name) = (self.root.descend(holder)?, self.temporary_name(index));
            let bytes = contents(entry.hash)?;
            match entry.kind {
                FileKind::Symlink => dir.create_symlink(&name, &bytes)?,
                FileKind::File { mode } if self.syncs_at_once() => {
                    drop(dir.create_file(&name, &bytes, mode)?)
                }
                FileKind::File { mode } => dir.create_file(&name, &bytes, mode)?.sync_all()?,
            }
            anyhow::Ok(())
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
            let dir = self.make_folders(&path.parent().unwrap_or_default())?;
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

    fn make_folders(&self, path: &ProjectPath) -> io::Result<Dir> {
        path.names().try_fold(self.root.child(b".")?, |dir, name| match dir.child(name) {
            Err(error) if error.kind() == io::ErrorKind::NotFound => {
                dir.create_folder(name)?;
                dir.child(name)
            }
            child => child,
        })
    }

    fn sync_folders(&self, holders: &[ProjectPath]) -> io::Result<()> {
        if self.syncs_at_once() {
            return self.root.sync_filesystem();
        }
        let mut folders = BTreeSet::new();
        for (step, holder) in self.steps.iter().zip(holders) {
            folders.extend(step.path.ancestors().take_while(|folder| folder.is_within(holder)));
        }
        folders
            .iter()
            .filter_map(|folder| self.root.descend(folder).ok())
            .try_for_each(|dir| dir.sync())
    }

    fn check_displaced(&self, index: usize, holder: &ProjectPath) -> Result<()> {
        let Step { path, from: from @ Some(_), .. } = &self.steps[index] else { return Ok(()) };
        let displaced =
            self.root.descend(holder).and_then(|dir| read_entry(&dir, &self.temporary_name(index)));
        let displaced = displaced.with_context(|| format!("cannot check {path}"))?;
        ensure!(
            is_same(displaced.map(|(entry, _)| entry), *from),
            "{path} was changed by something else just as whydid wrote it"
        );
        Ok(())
    }
}

/// Modes are left out, since some filesystems do not keep the one that was asked for.
fn is_same(a: Option<Entry>, b: Option<Entry>) -> bool {
    let essence = |entry: Entry| (entry.hash, entry.kind == FileKind::Symlink);
    a.map(essence) == b.map(essence)
}

/// Clears away a folder that holds nothing but other such folders. Anything else stays.
fn remove_empty_folders(dir: &Dir, name: &[u8]) {
    if let Ok(folder) = dir.child(name) {
        folder
            .list()
            .into_iter()
            .flatten()
            .for_each(|(name, _)| remove_empty_folders(&folder, &name));
        let _ = dir.remove_folder(name);
    }
}
