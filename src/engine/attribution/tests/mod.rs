//! Table tests of the rules of attribution. Times are milliseconds from the start of a case's turn.

mod edit_owner;
mod support;
mod tool_runs;
mod turn_fold;
