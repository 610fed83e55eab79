//! What a caller must say in order to run the tests.

use std::collections::BTreeMap;
use std::ffi::OsString;
use std::time::Duration;

use super::cancel::Cancel;
use crate::model::TestCommand;

/// All the environment variables of a command. Front ends pass their own.
pub type Environment = BTreeMap<OsString, OsString>;

/// A test command, and how to run it.
#[derive(Clone, Debug)]
pub struct TestRequest {
    pub command: TestCommand,
    pub environment: Environment,
    /// The time limit of each run. Without one, a bisect takes the config's, and a plain test has
    /// no limit.
    pub timeout: Option<Duration>,
    pub cancel: Cancel,
}
