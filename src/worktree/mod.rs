//! The project's files: ignore rules, scanning, safe writes, and what git says about them.

mod checkouts;
mod committed;
mod crew;
mod git;
mod git_config;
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
pub use git::Repository;
pub use ignore_check::IgnoreCheck;
pub use names::check_writable;
pub use read::{read_entry, read_once_saved, read_path};
pub use reflog::{Blob, ReflogCursor, blobs_of};
pub use rewrite::{Leftover, Outcome, Rewrite, is_out_of_reach};
pub use rules::Patterns;
pub use scan::{Difference, Memory, Observer, Scan};
pub use scope::Scope;
