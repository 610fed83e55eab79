//! Keeps a folder equal to a wanted set of files, writing only those that differ.

use std::collections::{BTreeMap, BTreeSet};
use std::fs;
use std::io::{self, Write};
use std::path::Path;
use std::time::{Duration, SystemTime};

use anyhow::{Context, Result};
use bstr::{BString, ByteSlice};
use rayon::prelude::*;

use super::clones::copy_file;
use super::databases::database_name;
use super::home::remove;
use super::links::{LinkUse, Links};
use crate::model::{ContentHash, Entry, FileKind, ProjectPath, Stamp, Time};
use crate::platform::{self, Dir, NodeKind, Stat};
use crate::sandbox::shell::Cancel;

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Source {
    Recorded(Entry),
    /// Copied from the project as it is now.
    Disk,
}

pub type ReadContent<'a> = dyn Fn(ContentHash) -> Result<Vec<u8>> + Sync + 'a;

pub struct Writer<'a> {
    pub project: &'a Path,
    pub copy: &'a Path,
    pub links: &'a Links,
    pub read: &'a ReadContent<'a>,
    pub cancel: &'a Cancel,
    /// Whether to remove what runs have left.
    pub clean: bool,
}

#[derive(Default)]
pub struct Mirror {
    files: BTreeMap<BString, Mirrored>,
    folders: BTreeMap<BString, Mirror>,
    /// Names that are someone else's to fill, and are left alone.
    reserved: BTreeSet<BString>,
    /// It exists even with no files.
    pinned: bool,
    /// What runs have left here.
    leftovers: Vec<BString>,
    /// While it matches the disk, `leftovers` is complete.
    stamp: Option<Stamp>,
    /// Something here or below must be written.
    is_behind: bool,
}

#[derive(Default)]
struct Mirrored {
    wanted: Option<Source>,
    written: Option<(Source, Stamp)>,
}

impl Mirrored {
    fn is_behind(&self) -> bool {
        self.wanted != self.written.map(|(source, _)| source)
    }
}

impl Mirror {
    /// `None` if the path lies in a reserved folder.
    fn folder(&mut self, path: &ProjectPath) -> Option<&mut Self> {
        self.is_behind = true;
        path.names().try_fold(self, |parent, name| {
            if parent.reserved.contains(name) {
                return None;
            }
            let folder = parent.folders.entry(name.into()).or_default();
            folder.is_behind = true;
            Some(folder)
        })
    }

    pub fn want(&mut self, path: &ProjectPath, source: Option<Source>) {
        if let Some(folder) = self.folder(&path.parent().unwrap_or_default())
            && !folder.reserved.contains(path.name())
        {
            folder.files.entry(path.name().into()).or_default().wanted = source;
        }
    }

    pub fn pin(&mut self, folder: &ProjectPath) {
        if let Some(folder) = self.folder(folder) {
            folder.pinned = true;
        }
    }

    pub fn reserve(&mut self, path: &ProjectPath) {
        if let Some(folder) = self.folder(&path.parent().unwrap_or_default()) {
            folder.reserved.insert(path.name().into());
        }
    }

    fn is_wanted(&self) -> bool {
        self.pinned
            || !self.reserved.is_empty()
            || self.files.values().any(|file| file.wanted.is_some())
            || self.folders.values().any(Self::is_wanted)
    }

    /// Notes what a run changed: tests rewrite lock files, snapshots and databases. Returns whether
    /// runs have left anything that could be stale. `clock` is a time that has surely passed.
    pub fn survey(&mut self, root: &Dir, path: &ProjectPath, clock: Time) -> bool {
        let Some(stat) = root.stat_below(path).ok().filter(|stat| stat.kind == NodeKind::Folder)
        else {
            self.forget();
            return false;
        };
        let stamp = stat.settled_stamp(clock);
        if (stamp.is_none() || stamp != self.stamp)
            && let Ok(dir) = root.descend(path)
        {
            let names = dir.list().unwrap_or_default().into_iter().map(|(name, _)| name);
            self.leftovers =
                names.filter(|name| !self.expects(name) && !is_sound_cache(&dir, name)).collect();
            self.stamp = stamp;
        }
        for (name, file) in &mut self.files {
            let now = || root.stat_below(&path.join(name)).ok().map(|stat| stat.stamp);
            file.written.take_if(|(_, stamp)| now() != Some(*stamp));
            self.is_behind |= file.is_behind();
        }
        let below = self
            .folders
            .par_iter_mut()
            .map(|(name, folder)| folder.survey(root, &path.join(name), clock));
        let has_leftovers = below.reduce(|| false, |a, b| a || b) || !self.leftovers.is_empty();
        self.is_behind |= has_leftovers || self.folders.values().any(|folder| folder.is_behind);
        has_leftovers
    }

    fn expects(&self, name: &BString) -> bool {
        self.files.contains_key(name)
            || self.folders.contains_key(name)
            || self.reserved.contains(name)
    }

    fn forget(&mut self) {
        (self.is_behind, self.stamp) = (true, None);
        self.leftovers.clear();
        self.files.values_mut().for_each(|file| file.written = None);
        self.folders.values_mut().for_each(Self::forget);
    }

    /// Keeps each SQLite database with its own log. If one of the two must be written, so must the
    /// other. Returns the side files that runs have left, which must be removed.
    fn take_stale_side_files(&mut self) -> Vec<BString> {
        let mut to_rewrite = Vec::new();
        for (name, side_file) in &self.files {
            if let Some(database) = database_name(name).map(BString::from)
                && self
                    .files
                    .get(&database)
                    .is_some_and(|it| it.is_behind() || side_file.is_behind())
            {
                to_rewrite.extend([database, name.clone()]);
            }
        }
        for name in to_rewrite {
            self.files.entry(name).or_default().written = None;
        }
        let is_side_file = |name: &mut BString| {
            database_name(name).is_some_and(|database| self.files.contains_key(database.as_bstr()))
        };
        self.leftovers.extract_if(.., is_side_file).collect()
    }

    pub fn write(&mut self, dir: &Dir, path: &ProjectPath, writer: &Writer) -> Result<()> {
        writer.cancel.check()?;
        // Removals come first: a file may become a folder, or change only its name's case.
        let mut gone = if writer.clean { std::mem::take(&mut self.leftovers) } else { Vec::new() };
        gone.extend(self.take_stale_side_files());
        gone.retain(|name| !self.expects(name));
        gone.extend(
            self.files.extract_if(.., |_, file| file.wanted.is_none()).map(|(name, _)| name),
        );
        gone.extend(
            self.folders
                .extract_if(.., |_, folder| folder.is_behind && !folder.is_wanted())
                .map(|(name, _)| name),
        );
        for name in &gone {
            writer.remove(&path.join(name))?;
        }

        let mut rewritten = gone;
        for (name, file) in self.files.iter_mut().filter(|(_, file)| file.is_behind()) {
            let (path, Some(source)) = (path.join(name), file.wanted) else { continue };
            let stat = writer.write_file(dir, &path, source, file.written.map(|(was, _)| was));
            let stat = stat.with_context(|| format!("cannot write {path} in the scratch copy"))?;
            file.written = stat.map(|stat| (source, stat.stamp));
            rewritten.push(name.clone());
        }
        drop_bytecode(dir, &rewritten);

        let behind = self
            .folders
            .iter_mut()
            .filter(|(name, folder)| folder.is_behind && !self.files.contains_key(*name));
        behind.collect::<Vec<_>>().into_par_iter().try_for_each(|(name, folder)| {
            let path = path.join(name);
            let child = writer.open_folder(dir, &path);
            folder.write(
                &child.with_context(|| format!("cannot make {path} in the scratch copy"))?,
                &path,
                writer,
            )
        })?;
        self.is_behind = false;
        Ok(())
    }
}

impl Writer<'_> {
    fn remove(&self, path: &ProjectPath) -> io::Result<()> {
        remove(&path.on_disk(self.copy))
    }

    /// Runs `create`, and again after removing whatever was in its way.
    fn replace<T>(&self, path: &ProjectPath, create: impl Fn() -> io::Result<T>) -> io::Result<T> {
        create().or_else(|_| self.remove(path).and_then(|()| create()))
    }

    fn open_folder(&self, parent: &Dir, path: &ProjectPath) -> io::Result<Dir> {
        parent.child(path.name()).or_else(|_| {
            self.replace(path, || parent.create_folder(path.name()))?;
            parent.child(path.name())
        })
    }

    /// `None` if a file of today's has vanished or cannot be read: the tests could not use it either.
    fn write_file(
        &self,
        dir: &Dir,
        path: &ProjectPath,
        source: Source,
        was: Option<Source>,
    ) -> Result<Option<Stat>> {
        let link = |target: &Path| {
            let (real, copy) = (path.on_disk(self.project), path.on_disk(self.copy));
            let folder = real.parent().unwrap_or(self.project);
            let target = self.links.target(folder, target, LinkUse::Data)?;
            self.replace(path, || platform::create_link(&target, &copy, real.is_dir()))
        };
        let Source::Recorded(entry) = source else {
            let real = path.on_disk(self.project);
            self.remove(path)?;
            match fs::read_link(&real) {
                Ok(target) => link(&target)?,
                Err(_) if !real.is_file() || fs::File::open(&real).is_err() => return Ok(None),
                Err(_) => copy_file(&real, &path.on_disk(self.copy), Some(self.links.redirects()))?,
            }
            return Ok(Some(dir.stat(path.name())?));
        };
        let bytes = (self.read)(entry.hash)?;
        let FileKind::File { mode } = entry.kind else {
            link(&bytes.to_path_lossy())?;
            return Ok(Some(dir.stat(path.name())?));
        };
        self.links.add_siblings(path, &bytes);
        let bytes = self.links.redirects().source_file(&bytes).unwrap_or(bytes);
        // Writing over a file that is still as it was left spares the filesystem a new inode.
        let is_reusable = matches!(was, Some(Source::Recorded(was)) if was.kind == entry.kind);
        let reused = is_reusable.then(|| dir.reopen_file(path.name()).ok()).flatten();
        let file = match reused {
            Some(mut file) => file
                .write_all(&bytes)
                .and_then(|()| file.set_len(bytes.len() as u64))
                .map(|()| file)?,
            None => self.replace(path, || dir.create_file(path.name(), &bytes, mode & 0o777))?,
        };
        // Finer than the filesystem's own clock, so even a write in the same tick changes the stamp.
        // A recorded build product may be older than its source, and must not look newer.
        let age = if is_build_product(path, mode, &bytes) {
            Duration::from_secs(86_400)
        } else {
            Duration::ZERO
        };
        file.set_modified(SystemTime::now() - age)?;
        Ok(Some(Stat::of_file(&file)?))
    }
}

fn is_build_product(path: &ProjectPath, mode: u16, bytes: &[u8]) -> bool {
    let is_program = bytes.starts_with(b"\x7fELF") || bytes.starts_with(b"\xcf\xfa\xed\xfe");
    matches!(path.extension(), Some("o" | "class" | "exe")) || is_program && mode & 0o100 != 0
}

/// What a run may leave that never stands in for a source, or whose tool sees every change.
fn is_sound_cache(dir: &Dir, name: &[u8]) -> bool {
    match name {
        b"__pycache__" | b".pytest_cache" | b"node_modules" | b".venv" => true,
        b"target" => dir.child(name).and_then(|target| target.stat(b"CACHEDIR.TAG")).is_ok(),
        _ => false,
    }
}

/// Python reuses bytecode if its source has the same size and was written in the same second.
fn drop_bytecode(dir: &Dir, names: &[BString]) {
    let stems: Vec<_> = names.iter().filter_map(|name| name.strip_suffix(b"py")).collect();
    let Some(Ok(cache)) = (!stems.is_empty()).then(|| dir.child(b"__pycache__")) else { return };
    for (name, _) in cache.list().unwrap_or_default() {
        if stems.iter().any(|stem| name.starts_with(stem)) {
            let _ = cache.remove_file(&name);
        }
    }
}
