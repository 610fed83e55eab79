//! git's index, read and changed only through git itself.

use std::collections::{BTreeMap, BTreeSet, HashMap};
use std::fs::{self, File};
use std::io::{Seek, Write};
use std::time::{Duration, Instant};

use anyhow::{Context, Result, ensure};
use bstr::ByteSlice;

use super::Repository;
use super::git_program::try_git;
use crate::model::{IndexEntry, ProjectPath, Time};
use crate::platform::Dir;

/// An editor or a shell's prompt takes the index's lock for a moment, all the time.
const LOCK_PATIENCE: Duration = Duration::from_millis(500);
/// More paths than this would not fit on every system's command line.
const MOST_NAMED: usize = 50;

/// A file whose index entry differs from the last commit's.
pub struct Staged {
    pub committed: Option<IndexEntry>,
    pub staged: Option<IndexEntry>,
}

/// What the next commit would change. Paths are from the repository's top folder.
#[derive(Default)]
pub struct StagedFiles {
    pub files: BTreeMap<ProjectPath, Staged>,
    pub has_conflicts: bool,
}

impl Repository {
    /// Returns when the index was last written, or `None` if there is none.
    pub fn index_changed(&self) -> Option<Time> {
        Some(Dir::open(&self.git_dir).and_then(|dir| dir.stat(b"index")).ok()?.changed)
    }

    pub fn staged_files(&self) -> Result<StagedFiles> {
        let options = ["--raw", "-z", "--no-renames", "--no-abbrev", "--ignore-submodules"];
        let listing = self.git(|git| git.args(["diff", "--cached"]).args(options))?;
        let records: Vec<_> = listing.split_str("\0").collect();
        let mut found = StagedFiles::default();
        for [summary, path] in records.as_chunks().0 {
            let fields: Vec<_> = summary.trim_start_with(|it| it == ':').fields().collect();
            match fields[..] {
                [.., b"U"] => found.has_conflicts = true,
                [old_mode, new_mode, old_id, new_id, _] => {
                    let committed = parse_entry(old_mode, old_id);
                    let staged = parse_entry(new_mode, new_id);
                    found.files.insert(ProjectPath::new(*path), Staged { committed, staged });
                }
                _ => {}
            }
        }
        Ok(found)
    }

    /// Returns the entries of these paths, and perhaps others. A path in conflict has none.
    pub fn index_entries(
        &self,
        paths: &[&ProjectPath],
    ) -> Result<BTreeMap<ProjectPath, IndexEntry>> {
        let named = if paths.len() <= MOST_NAMED { paths } else { &[] };
        let listing = self.git(|git| {
            git.args(["--literal-pathspecs", "ls-files", "--stage", "-z", "--"]);
            git.args(named.iter().map(|path| path.as_bytes().to_os_str_lossy()))
        })?;
        let mut entries = BTreeMap::new();
        for (summary, path) in listing.split_str("\0").filter_map(|it| it.split_once_str("\t")) {
            if let [mode, id, b"0"] = summary.fields().collect::<Vec<_>>()[..] {
                entries.extend(parse_entry(mode, id).map(|it| (ProjectPath::new(path), it)));
            }
        }
        Ok(entries)
    }

    /// Returns blobs as git stores them, by their ids.
    pub fn read_blobs(&self, ids: &BTreeSet<&str>) -> Result<HashMap<String, Vec<u8>>> {
        let request = input(ids.iter().flat_map(|id| [id.as_bytes(), b"\n"]))?;
        let answer = self.git(|git| git.args(["cat-file", "--batch"]).stdin(request))?;
        let mut rest = answer.as_slice();
        let mut blobs = HashMap::new();
        for id in ids {
            // Each is "ID blob SIZE", the bytes, and a line end.
            let blob = rest.split_once_str("\n").and_then(|(header, body)| {
                let size = header.rsplit_once_str(" ")?.1.to_str().ok()?.parse().ok()?;
                body.split_at_checked(size)
            });
            let (blob, tail) = blob.with_context(|| format!("git does not have the blob {id}"))?;
            blobs.insert((*id).to_owned(), blob.to_vec());
            rest = tail.get(1..).unwrap_or_default();
        }
        Ok(blobs)
    }

    /// Stores blobs as they are, and returns their ids.
    pub fn write_blobs(&self, blobs: &[&[u8]]) -> Result<Vec<String>> {
        if blobs.is_empty() {
            return Ok(Vec::new());
        }
        let folder = tempfile::tempdir()?;
        let mut names = String::new();
        for (number, blob) in blobs.iter().enumerate() {
            let file = folder.path().join(number.to_string());
            fs::write(&file, blob)?;
            names += &format!("{}\n", file.display());
        }
        let request = input([names.as_bytes()])?;
        let options = ["-w", "--no-filters", "--stdin-paths"];
        let answer = self.git(|git| git.arg("hash-object").args(options).stdin(request))?;
        let ids: Vec<_> = answer.lines().map(|id| id.to_str_lossy().into_owned()).collect();
        ensure!(ids.len() == blobs.len(), "git did not store every blob");
        Ok(ids)
    }

    /// Returns the id that `git add` would give a file with these bytes, after filters such as LFS.
    pub fn filtered_id(&self, path: &ProjectPath, bytes: &[u8]) -> Result<String> {
        self.hash_filtered(path, bytes, &[])
    }

    /// As [`Self::filtered_id`], and stores the blob.
    pub fn write_filtered(&self, path: &ProjectPath, bytes: &[u8]) -> Result<String> {
        self.hash_filtered(path, bytes, &["-w"])
    }

    fn hash_filtered(&self, path: &ProjectPath, bytes: &[u8], options: &[&str]) -> Result<String> {
        let request = input([bytes])?;
        let id = self.git(|git| {
            git.arg("hash-object").args(options).args(["--stdin", "--path"]);
            git.arg(path.as_bytes().to_os_str_lossy()).stdin(request)
        })?;
        Ok(id.trim().to_str_lossy().into_owned())
    }

    /// Waits a moment for the index's lock to be free. Returns whether it is.
    pub fn wait_for_index(&self) -> bool {
        let started = Instant::now();
        while self.git_dir.join("index.lock").exists() {
            if started.elapsed() > LOCK_PATIENCE {
                return false;
            }
            std::thread::sleep(Duration::from_millis(10));
        }
        true
    }

    /// Gives each path its entry, or with `None` none, all at once. `id_length` is the repository's.
    pub fn update_index(
        &self,
        entries: &[(&ProjectPath, Option<&IndexEntry>)],
        id_length: usize,
    ) -> Result<()> {
        let removal = IndexEntry { mode: 0, id: "0".repeat(id_length) };
        let mut lines = Vec::new();
        for (path, entry) in entries {
            let IndexEntry { mode, id } = entry.unwrap_or(&removal);
            lines.push([format!("{mode:o} {id}\t").as_bytes(), path.as_bytes(), b"\0"].concat());
        }
        let request = input(lines.iter().map(Vec::as_slice))?;
        self.git(|git| git.args(["update-index", "-z", "--index-info"]).stdin(request)).map(drop)
    }

    fn git(
        &self,
        prepare: impl FnOnce(&mut std::process::Command) -> &mut std::process::Command,
    ) -> Result<Vec<u8>> {
        try_git(|git| prepare(git.current_dir(&self.work_root)))
    }
}

/// Reads a mode and an id as git prints them. A mode of zero stands for no entry.
fn parse_entry(mode: &[u8], id: &[u8]) -> Option<IndexEntry> {
    let mode = u32::from_str_radix(mode.to_str().ok()?, 8).ok()?;
    (mode != 0).then(|| IndexEntry { mode, id: id.to_str_lossy().into_owned() })
}

/// Returns a file to be a program's input. Unlike a pipe, it cannot fill up while the program talks.
fn input<'a>(parts: impl IntoIterator<Item = &'a [u8]>) -> Result<File> {
    let mut file = tempfile::tempfile()?;
    file.write_all(&bstr::concat(parts))?;
    file.rewind()?;
    Ok(file)
}
