//! What a scan hands down from a directory to the entries in it.

use super::scope::Scope;
use crate::model::{ProjectPath, Slot, Time};
use crate::worktree::ignore::{Rules, Verdict};

/// Holds what is in force in one directory during a scan.
#[derive(Clone)]
pub(super) struct DirContext<'a> {
    pub path: ProjectPath,
    pub scope: &'a Scope,
    pub rules: &'a Rules,
    /// The verdict of the ignore rules on the directory itself.
    pub verdict: Verdict,
    /// Whether the rules or the tracked paths have changed, so that earlier verdicts no longer hold.
    pub must_rejudge: bool,
    /// What a name that the last scan did not see was before: absent, unless this directory has just
    /// come into view.
    pub unseen_slot: Slot,
    /// When the directory last changed.
    pub changed: Time,
    /// The latest change time among the new directories from the root down to this one. It stands
    /// for when they were moved here.
    pub arrived: Time,
}

impl DirContext<'_> {
    /// Returns whether the directory is entered only for what git tracks or the config includes.
    pub fn is_ignored(&self) -> bool {
        self.verdict == Verdict::EnterIgnored
    }
}
