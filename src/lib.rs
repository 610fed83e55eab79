//! Undo for AI coding agents. `docs/architecture.md` maps these modules.

#![warn(clippy::fn_params_excessive_bools, clippy::unwrap_used)]

pub mod agents;
pub mod ai;
pub mod app;
pub mod bisect;
pub mod cli;
pub mod config;
pub mod daemon;
pub mod engine;
pub mod license;
pub mod model;
pub mod platform;
pub mod reports;
pub mod sandbox;
pub mod store;
pub mod text;
pub mod tui;
pub mod worktree;
