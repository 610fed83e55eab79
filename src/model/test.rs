use std::time::Duration;

use serde::{Deserialize, Serialize};

use super::{ProjectPath, Time};

#[derive(Clone, Debug, PartialEq, Eq, Serialize, Deserialize)]
pub struct TestCommand {
    /// A line for the shell.
    pub text: String,
    /// Where it runs.
    pub folder: ProjectPath,
}

/// How a command ended on one state. Its output is not kept: it may hold secrets.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub struct TestResult {
    pub command: TestCommand,
    /// `None` if it timed out.
    pub status: Option<i32>,
    pub time: Time,
    pub took: Duration,
}

impl TestResult {
    pub fn passed(&self) -> bool {
        self.status == Some(0)
    }

    pub fn word(&self) -> &'static str {
        match self.status {
            Some(0) => "passed",
            Some(_) => "failed",
            None => "timed out",
        }
    }
}
