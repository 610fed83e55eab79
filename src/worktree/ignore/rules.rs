//! Combining all the ignore rules that are in force in one directory, by their precedence.

use std::fs;
use std::path::Path;
use std::sync::Arc;

use gix_ignore::glob::pattern::Case;

use super::built_in;
use super::layer::Layer;
use super::patterns::Patterns;
use crate::model::{UserDirs, digest};
use crate::platform::PathKind;
use crate::worktree::git::{IgnoreConfig, Repository, TrackedPaths};

/// What the rules say of one path.
#[derive(Clone, Copy, PartialEq)]
pub enum Verdict {
    Record,
    /// The path is an ignored directory, but it holds something that git tracks or the config includes.
    EnterIgnored,
    Ignore,
}

/// Holds the rules that are in force in one directory.
#[derive(Clone)]
pub struct Rules {
    patterns: Arc<Patterns>,
    user: Arc<UserDirs>,
    /// The ignore files, from the lowest precedence to the highest.
    layers: Vec<Arc<Layer>>,
    /// How the nearest repository compares names.
    case: Case,
    /// What the nearest repository tracks.
    pub tracked: Option<Arc<TrackedPaths>>,
    /// A digest of the config's patterns and of every layer, which changes whenever they do.
    pub digest: u64,
}

impl Rules {
    /// Returns the rules that reach the project's root from outside it: the config's, and those of a
    /// repository that starts further up.
    pub fn above_root(patterns: &Arc<Patterns>, user: &UserDirs) -> Self {
        let root = &patterns.root;
        let config_only = Self {
            patterns: patterns.clone(),
            user: Arc::new(user.clone()),
            layers: Vec::new(),
            case: Case::Sensitive,
            tracked: None,
            digest: patterns.digest,
        };
        let Some(repository) = Repository::discover(root) else { return config_only };
        let top = repository.work_root.clone();
        if top == *root {
            return config_only;
        }
        let mut rules = config_only.clone();
        rules.add_repository(repository);
        let dirs_below_top: Vec<_> = root.ancestors().take_while(|dir| *dir != top).collect();
        for dir in dirs_below_top.into_iter().rev() {
            let parent = dir.parent().unwrap_or(&top);
            rules.add_file(parent, &parent.join(".gitignore"));
            // A repository that ignores the whole project has no say in it. An example is a home
            // directory that is a repository and ignores `*`.
            if rules.layers_ignore(dir, PathKind::Dir) == Some(true) {
                return config_only;
            }
        }
        rules
    }

    /// Adds what a repository tracks, and what it ignores apart from its `.gitignore` files.
    ///
    /// The ignore files of a repository around it stay in force, with lower precedence, since what
    /// either repository ignores may be a secret.
    pub fn add_repository(&mut self, repository: Repository) {
        let config = IgnoreConfig::of(&repository, &self.user);
        self.case = config.case;
        if let Some(file) = &config.excludes_file {
            self.add_file(&repository.work_root, file);
        }
        self.add_file(&repository.work_root, &repository.common_dir.join("info/exclude"));
        self.tracked = Some(Arc::new(TrackedPaths::new(repository, config.case)));
    }

    /// Adds the ignore file at `file`, if it can be read, as rules for `dir`.
    pub fn add_file(&mut self, dir: &Path, file: &Path) {
        // Opening a pipe would hang.
        if file.is_file()
            && let Ok(text) = fs::read(file)
        {
            self.add_text(dir, &text);
        }
    }

    /// Adds the text of an ignore file as rules for `dir`.
    pub fn add_text(&mut self, dir: &Path, text: &[u8]) {
        let case = [u8::from(self.case == Case::Fold)];
        self.digest = digest(&[&self.digest.to_le_bytes(), &case, text]);
        self.layers.push(Arc::new(Layer::new(dir, text, self.case)));
    }

    /// Decides whether to record `path`, whose last name is `name`. `parent` is the verdict on the
    /// directory that holds it.
    pub fn judge(&self, path: &Path, name: &[u8], kind: PathKind, parent: Verdict) -> Verdict {
        if self.patterns.matches_exclude(path, kind) {
            return Verdict::Ignore;
        }
        if self.patterns.matches_include(path, kind) {
            return Verdict::Record;
        }
        let is_ignored = parent != Verdict::Record
            || self
                .layers_ignore(path, kind)
                .unwrap_or_else(|| built_in::excludes(&self.patterns.root, path, name, kind));
        if !is_ignored {
            return Verdict::Record;
        }
        let is_tracked = self.tracked.as_ref().is_some_and(|tracked| tracked.contains(path, kind));
        match kind {
            PathKind::Dir if is_tracked || self.patterns.includes_something_in(path) => {
                Verdict::EnterIgnored
            }
            PathKind::File if is_tracked => Verdict::Record,
            _ => Verdict::Ignore,
        }
    }

    /// Returns what the nearest ignore file that matches `path` says, or `None` if none matches.
    fn layers_ignore(&self, path: &Path, kind: PathKind) -> Option<bool> {
        self.layers.iter().rev().find_map(|layer| layer.ignores(path, kind))
    }
}
