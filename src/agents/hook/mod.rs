//! One call of a hook: what its payload says, and what the agent expects back.

pub(super) mod answer;
pub(super) mod call;
pub(super) mod format;
#[cfg(test)]
mod tests;

pub use self::answer::Answer;
pub use self::call::{Call, Hooks};
pub use self::format::{Format, PAYLOAD_LIMIT};
