//! Comparing the disk with the directory rows of the last scan.
//!
//! An unchanged directory costs one stat of itself and one of each file in it: no listing, no ignore
//! matching and no write. Start reading at `Scan::run`, in `walk.rs`.

mod dir_context;
mod edits;
mod entries;
mod file_reader;
mod ignore_file;
mod lazy_dir;
mod missed;
mod observer;
mod scope;
mod store;
mod walk;

pub use observer::{ChangedFile, ScanObserver};
pub use scope::Scope;
pub use store::{RowChange, ScanStore};
pub use walk::Scan;
