//! The use cases that keep a project recorded: the daemon, `--serve`, the dashboard's own watcher, and
//! agents' hooks.

pub mod daemon;
pub mod embedded;
pub mod hook;
pub mod serve;
mod view;

pub use view::WatcherView;
