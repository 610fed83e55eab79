//! Writing the project's files without losing one.
//!
//! Each new file is written in full under a temporary name and then swapped with the old one, so a
//! file is wholly old or wholly new at every moment. The displaced file is read once more before it
//! is dropped, in case someone wrote to it after the last scan.

mod dirs;
mod rewrite;

pub use dirs::DirPlan;
pub use rewrite::{InPlaceWrites, Rewrite, RewriteOutcome, TempFile, is_unreachable};
