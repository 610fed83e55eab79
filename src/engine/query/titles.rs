//! Gives each change the title that lists show for it.

use anyhow::Result;

use super::{changes, turns};
use crate::model::{Cause, Change, ChangeId, Operation, TurnId};
use crate::store::Snapshot;

const NO_PROMPT: &str = "edit (no prompt recorded)";

/// Returns a change's prompt, its checkpoint's message, or a description. It may have several lines.
pub fn change_title(snapshot: &Snapshot, change: &Change) -> Result<String> {
    Ok(match &change.cause {
        Cause::Init { .. } => "first snapshot".into(),
        Cause::Hand => change.message.clone().unwrap_or_else(|| NO_PROMPT.into()),
        Cause::Turn(turn) => prompt_of(snapshot, *turn)?,
        Cause::Candidates(turns) => {
            let prompts: Vec<_> =
                turns.iter().map(|turn| prompt_of(snapshot, *turn)).collect::<Result<_>>()?;
            let or_by_hand = if turns.len() == 1 { " / a hand edit" } else { "" };
            format!("one or more of: {}{or_by_hand}", prompts.join(" / "))
        }
        Cause::Git { action, .. } => format!("git {action}"),
        Cause::Operation(Operation::Undo { whole, partly }) => undo_title(snapshot, whole, partly)?,
        Cause::Operation(Operation::Restore { to, some_files }) => {
            format!("restore {}to {to}", if *some_files { "some files " } else { "" })
        }
        Cause::Operation(Operation::Fork { from, name }) => format!("fork {name} from {from}"),
    })
}

fn prompt_of(snapshot: &Snapshot, turn: TurnId) -> Result<String> {
    Ok(turns::get_turn(snapshot, turn)?.prompt().unwrap_or_else(|| NO_PROMPT.into()))
}

/// Returns the title of an undo. An undo of an undo is a redo, named after the change that it
/// brings back.
fn undo_title(snapshot: &Snapshot, whole: &[ChangeId], partly: &[ChangeId]) -> Result<String> {
    let part_of = if partly.is_empty() { "" } else { "part of " };
    let mut id = match (whole, partly) {
        ([only], []) | ([], [only]) => *only,
        _ => return Ok(format!("undo {part_of}{} changes", whole.len() + partly.len())),
    };
    let mut is_redo = false;
    while let Some(target) = changes::find_change(snapshot, id)? {
        match &target.cause.undone()[..] {
            [inner] if *inner < id => {
                id = *inner;
                is_redo = !is_redo;
            }
            [] => {
                let verb = if is_redo { "redo" } else { "undo" };
                let title = change_title(snapshot, &target)?;
                return Ok(format!("{verb} {part_of}{}: {title}", target.id));
            }
            several => {
                // The target is itself an undo, which turns the verb around once more.
                let verb = if is_redo { "undo" } else { "redo" };
                return Ok(format!("{verb} {part_of}{} changes", several.len()));
            }
        }
    }
    Ok(format!("undo {part_of}{id}"))
}
