//! Finds changes by what was said, what they touched, and who made them when.

mod code;
mod filter;
mod find;
mod sweep;

pub use code::{CodeMatch, code_matches};
pub use filter::ChangeFilter;
pub use find::find_changes;
pub use sweep::versions_named;
