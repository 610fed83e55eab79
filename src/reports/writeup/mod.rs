//! Writes a commit message or a pull-request description, from the prompts and the agents' replies.

mod commit_message;
mod compose;
mod markdown;
mod outline;
mod work;

pub use compose::{Style, WrittenBy, write_up};
pub use work::Work;
