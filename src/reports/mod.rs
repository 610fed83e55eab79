//! Write-ups, recaps, exports and context files.

mod context;
mod decisions;
mod export;
mod headline;
mod quotation;
mod recap;
mod writeup;

pub use context::{Written, install_instructions, remove_context, write_context};
pub use decisions::{Decision, Prompts, markdown, recent_decisions};
pub use export::{Format, export, export_to};
pub use recap::{Period, Recap, find_problems, recap};
pub use writeup::{Style, Work, write_up};
