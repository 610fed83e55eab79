//! The project's test command and its results.
//!
//! Types of this file are stored by position: to change their fields, see `store/migrations.rs`.

use std::time::Duration;

use serde::{Deserialize, Serialize};

use super::{ProjectPath, Time};

/// A command that runs the project's tests.
#[derive(Clone, Debug, PartialEq, Eq, Serialize, Deserialize)]
pub struct TestCommand {
    /// A line for the shell.
    pub text: String,
    /// The directory that the command runs in.
    pub folder: ProjectPath,
}

/// How a command ended on one state. Its output is not kept: it may hold secrets.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub struct TestResult {
    pub command: TestCommand,
    /// The exit status, or `None` if the command timed out.
    pub status: Option<i32>,
    pub time: Time,
    pub took: Duration,
}

impl TestResult {
    pub fn passed(&self) -> bool {
        self.status == Some(0)
    }

    /// Returns the outcome as users read it.
    pub fn word(&self) -> &'static str {
        match self.status {
            Some(0) => "passed",
            Some(_) => "failed",
            None => "timed out",
        }
    }
}
