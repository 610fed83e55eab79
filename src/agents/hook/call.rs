//! A parsed hook payload, and the part of an adapter that parses one.

use std::path::{Path, PathBuf};
use std::time::Duration;

use anyhow::Result;
use serde_json::Value;

use super::answer::Answer;
use crate::model::{Event, Time};

/// Describes how an agent talks to `whydid hook`.
#[derive(Clone, Copy)]
pub struct Hooks {
    /// Parses a JSON payload that arrived at `now`, in a process that runs in `current_dir`.
    pub(in crate::agents) parse: fn(json: &[u8], current_dir: &Path, now: Time) -> Result<Call>,
    /// Returns the answer that lets the agent go on when the payload's event is not known.
    pub(in crate::agents) neutral_answer: fn() -> Answer,
}

/// Holds what one call of a hook said, and how to answer it.
#[derive(Clone, Debug, PartialEq)]
pub struct Call {
    pub event: Event,
    /// The directories in which the agent works. An editor's window can hold several projects.
    pub dirs: Vec<PathBuf>,
    /// The session's transcript, if the payload names one.
    pub transcript: Option<PathBuf>,
    pub answer: Answer,
}

/// Returns the file that a tool's input names, under any of the keys that agents use.
pub(in crate::agents) fn path_in_input(input: &Value) -> Option<&str> {
    ["file_path", "notebook_path", "path"].iter().find_map(|key| input[key].as_str())
}

/// Converts a payload's milliseconds to a duration. A negative or huge number gives `None`.
pub(in crate::agents) fn duration_from_millis(millis: f64) -> Option<Duration> {
    Duration::try_from_secs_f64(millis / 1000.0).ok()
}
