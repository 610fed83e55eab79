//! Writes and removes whydid's marked section of the files that agents read.
//!
//! A section is written only when the user asks, and is recorded like any other edit.

use anyhow::{Context, Result, ensure};

use super::transaction::Transaction;
use super::{begin, displaced};
use crate::agents;
use crate::engine::project::Engine;
use crate::model::{ContentHash, Entry, FileKind, ProjectPath, ScanEntry, Step};
use crate::platform::Dir;
use crate::store::{Order, Snapshot, tables};
use crate::text;
use crate::worktree::{Rewrite, read_path};

/// The name of the file that lists the decisions about one directory.
pub const DIR_NOTES_FILE: &str = "CONTEXT.md";

/// The name of the file that lists the decisions about the whole project.
pub const PROJECT_NOTES_FILE: &str = "WHYDID_SUMMARY.md";

/// Returns whether a file is one that lists decisions.
pub fn is_notes_file(path: &ProjectPath) -> bool {
    path.name() == DIR_NOTES_FILE || path.name() == PROJECT_NOTES_FILE
}

/// Returns whether a file is one in which whydid may have a section.
pub fn is_context_file(path: &ProjectPath) -> bool {
    is_notes_file(path) || instruction_file_header(path).is_some()
}

/// Returns what an agent's instruction file starts with when whydid makes it, or `None` if `path` is
/// no such file.
fn instruction_file_header(path: &ProjectPath) -> Option<&'static str> {
    agents::ALL
        .iter()
        .map(|adapter| adapter.instruction_file)
        .find(|file| file.path.as_bytes() == path.as_bytes())
        .map(|file| file.header)
}

/// Returns what people wrote in a context file, or `None` if whydid wrote all of it.
fn without_own_text(bytes: &[u8]) -> Option<Vec<u8>> {
    let rest = text::without_section(bytes);
    let had_section = rest.len() != bytes.len();
    let is_only_header =
        agents::ALL.iter().any(|adapter| rest == adapter.instruction_file.header.as_bytes());
    if had_section && (rest.is_empty() || is_only_header) {
        return None;
    }
    Some(rest)
}

/// Sets a file's section, or with `None` removes it, and the file too if nothing else is in it.
/// Returns whether the file changed.
pub fn write_section(engine: &Engine, path: &ProjectPath, body: Option<&str>) -> Result<bool> {
    write_section_locked(&mut begin::begin(engine)?, path, body)
        .with_context(|| format!("cannot update {path}"))
}

/// Takes whydid's section out of every context file. Returns each file that had one, or why it
/// could not be changed.
pub fn remove_sections(engine: &Engine) -> Result<Vec<Result<ProjectPath>>> {
    let paths = current_files_matching(&engine.snapshot()?, is_context_file)?;
    let mut outcomes = Vec::new();
    for path in paths {
        match write_section(engine, &path, None) {
            Ok(true) => outcomes.push(Ok(path)),
            Ok(false) => {}
            Err(error) => outcomes.push(Err(error)),
        }
    }
    Ok(outcomes)
}

/// Returns the files whose section was kept up to date in the background, and so quotes prompts.
pub fn background_sections(engine: &Engine) -> Result<Vec<ProjectPath>> {
    let root = Dir::open(engine.root())?;
    let mut paths = current_files_matching(&engine.snapshot()?, is_notes_file)?;
    paths.retain(|path| match read_path(&root, path) {
        Ok(Some((_, bytes))) => text::has_background_section(&bytes),
        _ => false,
    });
    Ok(paths)
}

fn write_section_locked(
    tx: &mut Transaction,
    path: &ProjectPath,
    body: Option<&str>,
) -> Result<bool> {
    let (from, old) = read_path(&Dir::open(tx.engine.root())?, path)?.unzip();
    let is_text = from.is_none_or(|entry| entry.kind != FileKind::Symlink)
        && !old.as_deref().is_some_and(text::is_binary);
    ensure!(is_text || body.is_none(), "it is a symlink, or is not UTF-8 text");
    let header = instruction_file_header(path).unwrap_or_default().as_bytes();
    let new = match body {
        Some(body) => Some(text::with_section(old.as_deref().unwrap_or(header), body.as_bytes())),
        None => old.as_deref().and_then(without_own_text),
    };
    if new == old {
        return Ok(false);
    }

    let kind = from.map_or(FileKind::File { mode: 0o644 }, |entry| entry.kind);
    let to = new.as_ref().map(|bytes| Entry { hash: ContentHash::of(bytes), kind });
    let steps = [Step { path: path.clone(), from, to }];
    let rewrite = Rewrite::new(tx.engine.root(), getrandom::u32()?, &steps)?;
    let outcome = rewrite.run(&|_| Ok(new.clone().unwrap_or_default()), Vec::new());
    displaced::collect_displaced(tx, &rewrite, &steps)?;
    tx.commit()?;
    outcome.result.map(|()| true)
}

/// Returns the files on disk that `is_wanted` picks, ignored ones too.
pub fn current_files_matching(
    snapshot: &Snapshot,
    is_wanted: impl Fn(&ProjectPath) -> bool,
) -> Result<Vec<ProjectPath>> {
    let mut found = Vec::new();
    for row in snapshot.rows(tables::DIR_ROWS, .., Order::Ascending)? {
        let (path, dir_row) = row?;
        let files = dir_row.items.iter().filter(|item| {
            matches!(item.seen, ScanEntry::File { .. } | ScanEntry::Ignored { is_dir: false })
        });
        found.extend(files.map(|item| path.join(&item.name)).filter(&is_wanted));
    }
    Ok(found)
}
