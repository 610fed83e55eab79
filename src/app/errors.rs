//! Turns an error into what a front end shows of it.

use crate::model::{ErrorKind, ErrorReport};
use crate::store;

pub use crate::engine::project::is_no_history;
pub use crate::store::is_database_panic;

/// Returns an error's message, kind and hints. A corrupt database gets the advice to repair it.
pub fn report(error: &anyhow::Error) -> ErrorReport {
    let mut report = ErrorReport::of(error);
    // An error of that kind has said what to do already.
    if report.kind != ErrorKind::Damaged && store::is_database_damage(error) {
        report.kind = ErrorKind::Damaged;
        report.hints.push(store::damage_hint());
    }
    report
}

/// Returns the report for a panic that [`is_database_panic`] has recognised.
pub fn report_database_panic(panic: &std::panic::PanicHookInfo) -> ErrorReport {
    ErrorReport {
        kind: ErrorKind::Damaged,
        message: format!("cannot read the history: {panic}"),
        hints: vec![store::damage_hint()],
    }
}
