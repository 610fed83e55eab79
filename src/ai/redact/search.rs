//! How hard a text is searched for secrets.

/// Says which secrets to look for.
#[derive(Clone, Copy, PartialEq)]
pub(super) enum Search {
    /// Those that a name, a command or their issuer's mark declares.
    Declared,
    /// Also the words that only look like one.
    All,
}
