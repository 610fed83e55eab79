//! Turns views into the text that commands print.

pub mod bisect_progress;
pub mod bisect_report;
pub mod change;
pub mod diff;
pub mod generated;
pub mod init_progress;
pub mod plan;
pub mod status;
pub mod style;
pub mod undo;
