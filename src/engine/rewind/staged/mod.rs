//! Keeps git's index true to an undo: edits that are staged and not committed go from there too.
//!
//! The index is changed after the files, outside the engine's lock, and only through git. Each entry
//! that is replaced is stored with its content, so that undoing the undo puts it back.

mod blob_text;
mod origin;
mod plan;
mod planner;
mod replaced;
mod report;
mod update;
mod write;

pub use replaced::{forget_index_entries, tidy_index_entries};
pub use report::{IndexReport, LeftStaged};
pub(super) use update::{preview_index, update_index};
