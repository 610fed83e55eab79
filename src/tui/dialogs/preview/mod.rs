//! Shows what an undo, a restore or a fork would write, and carries it out when the user agrees.

mod content;
mod dialog;
mod load;
mod overlap;
mod restore;
mod undo;

pub use dialog::Preview;
