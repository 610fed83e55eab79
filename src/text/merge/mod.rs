//! Takes one change out of a file that has changed since. `docs/undo.md` states the rules.
//!
//! This is a three-way merge. Its *base* is the file as the change left it (`after`). One *side* is
//! the undo, which leads from the base to the file `before` the change. The other is the later
//! work, which leads to the file `now`.
//!
//! `undo` first tries the ordinary merge in `by_lines`. If the sides touch, `align` tells each
//! side's real edits from its reformatting, `cluster` groups the edits that overlap, and `rules`
//! gives each cluster a verdict. `assemble` applies the resulting patches to the present file.

mod across;
mod align;
mod assemble;
mod by_lines;
mod cluster;
mod moved;
mod neighbours;
mod outcome;
mod patch;
mod phrases;
mod ranges;
mod relayout;
mod repeats;
mod rules;
mod side;
mod undo;
mod version;
mod words;

pub use self::across::undo_across;
pub use self::outcome::{Conflict, Merge, has_markers};
pub use self::undo::undo;

#[cfg(test)]
mod tests;
