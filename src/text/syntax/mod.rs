//! Just enough of each language to tell code from strings and comments, and to find its blocks.

mod blocks;
mod language;
mod lexer;
mod prose;
mod soundness;

pub use blocks::*;
pub use language::*;
pub use lexer::*;
pub use soundness::*;
