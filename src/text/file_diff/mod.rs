//! The diff of one file, as every front end shows it and as an undo picks from it.

mod git_patch;
mod versions;
mod word_pairing;

pub use git_patch::{write_git_patch, write_unified_hunks};
pub use versions::{FileDiff, Selection};
pub use word_pairing::WordPairing;
