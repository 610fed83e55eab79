//! Choosing and running the project's tests, and remembering how they ended.

mod detect;
mod output;
mod scratch;
mod shell;
mod test;
mod test_command;

use std::time::Duration;

pub use output::failure_lines;
pub use scratch::{Scratch, Surroundings, Version};
pub use shell::{Cancel, Cancelled, Environment, Ran, Shell, Stream};
pub use test::{SKIP, Tested, run_tests};
pub use test_command::{Suggested, approve_test_command, test_command};

use crate::model::TestCommand;

#[derive(Clone, Debug)]
pub struct TestRequest {
    pub command: TestCommand,
    pub environment: Environment,
    /// For each run. Without one, a bisect takes the config's and a plain test has no limit.
    pub timeout: Option<Duration>,
    pub cancel: Cancel,
}
