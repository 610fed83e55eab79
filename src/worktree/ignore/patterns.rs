//! The config's `include` and `exclude` patterns.

use std::path::{Path, PathBuf};

use anyhow::{Context, Result};
use ignore::gitignore::{Gitignore, GitignoreBuilder};

use super::unicode::normalized_forms;
use crate::config::Config;
use crate::model::{ProjectPath, digest};
use crate::platform::PathKind;

/// Holds the config's `include` and `exclude`, compiled for one project.
pub struct Patterns {
    pub(super) root: PathBuf,
    include: Gitignore,
    exclude: Gitignore,
    /// The `include` patterns as text.
    include_lines: Vec<String>,
    /// A digest of the settings that decide what is recorded.
    pub(super) digest: u64,
}

impl Patterns {
    /// Compiles the patterns for the project at `root`. It fails if one is malformed.
    pub fn new(root: &Path, config: &Config) -> Result<Self> {
        let include_lines = with_normalized_forms(&config.include);
        let exclude_lines = with_normalized_forms(&config.exclude);
        let settings = format!("{:?} {:?} {}", config.include, config.exclude, config.max_file_mib);
        Ok(Self {
            root: root.to_owned(),
            include: compile(root, "include", &include_lines)?,
            exclude: compile(root, "exclude", &exclude_lines)?,
            include_lines,
            digest: digest(&[settings.as_bytes()]),
        })
    }

    /// Returns whether `include` names this file or a directory above it. Such a file is likely a
    /// secret, and never reaches an AI request or an export.
    pub fn includes(&self, path: &ProjectPath) -> bool {
        let is_match = |path: &ProjectPath, kind| {
            !path.is_root() && self.matches_include(&path.on_disk(&self.root), kind)
        };
        is_match(path, PathKind::File) || path.ancestors().any(|dir| is_match(&dir, PathKind::Dir))
    }

    /// Returns whether `include` names this very path.
    pub(super) fn matches_include(&self, path: &Path, kind: PathKind) -> bool {
        self.include.matched(path, kind == PathKind::Dir).is_ignore()
    }

    /// Returns whether `exclude` names this very path.
    pub(super) fn matches_exclude(&self, path: &Path, kind: PathKind) -> bool {
        self.exclude.matched(path, kind == PathKind::Dir).is_ignore()
    }

    /// Returns whether an `include` pattern spells out a path inside `dir`.
    pub(super) fn includes_something_in(&self, dir: &Path) -> bool {
        self.include_lines.iter().any(|line| {
            let prefix = ProjectPath::below(&self.root, dir).unwrap_or_default().join(b"");
            line.trim_start_matches('/').as_bytes().starts_with(prefix.as_bytes())
        })
    }
}

fn with_normalized_forms(patterns: &[String]) -> Vec<String> {
    let mut lines = Vec::new();
    for pattern in patterns {
        lines.push(pattern.clone());
        lines.extend(normalized_forms(pattern));
    }
    lines
}

/// Compiles the patterns of the setting named `key`.
fn compile(root: &Path, key: &str, lines: &[String]) -> Result<Gitignore> {
    if lines.is_empty() {
        return Ok(Gitignore::empty());
    }
    let mut builder = GitignoreBuilder::new(root);
    for line in lines {
        builder.add_line(None, line).with_context(|| format!("bad pattern in \"{key}\""))?;
    }
    Ok(builder.build()?)
}
