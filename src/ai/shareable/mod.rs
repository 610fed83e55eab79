//! Puts a change's files into the form in which they may leave the store: redacted, or withheld.

mod file;
mod hunks;
mod renames;
mod sharing;

pub use file::{Body, SharedFile, SharedFiles};
pub use sharing::Sharing;
