//! The project's files: ignore rules, scanning, safe writes, and what git says about them.

mod checkouts;
mod committed;
pub mod database;
mod folders;
mod git;
mod git_config;
mod git_index;
mod git_program;
mod ignore_check;
mod ignore_file;
mod lazy_dir;
mod names;
mod read;
mod reflog;
mod rewrite;
mod rules;
mod scan;
mod scope;
mod visit;

pub use checkouts::Checkout;
pub use committed::Dirty;
pub use folders::FolderPlan;
pub use git::Repository;
pub use git_index::Staged;
pub use git_program::has_git_program;
pub use ignore_check::IgnoreCheck;
pub use names::{TEMPORARY_PREFIX, check_writable};
pub use read::{read_entry, read_once_saved, read_path};
pub use reflog::{Blob, BlobChange, blobs_of};
pub use rewrite::{InPlace, Leftover, Outcome, Rewrite, is_out_of_reach};
pub use rules::Patterns;
pub use scan::{Difference, Memory, Observer, Scan};
pub use scope::Scope;
