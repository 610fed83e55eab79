//! Editing a tree as a benchmark goes.

use std::fs;
use std::path::{Path, PathBuf};

use anyhow::{Result, ensure};

/// Source files of a usual size that every tool records, relative to `root`.
pub fn editable_files(root: &Path) -> Result<Vec<PathBuf>> {
    let is_generated = |entry: &ignore::DirEntry| {
        ["build", "dist", "target", "node_modules"].iter().any(|name| entry.file_name() == *name)
    };
    let mut walk = ignore::WalkBuilder::new(root);
    walk.require_git(false)
        .sort_by_file_name(Ord::cmp)
        .filter_entry(move |entry| !is_generated(entry));
    let mut files = Vec::new();
    for entry in walk.build() {
        let entry = entry?;
        let is_source = entry.path().extension().is_some_and(|extension| {
            ["c", "go", "js", "py", "rs", "ts"].iter().any(|known| extension == *known)
        });
        if is_source
            && entry.file_type().is_some_and(|kind| kind.is_file())
            && fs::read_to_string(entry.path())
                .is_ok_and(|text| (60..3000).contains(&text.lines().count()))
        {
            files.push(entry.path().strip_prefix(root)?.to_owned());
        }
    }
    ensure!(files.len() >= 3, "{} has too few source files", root.display());
    Ok(files)
}

pub fn insert_line(file: &Path, place: usize, line: &str) -> Result<()> {
    let mut text = fs::read_to_string(file)?;
    text.insert_str(text.split_inclusive('\n').take(place).map(str::len).sum(), line);
    Ok(fs::write(file, text)?)
}
