//! Decides who made an edit. Everything here is pure: it reads no store, disk or clock.
//!
//! `turn_fold` and `tool_runs` build turns from agents' events, and `edit_owner` weighs those turns
//! to give each edit its owner. `record` looks the turns up and stores the results.

mod edit_owner;
#[cfg(test)]
mod tests;
mod tool_runs;
mod turn_fold;

pub use edit_owner::{
    LastLook, Owner, TRANSCRIPT_ROUNDING, earliest_effect, git_move_owner, owner, revised_owner,
};
pub use tool_runs::ProjectFiles;
pub use turn_fold::{Reporting, can_start_turn, fold, is_prompt_of, start_turn};
