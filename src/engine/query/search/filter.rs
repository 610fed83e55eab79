//! The conditions by which changes are searched for.

use foldhash::HashSet;

use crate::engine::query::change_rows::HAND_AUTHOR;
use crate::model::{ChangeId, ProjectPath, Risk, Time};
use crate::text::Needle;

/// Holds the conditions of a search. A change passes if it meets every condition that is set.
#[derive(Clone, Debug, Default)]
pub struct ChangeFilter {
    /// Text that must be in a prompt, reply, message, summary or path, or at the start of the id.
    pub text: Option<Needle>,
    /// Text that must be in a line that the change added or removed.
    pub code: Option<Needle>,
    /// An agent's name, or [`HAND_AUTHOR`] for hand edits.
    pub agent: Option<String>,
    /// A session's whole id.
    pub session: Option<String>,
    /// Files and directories, of which the change must touch one.
    pub files: Vec<ProjectPath>,
    /// The earliest time of the change's last edit.
    pub since: Option<Time>,
    /// The time before which the change's last edit must be.
    pub until: Option<Time>,
    /// The risks, of which the change must have one.
    pub risks: Vec<Risk>,
    /// The only changes to consider.
    pub among: Option<HashSet<ChangeId>>,
}

impl ChangeFilter {
    /// Returns whether `agent` names the user, and not an agent.
    pub(super) fn wants_hand_edits(&self) -> bool {
        self.agent.as_deref() == Some(HAND_AUTHOR)
    }
}
