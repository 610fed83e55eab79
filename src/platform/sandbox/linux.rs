//! The sandbox on Linux, by Landlock.
//!
//! Landlock does not cover a file's mode, owner, times or extended attributes, nor a write through a
//! hard link that already exists outside the protected folders. It covers `truncate(2)` from Linux 6.2.

use std::collections::BTreeSet;
use std::path::{Path, PathBuf};
use std::{fs, io, thread};

use landlock::{
    ABI, AccessFs, CompatLevel, Compatible, PathBeneath, Ruleset, RulesetAttr, RulesetCreated,
    RulesetCreatedAttr, RulesetError,
};
use rustix::fs::{Mode, OFlags};

use super::Sandbox;

/// Linux 5.19. The version before it forbids every rename from one folder to another.
const OLDEST: ABI = ABI::V2;
/// The rights that later versions add are about devices and sockets, which are left alone.
const NEWEST: ABI = ABI::V3;

pub fn is_available() -> bool {
    empty_ruleset().is_ok()
}

/// Calls `spawn` on a thread of its own, since a ruleset binds a thread and its children for good.
pub fn start<T: Send>(
    sandbox: &Sandbox,
    spawn: impl FnOnce() -> io::Result<T> + Send,
) -> io::Result<T> {
    let bind_and_spawn = || {
        ruleset(sandbox).and_then(RulesetCreated::restrict_self).map_err(io::Error::other)?;
        spawn()
    };
    let joined = thread::scope(|scope| scope.spawn(bind_and_spawn).join());
    joined.unwrap_or_else(|panic| std::panic::resume_unwind(panic))
}

/// Returns a ruleset that denies every write.
fn empty_ruleset() -> Result<RulesetCreated, RulesetError> {
    Ruleset::default()
        .set_compatibility(CompatLevel::HardRequirement)
        .handle_access(AccessFs::from_write(OLDEST))?
        .set_compatibility(CompatLevel::BestEffort)
        .handle_access(AccessFs::from_write(NEWEST))?
        .create()
}

fn ruleset(sandbox: &Sandbox) -> Result<RulesetCreated, RulesetError> {
    let mut ruleset = empty_ruleset()?;
    for path in writable_trees(sandbox) {
        // A link must not be followed: the rule would go to its target, which may be protected.
        let flags = OFlags::PATH | OFlags::NOFOLLOW | OFlags::CLOEXEC;
        if let Ok(tree) = rustix::fs::open(&path, flags, Mode::empty()) {
            // For a file, the library keeps only the rights that apply to files.
            ruleset = ruleset.add_rule(PathBeneath::new(tree, AccessFs::from_write(NEWEST)))?;
        }
    }
    Ok(ruleset)
}

/// Lists the largest trees that hold nothing protected.
fn writable_trees(sandbox: &Sandbox) -> Vec<PathBuf> {
    let frozen: BTreeSet<&Path> =
        sandbox.protected.iter().flat_map(|path| path.ancestors().skip(1)).collect();
    let mut trees = vec![sandbox.scratch.clone()];
    for folder in &frozen {
        for entry in fs::read_dir(folder).into_iter().flatten().flatten() {
            let path = entry.path();
            if !frozen.contains(path.as_path()) && !sandbox.protected.contains(&path) {
                trees.push(path);
            }
        }
    }
    trees
}
