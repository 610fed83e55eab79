//! The ignore rules, which decide what is recorded.
//!
//! In order of precedence they are: the config's `exclude`, its `include`, what git tracks, ignore
//! files from the nearest outwards, and the built-in excludes.

mod built_in;
mod check;
mod layer;
mod patterns;
mod rules;
mod unicode;

pub use check::IgnoreCheck;
pub(super) use layer::Layer;
pub use patterns::Patterns;
pub(super) use rules::{Rules, Verdict};
