//! Plans to take a set of edits out of the current files.
//!
//! `pick` cuts the changes' edits down to what was asked for, and `lineage` follows each file to the
//! name that it has now. `file` undoes one file in memory. `planner` settles the overlaps with later
//! work by the user's choices, and `plan` turns the result into steps.

mod blockers;
mod context;
mod dependents;
mod file;
mod lineage;
mod moved_lines;
mod overlap;
mod past;
mod pick;
mod plan;
mod planner;
mod renames;
mod request;
mod side_files;

pub use dependents::{Dependent, find_dependents};
pub use overlap::{Choice, Dispute, Overlap};
pub use past::{PastUndo, undo_at};
pub use pick::check_picks;
pub use plan::{UndoPlan, apply_undo, plan_undo};
pub use request::UndoRequest;
