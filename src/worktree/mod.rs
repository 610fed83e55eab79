//! The project's files: ignore rules, scanning, safe writes, and what git says about them.

pub mod database;
pub mod git;
mod ignore;
mod read;
mod reserved_names;
mod scan;
mod write;

pub use self::ignore::{IgnoreCheck, Patterns};
pub use git::{
    BlobChange, Checkout, DirtyFile, GitBlobId, Repository, StagedFile, git_blob_ids,
    has_git_program,
};
pub use read::{read_entry, read_once_saved, read_path};
pub use reserved_names::{TEMPORARY_PREFIX, check_writable};
pub use scan::{ChangedFile, RowChange, Scan, ScanObserver, ScanStore, Scope};
pub use write::{DirPlan, InPlaceWrites, Rewrite, RewriteOutcome, TempFile, is_unreachable};
