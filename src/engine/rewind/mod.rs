//! Plans and applies an undo, a restore or a fork: all that writes the project's files.
//!
//! Planning is pure, and gives a [`Plan`]. One function, in `apply.rs`, carries out every plan.

mod applied;
mod apply;
mod caution;
mod copy_out;
mod databases;
mod dry_run;
mod git_work;
mod plan;
mod recorded_logs;
mod recover;
mod repositories;
mod restore;
mod resume;
mod staged;
mod stale_logs;
mod stranded;
mod undo;

pub use applied::{Applied, SkippedDatabase};
pub use apply::apply;
pub use caution::{Caution, find_cautions, restore_cautions};
pub use copy_out::write_state;
pub use dry_run::dry_run;
pub use plan::{Obstacle, Plan, PlanChanged};
pub use recover::{plan_recovery, recover_files};
pub use restore::{RestoreRequest, apply_fork, apply_restore, plan_fork, plan_restore};
pub use resume::{dismiss_unfinished, finish_unfinished, plan_rest};
pub use staged::{IndexReport, LeftStaged, forget_index_entries, tidy_index_entries};
pub use undo::{
    Choice, Dependent, Dispute, Overlap, PastUndo, UndoPlan, UndoRequest, apply_undo, check_picks,
    find_dependents, plan_undo, undo_at,
};
