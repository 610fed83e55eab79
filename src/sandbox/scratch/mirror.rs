//! Keeps a directory equal to a wanted set of files, and writes only those that differ.

use std::collections::{BTreeMap, BTreeSet};

use anyhow::{Context, Result};
use bstr::{BString, ByteSlice};
use rayon::prelude::*;

use super::file_writer::FileWriter;
use super::sources::FileSource;
use crate::model::{ProjectPath, Stamp, Time};
use crate::platform::{Dir, NodeKind};
use crate::worktree::database::database_of;

/// What to do with the files that earlier runs have left in the copy, such as build output.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Leftovers {
    /// They stay, which makes the next build faster but may make it stale.
    Keep,
    /// They are removed.
    Remove,
}

/// One directory of the copy: what it should hold, and what was last written to it.
#[derive(Default)]
pub struct Mirror {
    files: BTreeMap<BString, MirroredFile>,
    dirs: BTreeMap<BString, Mirror>,
    /// The names that are filled by other means, such as clones, and are left alone.
    reserved: BTreeSet<BString>,
    /// Whether the directory must exist even with no files.
    is_pinned: bool,
    /// The names that runs have left here.
    leftovers: Vec<BString>,
    /// The directory's stamp when it was listed. While that matches, `leftovers` is complete.
    listed_stamp: Option<Stamp>,
    /// Whether something here or below must be written.
    is_dirty: bool,
}

#[derive(Default)]
struct MirroredFile {
    wanted: Option<FileSource>,
    /// What was last written, unless a run has changed the file since.
    written: Option<Written>,
}

#[derive(Clone, Copy)]
struct Written {
    source: FileSource,
    stamp: Stamp,
}

impl MirroredFile {
    fn written_source(&self) -> Option<FileSource> {
        self.written.map(|written| written.source)
    }

    fn is_dirty(&self) -> bool {
        self.wanted != self.written_source()
    }
}

impl Mirror {
    /// Sets what a file must be after the next write. With no source, the file is removed.
    pub fn want(&mut self, path: &ProjectPath, source: Option<FileSource>) {
        if let Some(dir) = self.dirty_dir(&path.parent().unwrap_or_default())
            && !dir.reserved.contains(path.name())
        {
            dir.files.entry(path.name().into()).or_default().wanted = source;
        }
    }

    /// Makes a directory exist even while it has no files.
    pub fn pin(&mut self, path: &ProjectPath) {
        if let Some(dir) = self.dirty_dir(path) {
            dir.is_pinned = true;
        }
    }

    /// Makes the mirror leave a path, and all that is below it, alone.
    pub fn reserve(&mut self, path: &ProjectPath) {
        if let Some(dir) = self.dirty_dir(&path.parent().unwrap_or_default()) {
            dir.reserved.insert(path.name().into());
        }
    }

    /// Returns the directory at `path`, and marks it and those above it as dirty. Returns `None` if
    /// it lies in a reserved directory.
    fn dirty_dir(&mut self, path: &ProjectPath) -> Option<&mut Self> {
        let mut dir = self;
        dir.is_dirty = true;
        for name in path.names() {
            if dir.reserved.contains(name) {
                return None;
            }
            dir = dir.dirs.entry(name.into()).or_default();
            dir.is_dirty = true;
        }
        Some(dir)
    }

    /// Returns whether the directory must exist.
    fn is_wanted(&self) -> bool {
        self.is_pinned
            || !self.reserved.is_empty()
            || self.files.values().any(|file| file.wanted.is_some())
            || self.dirs.values().any(Self::is_wanted)
    }

    /// Returns whether a name in this directory is one of the mirror's, and so no leftover.
    fn knows(&self, name: &BString) -> bool {
        self.files.contains_key(name)
            || self.dirs.contains_key(name)
            || self.reserved.contains(name)
    }

    /// Finds what a run has changed in this directory, which is `path` below `root`: tests rewrite
    /// lock files, snapshots and databases. Returns whether runs have left anything that could be
    /// stale. `clock` is a time that the filesystem's clock has surely passed.
    pub fn scan(&mut self, root: &Dir, path: &ProjectPath, clock: Time) -> bool {
        let stamp = match root.stat_below(path) {
            Ok(stat) if stat.kind == NodeKind::Dir => stat.settled_stamp(clock),
            _ => {
                self.forget_written();
                return false;
            }
        };
        let may_have_new_names = stamp.is_none() || stamp != self.listed_stamp;
        if may_have_new_names && let Ok(dir) = root.descend(path) {
            let names = dir.list().unwrap_or_default().into_iter().map(|(name, _)| name);
            self.leftovers =
                names.filter(|name| !self.knows(name) && !is_safe_cache(&dir, name)).collect();
            self.listed_stamp = stamp;
        }

        for (name, file) in &mut self.files {
            if let Some(written) = file.written
                && !root.stat_below(&path.join(name)).is_ok_and(|stat| stat.stamp == written.stamp)
            {
                file.written = None;
            }
            self.is_dirty |= file.is_dirty();
        }

        // Every directory must be scanned, so this cannot stop at the first that has leftovers.
        let has_leftovers_below = self
            .dirs
            .par_iter_mut()
            .map(|(name, dir)| dir.scan(root, &path.join(name), clock))
            .reduce(|| false, |a, b| a || b);
        let has_leftovers = has_leftovers_below || !self.leftovers.is_empty();
        self.is_dirty |= has_leftovers || self.dirs.values().any(|dir| dir.is_dirty);
        has_leftovers
    }

    /// Records that the directory is gone from the disk, with all that was written to it.
    fn forget_written(&mut self) {
        self.is_dirty = true;
        self.listed_stamp = None;
        self.leftovers.clear();
        for file in self.files.values_mut() {
            file.written = None;
        }
        for dir in self.dirs.values_mut() {
            dir.forget_written();
        }
    }

    /// Makes `dir`, which is `path` in the copy, hold what is wanted.
    pub fn write(
        &mut self,
        dir: &Dir,
        path: &ProjectPath,
        writer: &FileWriter,
        leftovers: Leftovers,
    ) -> Result<()> {
        writer.cancel.check()?;
        self.keep_databases_with_their_logs();

        // Removals come first: a file may become a directory, or change only the case of its name.
        let mut changed_names = self.take_unwanted(leftovers);
        for name in &changed_names {
            writer.remove(&path.join(name))?;
        }

        for (name, file) in &mut self.files {
            if let Some(source) = file.wanted
                && file.is_dirty()
            {
                let path = path.join(name);
                let stat = writer
                    .write(dir, &path, source, file.written_source())
                    .with_context(|| format!("cannot write {path} in the scratch copy"))?;
                file.written = stat.map(|stat| Written { source, stamp: stat.stamp });
                changed_names.push(name.clone());
            }
        }
        remove_bytecode(dir, &changed_names);

        let dirty_dirs: Vec<_> = self
            .dirs
            .iter_mut()
            .filter(|(name, mirror)| mirror.is_dirty && !self.files.contains_key(*name))
            .collect();
        dirty_dirs.into_par_iter().try_for_each(|(name, mirror)| {
            let path = path.join(name);
            let child = writer
                .open_or_create_dir(dir, &path)
                .with_context(|| format!("cannot make {path} in the scratch copy"))?;
            mirror.write(&child, &path, writer, leftovers)
        })?;
        self.is_dirty = false;
        Ok(())
    }

    /// Marks both a SQLite database and its side file to be written, if either must be.
    fn keep_databases_with_their_logs(&mut self) {
        let mut to_rewrite = Vec::new();
        for (name, side_file) in &self.files {
            if let Some(database_name) = database_of(name)
                && let Some(database) = self.files.get(database_name.as_bstr())
                && (database.is_dirty() || side_file.is_dirty())
            {
                to_rewrite.extend([BString::from(database_name), name.clone()]);
            }
        }
        for name in to_rewrite {
            self.files.entry(name).or_default().written = None;
        }
    }

    /// Drops from the mirror, and returns, the names that must be removed from the disk.
    fn take_unwanted(&mut self, leftovers: Leftovers) -> Vec<BString> {
        let mut unwanted: Vec<_> = match leftovers {
            Leftovers::Remove => std::mem::take(&mut self.leftovers),
            // The side files that a run left beside a mirrored database go in any case.
            Leftovers::Keep => self
                .leftovers
                .extract_if(.., |name| {
                    database_of(name).is_some_and(|name| self.files.contains_key(name.as_bstr()))
                })
                .collect(),
        };
        unwanted.retain(|name| !self.knows(name));
        for (name, _) in self.files.extract_if(.., |_, file| file.wanted.is_none()) {
            unwanted.push(name);
        }
        for (name, _) in self.dirs.extract_if(.., |_, dir| dir.is_dirty && !dir.is_wanted()) {
            unwanted.push(name);
        }
        unwanted
    }
}

/// Returns whether a name that a run left in `dir` can stay: it never stands in for a source, or its
/// tool sees every change.
fn is_safe_cache(dir: &Dir, name: &[u8]) -> bool {
    match name {
        b"__pycache__" | b".pytest_cache" | b"node_modules" | b".venv" => true,
        b"target" => dir.child(name).and_then(|target| target.stat(b"CACHEDIR.TAG")).is_ok(),
        _ => false,
    }
}

/// Removes the bytecode of the Python files among `names`. Python would reuse it if its source had
/// the same size and was written in the same second.
fn remove_bytecode(dir: &Dir, names: &[BString]) {
    // The bytecode of `a.py` has a name such as `a.cpython-312.pyc`.
    let prefixes: Vec<_> = names.iter().filter_map(|name| name.strip_suffix(b"py")).collect();
    if prefixes.is_empty() {
        return;
    }
    let Ok(cache) = dir.child(b"__pycache__") else { return };
    for (name, _) in cache.list().unwrap_or_default() {
        if prefixes.iter().any(|prefix| name.starts_with(prefix)) {
            let _ = cache.remove_file(&name);
        }
    }
}
