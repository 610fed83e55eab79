//! Plain types shared by every other module.
//!
//! Those that the store holds are encoded by position, so any edit to their fields or variants is a
//! new store format (see `store/migrations.rs`).

mod ai;
mod change;
mod clock;
mod dir_row;
mod entry;
mod error;
mod event;
mod git;
mod head;
mod id;
mod journal;
mod path;
mod problem;
mod route;
mod state;
mod test;
mod text_digest;
mod time;
mod transcript;
mod turn;
mod user;
pub mod wording;

pub use ai::*;
pub use change::*;
pub use clock::*;
pub use dir_row::*;
pub use entry::*;
pub use error::*;
pub use event::*;
pub use git::*;
pub use head::*;
pub use id::*;
pub use journal::*;
pub use path::*;
pub use problem::*;
pub use route::*;
pub use state::*;
pub use test::*;
pub use text_digest::*;
pub use time::*;
pub use transcript::*;
pub use turn::*;
pub use user::*;
