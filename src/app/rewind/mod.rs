//! The one workflow that writes the project's files: undo, restore, fork, resume and recovery.
//!
//! A front end builds an [`Operation`], shows the [`Preview`] that [`preview`] returns, and hands it
//! to [`apply`] with the user's [`Consent`]. Only `apply` writes, and it checks the cautions itself.

mod apply;
mod describe;
mod operation;
mod planned;
mod planning;
mod preview;
mod recover;
mod report;
mod restore;
mod resume;
mod targets;
mod undo;
mod warning;

pub use apply::{Applied, Consent, Decision, Outcome, apply};
pub use describe::{describe_change, describe_state};
pub use operation::{Operation, Undo};
pub use planned::PlannedFile;
pub use planning::{preview, revise};
pub use preview::{Preview, Rehearsal};
pub use recover::{PutBack, RecoveryReport, open_lost, put_back, restart_recording};
pub use restore::{Destination, StateCopy, copy_state, preview_copy};
pub use resume::{Interrupted, Resolution, find_interrupted};
pub use targets::{Targets, resolve_targets};
pub use undo::{Extent, UndoDetails};
pub use warning::Warning;

pub use crate::engine::rewind::{Caution, Choice, Overlap, RestoreRequest};
pub use crate::text::Conflict;
