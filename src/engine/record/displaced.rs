//! Keeps the files that whydid has replaced for a while, to catch writes that still land in them.
//!
//! A program that has a file open goes on writing to the displaced one. So that is moved into the
//! store's directory instead of being deleted, and checked again for as long as it is open.

use std::path::{Path, PathBuf};
use std::time::Duration;
use std::{fs, io};

use anyhow::{Context, Result};
use bstr::ByteSlice;

use super::late_writes;
use super::transaction::Transaction;
use crate::engine::project::{self, Engine};
use crate::model::{ProjectPath, Step};
use crate::platform::{self, Dir, FileId, OpenFiles};
use crate::store::tables::DISPLACED;
use crate::store::{self, DisplacedFile};
use crate::worktree::{Rewrite, Scope, TEMPORARY_PREFIX, TempFile, is_unreachable, read_entry};

/// How long a file waits before it is deleted, or is found to be open and waits again.
const KEPT_FOR: Duration = Duration::from_secs(10);

/// How much longer a file waits if a process that cannot be inspected, such as a container's, may
/// have it open.
const KEPT_IN_DOUBT: Duration = Duration::from_secs(24 * 60 * 60);

/// How many files are kept. Past this many, only those that are open wait.
const MAX_KEPT: usize = 256;

/// How many files a partial scan checks. The others wait for a full scan, or for their last check.
const ALWAYS_CHECKED: usize = 16;

/// Says what has been written to a displaced file since its last check.
enum LateWrite {
    Nothing,
    /// Something, which is now in the history under this path.
    Recorded(ProjectPath),
    /// So much that it has outgrown the limit on recorded files.
    TooLarge,
}

/// Clears away a rewrite's temporary files, and keeps the displaced ones for later checks. Returns
/// the paths whose displaced file already held something new, which is now recorded.
pub(super) fn collect_displaced(
    tx: &mut Transaction,
    rewrite: &Rewrite,
    steps: &[Step],
) -> Result<Vec<ProjectPath>> {
    let mut rescued = Vec::new();
    let mut kept = Vec::new();
    let open_files = OpenFiles::default();
    rewrite.discard_displaced(MAX_KEPT, &open_files)?;
    rewrite.sweep(|leftover| {
        let step = &steps[leftover.step];
        if !step.hashes().any(|hash| hash == leftover.entry.hash)
            && !store::is_forgotten(tx.snapshot(), &leftover.bytes)?
        {
            late_writes::record_late_write(tx, &step.path, leftover.entry, &leftover.bytes)?;
            tx.commit()?;
            rescued.push(step.path.clone());
        }
        match keep_or_delete(tx.engine, &step.path, &leftover, &open_files, &mut kept) {
            Err(error) if is_unreachable(&error) => Ok(()),
            result => result.with_context(|| format!("cannot tidy up beside {}", step.path)),
        }
    })?;
    if !kept.is_empty() {
        kept.extend(tx.snapshot().cell(DISPLACED)?.unwrap_or_default());
        tx.writer.set(DISPLACED, &kept)?;
    }
    Ok(rescued)
}

/// Moves a temporary file out of the project and adds it to `kept`, or deletes it if it need not
/// wait. One that is open and cannot be moved, being on another mount, waits where it is.
fn keep_or_delete(
    engine: &Engine,
    path: &ProjectPath,
    leftover: &TempFile,
    open_files: &OpenFiles,
    kept: &mut Vec<DisplacedFile>,
) -> io::Result<()> {
    let TempFile { dir: parent, name: temp_name, on_disk, .. } = leftover;
    if kept.len() >= MAX_KEPT && !open_files.is_open_for_writing(on_disk) {
        return parent.remove_file(temp_name);
    }
    let name = getrandom::u64().map_err(io::Error::other)?;
    let displaced_dir = displaced_dir(engine);
    let _ = fs::create_dir(&displaced_dir);
    let mut file = displaced_dir.join(name.to_string());
    let moved = Dir::open(&displaced_dir)
        .and_then(|dir| parent.rename_no_replace(temp_name, &dir, name.to_string().as_bytes()));
    if moved.is_err() {
        if !open_files.is_open_for_writing(on_disk) {
            return parent.remove_file(temp_name);
        }
        parent.rename_no_replace(temp_name, parent, name_in_project(name).as_bytes())?;
        file = on_disk.with_file_name(name_in_project(name));
    }
    let Ok(metadata) = file.symlink_metadata() else { return fs::remove_file(file) };
    // A write to a file that has another hard link is not lost, and is no write to this path.
    if !FileId::of(&file).is_ok_and(|identity| identity.links == 1) {
        return fs::remove_file(file);
    }
    let mut since = engine.now();
    if !platform::is_own(&metadata) {
        since = since + KEPT_IN_DOUBT;
    }
    kept.push(DisplacedFile {
        name,
        path: path.clone(),
        since,
        hash: leftover.entry.hash,
        stamp: None,
    });
    Ok(())
}

/// Records what was written to displaced files, and deletes those that have had their time and
/// are closed. Returns the paths that must be scanned again.
pub fn check_displaced(tx: &mut Transaction, scope: &Scope) -> Result<Vec<ProjectPath>> {
    let Some(stored) = tx.snapshot().cell(DISPLACED)? else { return Ok(Vec::new()) };
    let check_limit = if *scope == Scope::Everything { usize::MAX } else { ALWAYS_CHECKED };
    let open_files = OpenFiles::default();
    let mut kept = Vec::new();
    let mut written = Vec::new();
    for (index, mut file) in stored.iter().cloned().enumerate() {
        let now = tx.now();
        let is_in_doubt = file.since > now;
        let mut stays = is_in_doubt || (now.since(file.since) < KEPT_FOR && index < MAX_KEPT);
        if stays && index >= check_limit {
            kept.push(file);
            continue;
        }
        let Some(on_disk) = locate(tx.engine, &file) else { continue };
        // This is asked before the last check, so that no write can come between the two.
        if !stays && open_files.is_open_for_writing(&on_disk) {
            stays = true;
            file.since = tx.now();
        }
        match record_new_content(tx, &mut file, &on_disk)? {
            LateWrite::Nothing => {}
            LateWrite::Recorded(path) => {
                written.push(path);
                // Whoever wrote to it may write again, seen or not.
                stays = true;
                file.since = tx.now() + KEPT_IN_DOUBT;
            }
            LateWrite::TooLarge if stays => {}
            LateWrite::TooLarge => {
                let name = file.path.name().to_os_str_lossy();
                project::set_aside_as(tx.engine.location(), &on_disk, &name)?;
            }
        }
        if stays {
            kept.push(file);
        } else {
            let _ = fs::remove_file(on_disk);
        }
    }
    if kept != stored {
        set_displaced(tx, kept)?;
    }
    Ok(written)
}

/// Records whatever has been written to a displaced file since its last check.
fn record_new_content(
    tx: &mut Transaction,
    file: &mut DisplacedFile,
    on_disk: &Path,
) -> Result<LateWrite> {
    let name = on_disk.file_name().unwrap_or_default().as_encoded_bytes();
    let Ok(dir) = Dir::open(on_disk.parent().unwrap_or(on_disk)) else {
        return Ok(LateWrite::Nothing);
    };
    let Ok(stat) = dir.stat(name) else { return Ok(LateWrite::Nothing) };
    if file.stamp == Some(stat.stamp) {
        return Ok(LateWrite::Nothing);
    }
    if stat.size > tx.settings.config.max_file_bytes() {
        return Ok(LateWrite::TooLarge);
    }
    let Ok(Some((entry, bytes))) = read_entry(&dir, name) else { return Ok(LateWrite::Nothing) };
    let is_new = entry.hash != file.hash && !store::is_forgotten(tx.snapshot(), &bytes)?;
    file.hash = entry.hash;
    file.stamp = stat.settled_stamp(tx.writer.locked_at());
    if !is_new {
        return Ok(LateWrite::Nothing);
    }
    let edit = late_writes::record_late_write(tx, &file.path, entry, &bytes)?;
    late_writes::revert_to_disk(tx, &edit)?;
    tx.commit()?;
    Ok(LateWrite::Recorded(edit.path))
}

/// Deletes the displaced files now, but for the open ones that hold no secret, and commits.
pub fn drop_displaced(
    tx: &mut Transaction,
    is_secret: impl Fn(&ProjectPath) -> bool,
) -> Result<()> {
    let open_files = OpenFiles::default();
    let mut kept = Vec::new();
    for file in tx.snapshot().cell(DISPLACED)?.unwrap_or_default() {
        let Some(on_disk) = locate(tx.engine, &file) else { continue };
        if !is_secret(&file.path) && open_files.is_open_for_writing(&on_disk) {
            kept.push(file);
        } else {
            fs::remove_file(&on_disk)
                .with_context(|| format!("cannot delete {}", on_disk.display()))?;
        }
    }
    set_displaced(tx, kept)?;
    tx.commit()
}

fn set_displaced(tx: &mut Transaction, kept: Vec<DisplacedFile>) -> Result<()> {
    if !kept.is_empty() {
        return tx.writer.set(DISPLACED, &kept);
    }
    // This also deletes any file that a killed process left unlisted.
    let _ = fs::remove_dir_all(displaced_dir(tx.engine));
    tx.writer.clear(DISPLACED);
    Ok(())
}

/// Returns where a displaced file waits, unless something has deleted it.
fn locate(engine: &Engine, file: &DisplacedFile) -> Option<PathBuf> {
    let in_store = displaced_dir(engine).join(file.name.to_string());
    let in_project = file
        .path
        .ancestors()
        .map(|dir| dir.on_disk(engine.root()).join(name_in_project(file.name)));
    std::iter::once(in_store).chain(in_project).find(|path| path.symlink_metadata().is_ok())
}

fn displaced_dir(engine: &Engine) -> PathBuf {
    engine.location().dir().join("displaced")
}

/// Returns the name of a displaced file that waits in the project.
fn name_in_project(name: u64) -> String {
    format!("{TEMPORARY_PREFIX}open-{name}")
}
