//! How one run of a command ended.

use std::time::Duration;

use super::output::starts_failure;
use crate::model::{TestCommand, TestResult, Time, digest};
use crate::platform;

/// The exit status by which a command says that it cannot judge a state.
pub const SKIP_STATUS: i32 = 125;

/// The exit status, duration and output of one run of a command.
#[derive(Clone, Debug)]
pub struct RunResult {
    /// The exit status, or `None` if the run timed out.
    pub status: Option<i32>,
    pub took: Duration,
    /// The end of what the command printed, without control sequences.
    pub output: String,
}

impl RunResult {
    /// Returns whether the shell could not find or execute the program.
    pub fn could_not_start(&self) -> bool {
        self.status.is_some_and(|status| platform::CANNOT_START_STATUSES.contains(&status))
    }

    /// Returns a hash that is equal for failures that look alike, whatever their timings, counts
    /// and line numbers.
    pub fn signature(&self) -> u64 {
        let first_failure = self.output.lines().find(|line| starts_failure(line));
        let line = first_failure.or_else(|| self.output.lines().next_back()).unwrap_or("");
        let letters: String = line.chars().filter(|character| character.is_alphabetic()).collect();
        digest(&[&self.status.unwrap_or(0).to_le_bytes(), letters.as_bytes()])
    }

    /// Returns what the history stores of this run of `command`, which ended at `time`.
    pub fn to_test_result(&self, command: &TestCommand, time: Time) -> TestResult {
        TestResult { command: command.clone(), status: self.status, time, took: self.took }
    }
}
