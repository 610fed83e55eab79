//! Finds the change that broke the tests, and offers the undo that mends them.

mod culprit;
mod report;
mod run;

pub use culprit::CulpritView;
pub use report::{BisectReport, Failure};
pub use run::{KnownGood, RunView, bisect, resolve_good};

pub use crate::bisect::{
    BisectProgress, BisectRequest, BisectRun, Purpose, RunVerdict, Setup, Step,
};
