//! SQLite databases, each of which counts as one file together with its side files.
//!
//! A database is recorded with its log folded in, and its side files are never recorded or written.

mod file;
mod format;
mod in_place;
mod read;
mod side_files;
mod strategy;

pub use format::{fold_wal, has_same_rows, is_database, is_paged};
pub use in_place::DatabaseWriter;
pub(super) use read::{copy_committed, has_wal, read_header};
pub use side_files::{SIDE_FILE_SUFFIXES, WAL_SUFFIX, database_of, is_side_file};
pub use strategy::{
    LockedDatabase, WriteBlocker, WriteStrategy, choose_write_strategy, would_be_skipped,
};
