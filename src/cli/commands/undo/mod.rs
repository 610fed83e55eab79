//! `whydid undo`, and the questions that it asks.

mod command;
mod questions;

pub use command::{Args, run_undo};
