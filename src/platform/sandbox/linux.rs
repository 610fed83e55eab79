//! The sandbox on Linux, by Landlock.
//!
//! Landlock does not cover a file's mode, owner, times or extended attributes, nor a write through a
//! hard link that already exists outside the protected directories. It covers `truncate(2)` from Linux 6.2.

use std::collections::BTreeSet;
use std::path::{Path, PathBuf};
use std::{fs, io, thread};

use landlock::{
    ABI, AccessFs, CompatLevel, Compatible, PathBeneath, Ruleset, RulesetAttr, RulesetCreated,
    RulesetCreatedAttr, RulesetError,
};
use rustix::fs::{Mode, OFlags};

/// The oldest Landlock that will do, from Linux 5.19. The one before it forbids every rename from
/// one directory to another.
const OLDEST_ABI: ABI = ABI::V2;
/// The newest Landlock whose rights are used. Later ones add rights over devices and sockets, which
/// are left alone.
const NEWEST_ABI: ABI = ABI::V3;

/// Returns whether the kernel has a Landlock that will do.
pub fn is_available() -> bool {
    empty_ruleset().is_ok()
}

/// Calls `spawn` while writes to `protected` are denied, except in `scratch`.
///
/// That happens on a thread of its own, since a ruleset binds a thread and its children for good.
pub fn start<T: Send>(
    protected: &BTreeSet<PathBuf>,
    scratch: &Path,
    spawn: impl FnOnce() -> io::Result<T> + Send,
) -> io::Result<T> {
    let joined = thread::scope(|scope| {
        let confined = scope.spawn(|| {
            let ruleset = ruleset(protected, scratch).map_err(io::Error::other)?;
            ruleset.restrict_self().map_err(io::Error::other)?;
            spawn()
        });
        confined.join()
    });
    joined.unwrap_or_else(|panic| std::panic::resume_unwind(panic))
}

/// Returns a ruleset that denies every write.
fn empty_ruleset() -> Result<RulesetCreated, RulesetError> {
    Ruleset::default()
        .set_compatibility(CompatLevel::HardRequirement)
        .handle_access(AccessFs::from_write(OLDEST_ABI))?
        .set_compatibility(CompatLevel::BestEffort)
        .handle_access(AccessFs::from_write(NEWEST_ABI))?
        .create()
}

/// Returns a ruleset that allows writes to the [`writable_trees`].
fn ruleset(protected: &BTreeSet<PathBuf>, scratch: &Path) -> Result<RulesetCreated, RulesetError> {
    let mut ruleset = empty_ruleset()?;
    for path in writable_trees(protected, scratch) {
        // A link must not be followed: the rule would go to its target, which may be protected.
        let flags = OFlags::PATH | OFlags::NOFOLLOW | OFlags::CLOEXEC;
        if let Ok(tree) = rustix::fs::open(&path, flags, Mode::empty()) {
            // For a file, the library keeps only the rights that apply to files.
            ruleset = ruleset.add_rule(PathBeneath::new(tree, AccessFs::from_write(NEWEST_ABI)))?;
        }
    }
    Ok(ruleset)
}

/// Returns `scratch` and the largest trees that hold nothing protected.
fn writable_trees(protected: &BTreeSet<PathBuf>, scratch: &Path) -> Vec<PathBuf> {
    let dirs_above: BTreeSet<&Path> =
        protected.iter().flat_map(|path| path.ancestors().skip(1)).collect();
    let mut trees = vec![scratch.to_owned()];
    for dir in &dirs_above {
        let Ok(entries) = fs::read_dir(dir) else { continue };
        for entry in entries.flatten() {
            let path = entry.path();
            if !dirs_above.contains(path.as_path()) && !protected.contains(&path) {
                trees.push(path);
            }
        }
    }
    trees
}
