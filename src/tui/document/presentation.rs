//! The user's choices of how diffs look.

/// Says how the user likes diffs, in every pager alike.
#[derive(Clone, Copy, Default)]
pub struct Presentation {
    /// Whether the two versions stand side by side.
    pub is_split: bool,
    /// Whether long lines of code are wrapped.
    pub wraps: bool,
}
