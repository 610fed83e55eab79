//! The use cases, a file for each: a typed request goes in, and a view comes out.
//!
//! A front end parses, asks and draws; everything else that a command or a key does is here. Views
//! serialise to what `--json` prints. Nothing here prints or reads a terminal.

// What the use cases share.
mod caller;
pub mod errors;
mod handle;
pub mod json;
pub mod system;
pub mod user;

// Reading the history.
pub mod history;

// Undoing, restoring and bisecting.
pub mod bisect;
pub mod rewind;
pub mod test;

// Explaining.
pub mod explain;

// Settings and agents.
pub mod agents;
pub mod config;
pub mod config_overview;
pub mod key;
pub mod license;

// Running and looking after a project.
pub mod doctor;
pub mod forget;
pub mod gc;
pub mod project;
pub mod watcher;

pub use caller::{Caller, Notice};
pub use handle::App;
