//! A file per agent: its formats turned into [`crate::model::Event`], and its hook set-up.

mod claude;
mod codex;
mod cursor;
mod generic;
pub mod hook;
pub mod route;
pub mod setup;
pub mod transcript;
