//! Writes the files of a state to a directory outside the project.

use std::fs;
use std::path::Path;

use anyhow::{Context, Result, bail};

use crate::engine::project::Engine;
use crate::engine::{query, record};
use crate::model::{Error, ErrorKind, Hint, ProjectPath, StateId, Step};
use crate::platform::resolve_existing_part;
use crate::store;
use crate::worktree::Rewrite;

/// Writes a state's files to a new or empty directory outside the project, and counts them.
pub fn write_state(engine: &Engine, state: StateId, dir: &Path) -> Result<usize> {
    create_empty_dir_outside(engine.root(), dir)?;
    let snapshot = engine.snapshot()?;
    let steps: Vec<_> = query::tree_at(&snapshot, state)?
        .into_iter()
        .map(|(path, entry)| Step { path, from: None, to: Some(entry) })
        .collect();
    let dir_plan = record::dirs_at(&snapshot, query::get_state(&snapshot, state)?.time)?;
    let rewrite = Rewrite::new(dir, getrandom::u32()?, &steps)?.with_dir_plan(dir_plan);
    let written = rewrite.run(&|hash| store::read_blob(&snapshot, hash), Vec::new()).result;
    // Temporary files are removed even if the write failed.
    let swept = rewrite.sweep(|file| Ok(file.dir.remove_file(&file.name)?));
    written?;
    swept?;
    Ok(steps.len())
}

/// Creates `dir` if need be. It fails if that is inside the project at `root`, or is not empty.
fn create_empty_dir_outside(root: &Path, dir: &Path) -> Result<()> {
    let name = dir.display();
    if ProjectPath::below(root, &resolve_existing_part(dir)).is_some() {
        let message = format!("{name} is inside the project, which would record the copy");
        let hint = Hint::advice("name a folder outside it");
        bail!(Error::new(ErrorKind::InvalidInput, message).hint(hint));
    }
    fs::create_dir_all(dir).with_context(|| format!("cannot create {name}"))?;
    let mut entries = fs::read_dir(dir).with_context(|| format!("cannot read {name}"))?;
    if entries.next().is_some() {
        let hint = Hint::advice("name a new or empty folder");
        bail!(Error::new(ErrorKind::Refused, format!("{name} is not empty")).hint(hint));
    }
    Ok(())
}
