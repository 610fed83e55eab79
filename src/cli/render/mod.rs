//! How changes, diffs and plans look, as text and as JSON.

pub mod bisect_progress;
pub mod bisect_report;
pub mod change;
pub mod diff;
pub mod init_progress;
pub mod plan;
pub mod status;
pub mod style;
pub mod told;
pub mod undo;
