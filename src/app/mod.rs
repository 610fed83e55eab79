//! The use cases, a file for each: a typed request goes in, and a view comes out.
//!
//! A front end parses, asks and draws; everything else that a command or a key does is here. Views
//! serialise to what `--json` prints. Nothing here prints or reads a terminal.

mod handle;
pub mod json;
pub mod system;

// Reading the history.
pub mod history;

// Undoing, restoring and bisecting.
pub mod bisect;
pub mod rewind;
pub mod test;

// Explaining.
pub mod doctor;
pub mod explain;
pub mod forget;
pub mod gc;
pub mod license;

// Settings and agents.
pub mod agents;
pub mod config;
pub mod config_overview;
pub mod key;

// Running and looking after a project.
pub mod errors;
pub mod project;
pub mod user;
pub mod watcher;

pub use handle::App;
