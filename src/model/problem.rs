//! A fault in the set-up, and its remedy.

/// A problem with the set-up.
#[derive(Clone, Debug, PartialEq, Eq)]
pub struct Problem {
    pub what: String,
    pub fix: String,
}

impl Problem {
    pub fn new(what: impl ToString, fix: impl ToString) -> Self {
        Self { what: what.to_string(), fix: fix.to_string() }
    }
}

/// An error names its cause and then gives a hint.
impl From<anyhow::Error> for Problem {
    fn from(error: anyhow::Error) -> Self {
        let message = format!("{error:#}");
        let (what, fix) = message.split_once("\nhint: ").unwrap_or((&message, "correct it"));
        Self::new(what, fix)
    }
}
