//! Asking the ignore rules about one path. A scan judges only what is on disk, and only when it
//! comes by, whereas an export also holds files that were deleted long ago.

use std::collections::HashMap;
use std::path::{Path, PathBuf};
use std::sync::Arc;

use super::patterns::Patterns;
use super::rules::{Rules, Verdict};
use crate::model::{ProjectPath, UserDirs};
use crate::platform::PathKind;
use crate::worktree::git::Repository;

/// Answers whether paths are ignored. It reads each directory's rules once, when it is first asked
/// about a path in that directory.
pub struct IgnoreCheck {
    root: PathBuf,
    rules_above_root: Rules,
    /// The rules of each directory so far, or `None` for one that a scan would not enter.
    cache: HashMap<ProjectPath, Option<DirRules>>,
}

/// Holds what is in force inside one directory.
struct DirRules {
    rules: Rules,
    /// The verdict on the directory itself.
    verdict: Verdict,
}

impl IgnoreCheck {
    /// Prepares to check paths in the project at `root`.
    pub fn new(root: &Path, patterns: &Arc<Patterns>, user: &UserDirs) -> Self {
        let rules_above_root = Rules::above_root(patterns, user);
        Self { root: root.to_owned(), rules_above_root, cache: HashMap::new() }
    }

    /// Returns whether a file at this path would go unrecorded because of the rules.
    pub fn ignores(&mut self, path: &ProjectPath) -> bool {
        let on_disk = path.on_disk(&self.root);
        let Some(parent) = self.rules_in(&path.parent().unwrap_or_default()) else { return true };
        parent.rules.judge(&on_disk, path.name(), PathKind::File, parent.verdict) == Verdict::Ignore
    }

    fn rules_in(&mut self, dir: &ProjectPath) -> Option<&DirRules> {
        if !self.cache.contains_key(dir) {
            let rules = self.read_rules(dir);
            self.cache.insert(dir.clone(), rules);
        }
        self.cache[dir].as_ref()
    }

    /// Works out the rules in a directory. Returns `None` if a scan would not enter it.
    fn read_rules(&mut self, dir: &ProjectPath) -> Option<DirRules> {
        let on_disk = dir.on_disk(&self.root);
        let DirRules { mut rules, verdict } = match dir.parent() {
            None => DirRules { rules: self.rules_above_root.clone(), verdict: Verdict::Record },
            Some(parent) => {
                let parent = self.rules_in(&parent)?;
                let verdict =
                    parent.rules.judge(&on_disk, dir.name(), PathKind::Dir, parent.verdict);
                if verdict == Verdict::Ignore {
                    return None;
                }
                DirRules { rules: parent.rules.clone(), verdict }
            }
        };
        if let Some(repository) = Repository::at(&on_disk) {
            rules.add_repository(repository);
        }
        let ignore_file = on_disk.join(".gitignore");
        // git does not follow a linked ignore file either.
        if verdict == Verdict::Record && !ignore_file.is_symlink() {
            rules.add_file(&on_disk, &ignore_file);
        }
        Some(DirRules { rules, verdict })
    }
}
