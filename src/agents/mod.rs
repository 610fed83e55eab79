//! Everything that whydid knows about particular coding agents.
//!
//! Each agent has one [`Adapter`], in a file or directory of its own, and one line in [`ALL`]. The
//! rest of whydid reads that table. To add an agent, start from `cursor.rs`, the smallest adapter.
//!
//! An adapter is made of parts that the other modules here define:
//! - [`hook`]: what the agent sends to `whydid hook`, and what it expects back;
//! - [`setup`]: how whydid's hooks get into the agent's settings;
//! - [`log`]: the transcripts that the agent writes anyway;
//! - [`route`]: which service and account a session used.

mod adapter;
mod claude;
pub mod codex;
mod cursor;
mod generic;
pub mod hook;
pub mod log;
pub mod route;
pub mod setup;
mod table;

pub use self::adapter::{Adapter, InstructionFile, VariableNames};
pub use self::table::{ALL, by_name, find, instruction_files, log_containing, logs, name_list};
