//! The watcher and its background jobs, in the foreground, as a daemon, or inside the TUI.

mod endpoint;
mod event_router;
pub mod hook;
mod inbox;
mod log;
pub mod process;
mod runner;
pub mod summaries;
mod throttle;
mod watcher;
mod watches;
pub mod worktrees;

pub use log::Log;
pub use runner::{Background, run};
pub use watcher::OnRecord;
