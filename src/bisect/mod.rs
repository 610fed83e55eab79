//! Finds the change that broke a test, in a scratch copy. `docs/bisect.md` describes the method.
//!
//! `run` is the entry point. `search` picks among the `candidates` which state to test next, and
//! `runner` tests it. `blame` turns the boundary that they find into one change, `narrow` finds the
//! hunks of it that matter, and `fix` tries their undo on today's files.

mod blame;
mod candidates;
mod combined_undo;
mod culprit;
mod fix;
mod narrow;
mod part;
mod pieces;
mod progress;
mod report;
mod request;
mod run;
mod runner;
mod search;
mod shrink;

pub use self::candidates::TestPoint;
pub use self::culprit::Culprit;
pub use self::fix::Fix;
pub use self::part::Part;
pub use self::progress::{BisectProgress, BisectRun, Purpose, RunVerdict, Setup, Step};
pub use self::report::{Ambiguity, BisectOutcome, Report};
pub use self::request::BisectRequest;
pub use self::run::bisect;
pub use crate::sandbox::{Denial, Protection};
