//! Reads from the history all that a request could say about some changes.

use anyhow::Result;

use super::shareable::{SharedFile, Sharing};
use crate::agents::route::Author;
use crate::engine::project::Engine;
use crate::engine::{query, record};
use crate::model::{Cause, Change, ChangeId, ProjectPath, Turn};
use crate::store::Snapshot;

/// The most changes that one request describes.
pub(super) const MAX_CHANGES: usize = 40;

/// The most files that one request describes, shared evenly among its changes.
const MAX_FILES: usize = 200;

/// Holds all that is known of one change. A request takes from it only what is allowed.
pub(super) struct Material {
    pub id: ChangeId,
    pub kind: &'static str,
    /// The agent whose turn made it.
    pub author: Option<Author>,
    /// Whether that agent says which files it writes, so that an inferred one is in doubt.
    pub agent_names_files: bool,
    /// The prompt, or else the checkpoint's message. It is not yet redacted.
    pub prompt: Option<String>,
    /// The agent's reply. It is not yet redacted.
    pub reply: Option<String>,
    pub files: Vec<SharedFile>,
    pub files_left_out: usize,
}

/// Returns the material on the latest of `changes`, in the files that `only` picks, and has
/// `sharing` learn their secrets. The changes go newest first, and the material oldest first.
pub(super) fn gather(
    engine: &Engine,
    sharing: &mut Sharing,
    changes: &[Change],
    only: &[ProjectPath],
) -> Result<Vec<Material>> {
    let snapshot = sharing.snapshot;
    let changes = &changes[..changes.len().min(MAX_CHANGES)];
    sharing.learn_secrets_from(changes)?;
    let mut materials = Vec::new();
    for change in changes.iter().rev() {
        let turn = turn_of(snapshot, change)?;
        let mut author = None;
        let mut agent_names_files = false;
        // A git change has a turn but no author: the agent may never have seen what git brought in.
        if let (Cause::Turn(_), Some(turn)) = (&change.cause, &turn) {
            author = Some(author_of(engine, snapshot, turn)?);
            agent_names_files = turn.reports_tools;
        }
        let files = sharing.public_files_of(change)?;
        let max_files = MAX_FILES / changes.len();
        let shared = sharing.share_changed_lines(&change.cause, &files, only, max_files)?;
        materials.push(Material {
            id: change.id,
            kind: change.cause.kind(),
            author,
            agent_names_files,
            prompt: turn.as_ref().map_or(change.message.clone(), Turn::prompt),
            reply: turn.and_then(|turn| turn.reply),
            files: shared.files,
            files_left_out: shared.left_out,
        });
    }
    Ok(materials)
}

/// Returns the one turn that made a change, or that ran the git command behind it.
pub fn turn_of(snapshot: &Snapshot, change: &Change) -> Result<Option<Turn>> {
    change.cause.turn().map(|id| query::get_turn(snapshot, id)).transpose()
}

/// Returns a turn's agent, with the evidence of its session's route.
pub(super) fn author_of(engine: &Engine, snapshot: &Snapshot, turn: &Turn) -> Result<Author> {
    Ok(Author::new(turn, record::route_evidence(engine, snapshot, turn)?))
}
