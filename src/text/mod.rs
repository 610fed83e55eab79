//! Pure functions on bytes: diff, undo merge, line origins, names defined and used.

mod diff;
mod file_diff;
mod likeness;
mod lines;
mod merge;
mod names;
mod needle;
mod origins;
mod section;
mod shape;
mod syntax;

pub use diff::*;
pub use file_diff::*;
pub use likeness::*;
pub use lines::*;
pub use merge::*;
pub use names::*;
pub use needle::*;
pub use origins::*;
pub use section::*;
pub use shape::same_but_for_format;
