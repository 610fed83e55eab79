//! Choosing and running the project's tests, and remembering how they ended.

mod choose;
mod detect;
mod output;
mod results;
mod run;

use std::time::Duration;

pub use choose::Suggested;
pub use output::failure_lines;
pub use results::{SKIP, Tested};
pub use run::{Cancel, Cancelled, Environment, Ran, Shell, Stream};

use crate::model::TestCommand;

#[derive(Clone, Debug)]
pub struct TestRequest {
    pub command: TestCommand,
    pub environment: Environment,
    /// For each run. Without one, a bisect takes the config's and a plain test has no limit.
    pub timeout: Option<Duration>,
    pub cancel: Cancel,
}
