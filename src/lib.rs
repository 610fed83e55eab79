//! Undo for AI coding agents. `docs/architecture.md` maps these modules.

pub mod agents;
pub mod cli;
pub mod engine;
pub mod explain;
pub mod model;
pub mod platform;
pub mod serve;
pub mod store;
pub mod text;
pub mod tui;
pub mod worktree;
