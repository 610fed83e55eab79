//! Describes a project's watcher.

use serde::Serialize;

use crate::engine::project::WatcherInfo;

/// Holds the state of the watcher. With none running, every field is empty.
#[derive(Clone, Debug, Default, Serialize)]
pub struct WatcherView {
    /// Whether a watcher is running.
    pub watching: bool,
    /// The watcher's process id.
    pub pid: Option<u32>,
    /// The URL of its hook endpoint.
    pub endpoint: Option<String>,
    /// Why it scans on a timer instead of being told of changes.
    pub polling: Option<String>,
    /// The files that change so much that it records them less often.
    pub slowed: Vec<String>,
    /// Why its last attempt to record failed.
    pub failure: Option<String>,
    /// Whether it has caught up with the disk.
    #[serde(skip)]
    pub is_ready: bool,
}

impl WatcherView {
    pub(in crate::app) fn of(watcher: Option<WatcherInfo>) -> Self {
        let Some(watcher) = watcher else { return Self::default() };
        Self {
            watching: true,
            pid: Some(watcher.pid),
            endpoint: watcher.endpoint,
            polling: watcher.polling,
            slowed: watcher.slowed,
            failure: watcher.failure,
            is_ready: watcher.ready,
        }
    }
}
