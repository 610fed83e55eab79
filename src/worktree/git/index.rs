//! The entries of git's index, read and changed only through the git program.

use std::collections::BTreeMap;
use std::time::{Duration, Instant};

use anyhow::Result;
use bstr::ByteSlice;

use super::command::{git_in, run, stdin_file};
use super::repository::Repository;
use crate::model::{IndexEntry, ProjectPath};

/// How long to wait for the index's lock. Editors and shell prompts often take it for a moment.
const LOCK_TIMEOUT: Duration = Duration::from_millis(500);
const LOCK_POLL_INTERVAL: Duration = Duration::from_millis(10);
/// The most paths to pass as args. More would not fit on every system's command line.
const MAX_PATH_ARGS: usize = 50;

/// Holds the two entries of a file whose index entry differs from the last commit's.
pub struct StagedFile {
    pub committed: Option<IndexEntry>,
    pub staged: Option<IndexEntry>,
}

/// Holds what the next commit would change. Paths are from the repository's top directory.
#[derive(Default)]
pub struct StagedFiles {
    pub files: BTreeMap<ProjectPath, StagedFile>,
    pub has_conflicts: bool,
}

/// Returns the files whose index entries differ from the last commit.
pub fn staged_files(repository: &Repository) -> Result<StagedFiles> {
    let mut git = git_in(&repository.work_root)?;
    git.args(["diff", "--cached", "--raw", "-z", "--no-renames", "--no-abbrev"]);
    git.arg("--ignore-submodules");
    let output = run(git)?;

    // Each file is a record ":OLD_MODE NEW_MODE OLD_ID NEW_ID STATUS" and a record with its path.
    let records: Vec<_> = output.split_str("\0").collect();
    let (pairs, _) = records.as_chunks();
    let mut found = StagedFiles::default();
    for [summary, path] in pairs {
        let summary = summary.trim_start_with(|character| character == ':');
        let fields: Vec<_> = summary.fields().collect();
        match fields[..] {
            [.., b"U"] => found.has_conflicts = true,
            [old_mode, new_mode, old_id, new_id, _] => {
                let committed = parse_entry(old_mode, old_id);
                let staged = parse_entry(new_mode, new_id);
                found.files.insert(ProjectPath::new(*path), StagedFile { committed, staged });
            }
            _ => {}
        }
    }
    Ok(found)
}

/// Returns the index entries of these paths, and perhaps of others. A path in conflict has none.
pub fn index_entries(
    repository: &Repository,
    paths: &[&ProjectPath],
) -> Result<BTreeMap<ProjectPath, IndexEntry>> {
    let mut git = git_in(&repository.work_root)?;
    git.args(["--literal-pathspecs", "ls-files", "--stage", "-z", "--"]);
    if paths.len() <= MAX_PATH_ARGS {
        git.args(paths.iter().map(|path| path.as_bytes().to_os_str_lossy()));
    }
    let output = run(git)?;

    // Each record is "MODE ID STAGE", a tab and the path. Only a conflict has a stage other than 0.
    let mut entries = BTreeMap::new();
    for record in output.split_str("\0") {
        let Some((summary, path)) = record.split_once_str("\t") else { continue };
        let fields: Vec<_> = summary.fields().collect();
        if let [mode, id, b"0"] = fields[..]
            && let Some(entry) = parse_entry(mode, id)
        {
            entries.insert(ProjectPath::new(path), entry);
        }
    }
    Ok(entries)
}

/// Waits a moment for the index's lock to be free, and returns whether it is.
pub fn wait_for_index_lock(repository: &Repository) -> bool {
    let started = Instant::now();
    while repository.git_dir.join("index.lock").exists() {
        if started.elapsed() > LOCK_TIMEOUT {
            return false;
        }
        std::thread::sleep(LOCK_POLL_INTERVAL);
    }
    true
}

/// Sets the index entries of these paths all at once. A path with `None` is removed from the index.
///
/// `id_length` is the number of hex digits in the repository's object ids.
pub fn update_index(
    repository: &Repository,
    entries: &[(&ProjectPath, Option<&IndexEntry>)],
    id_length: usize,
) -> Result<()> {
    let removal = IndexEntry { mode: 0, id: "0".repeat(id_length) };
    let mut request = Vec::new();
    for (path, entry) in entries {
        let IndexEntry { mode, id } = entry.unwrap_or(&removal);
        request.extend_from_slice(format!("{mode:o} {id}\t").as_bytes());
        request.extend_from_slice(path.as_bytes());
        request.push(b'\0');
    }
    let mut git = git_in(&repository.work_root)?;
    git.args(["update-index", "-z", "--index-info"]).stdin(stdin_file(&request)?);
    run(git)?;
    Ok(())
}

/// Parses a mode and an id as git prints them. A mode of zero stands for no entry.
fn parse_entry(mode: &[u8], id: &[u8]) -> Option<IndexEntry> {
    let mode = u32::from_str_radix(mode.to_str().ok()?, 8).ok()?;
    (mode != 0).then(|| IndexEntry { mode, id: id.to_str_lossy().into_owned() })
}
