//! The project's files: ignore rules, scanning, safe writes, and what git says about them.

pub mod database;
mod deprecated;
pub mod git;
mod ignore;
mod read;
mod reserved_names;
mod scan;
mod write;

pub use self::ignore::{IgnoreCheck, Patterns};
pub use git::{Blob, BlobChange, Checkout, Dirty, Repository, Staged, blobs_of, has_git_program};
pub use read::{read_entry, read_once_saved, read_path};
pub use reserved_names::{TEMPORARY_PREFIX, check_writable};
pub use scan::{ChangedFile, Difference, Memory, Observer, Scan, Scope};
pub use write::{FolderPlan, InPlace, Leftover, Outcome, Rewrite, is_out_of_reach};
