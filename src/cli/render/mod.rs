//! How changes, diffs and plans look, as text and as JSON.

pub mod change;
pub mod diff;
pub mod json;
pub mod plan;
pub mod style;
