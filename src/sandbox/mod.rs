//! Chooses the project's test command, and runs it in the project itself or in a scratch copy.

mod cancel;
mod detect;
mod output;
mod request;
mod run_result;
mod scratch;
mod shell;
mod test;
mod test_command;

pub use self::cancel::{Cancel, Cancelled};
pub use self::output::failure_lines;
pub use self::request::{Environment, TestRequest};
pub use self::run_result::{RunResult, SKIP_STATUS};
pub use self::scratch::{
    Denial, IgnoredFiles, Leftovers, Protection, ScratchCopy, ScratchRequest, TreeDelta,
};
pub use self::shell::Stream;
pub use self::test::{TestOutcome, run_tests};
pub use self::test_command::{SuggestedCommand, approve_test_command, test_command};
