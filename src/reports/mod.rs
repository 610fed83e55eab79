//! Builds documents from the history: write-ups, recaps, exports and context files.

mod context;
mod decisions;
mod description;
mod export;
mod headline;
mod quotation;
mod recap;
mod sentences;
mod writeup;

pub use context::{SectionWrites, install_instructions, quoted_prompts_problem, write_context};
pub use decisions::{Decision, Prompts, decisions_markdown, recent_decisions};
pub use export::{Format, export};
pub use recap::{Churn, LastTest, Period, Recap, count_recap};
pub use writeup::{Style, Work, WrittenBy, write_up};
