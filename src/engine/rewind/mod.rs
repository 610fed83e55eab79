//! Plans and applies an undo, a restore or a fork: all that writes the project's files.

mod applied;
mod apply;
mod databases;
mod plan;
mod recover;
mod repositories;
mod restore;
mod resume;
mod staged;
mod undo;

pub use applied::{Applied, rehearse};
pub use apply::{PlanChanged, apply};
pub use plan::Plan;
pub use recover::{plan_recovery, recover_files};
pub use restore::{
    RestoreRequest, apply_fork, apply_restore, plan_fork, plan_restore, write_state,
};
pub use resume::{dismiss_unfinished, finish_unfinished, plan_rest};
pub use staged::{forget_index_entries, tidy_index_entries};
pub use undo::{
    Caution, Choice, Dependent, Dispute, Overlap, UndoPlan, UndoRequest, Undone, apply_undo,
    check_picks, find_cautions, find_dependents, plan_undo, restore_cautions, undo_at,
};
