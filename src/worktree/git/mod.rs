//! What git knows of the project. A [`Repository`] says where git's files are, and the functions here
//! take one.
//!
//! What every scan needs is read straight from those files. The rest is asked of the git program.

mod blobs;
mod checkouts;
mod command;
mod config;
mod index;
mod reflog;
mod repository;
mod status;
mod tracked;
mod tree_diff;

pub use blobs::{
    GitBlobId, filtered_blob_id, git_blob_ids, read_blobs, write_blobs, write_filtered_blob,
};
pub use checkouts::{Checkout, linked_checkouts};
pub use command::{GitTimedOut, has_git_program};
pub(super) use config::IgnoreConfig;
pub use index::{
    StagedFile, StagedFiles, index_entries, staged_files, update_index, wait_for_index_lock,
};
pub use reflog::{HeadMove, head_moves, head_moves_since};
pub use repository::Repository;
pub use status::{DirtyFile, dirty_files};
pub(super) use tracked::TrackedPaths;
pub use tracked::is_tracked;
pub use tree_diff::{
    BlobChange, blobs_changed_by, blobs_changed_on, blobs_changed_with_timeout, unmerged_branches,
};
