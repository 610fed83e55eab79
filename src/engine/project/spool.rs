//! Requests to record, as files in `.whydid/spool/`.
//!
//! A request reaches the watcher through the same queue as the edits before it, so its arrival
//! proves that the queue has drained. Its removal is the answer. One that nobody answers waits for
//! the next process that records.

use std::fs::{self, File};
use std::io::{self, Read, Write};
use std::path::{Path, PathBuf};
use std::time::{Duration, Instant};

use anyhow::{Context, Result};
use serde::{Deserialize, Serialize};

use super::location::Location;
use crate::model::{Event, RouteReport};
use crate::platform;

const REQUEST_EXTENSION: &str = "request";

/// The extension of a request that is still being written.
const DRAFT_EXTENSION: &str = "draft";

/// Holds what a request brings with it, to be taken in once the disk is recorded.
#[derive(Default, PartialEq, Serialize, Deserialize)]
pub struct SpoolMessage {
    pub events: Vec<Event>,
    pub checkpoint: Option<Checkpoint>,
    /// What a hook saw of its session's route.
    #[serde(default)]
    pub route: Option<RouteReport>,
}

/// Asks for the newest change to be closed.
#[derive(PartialEq, Serialize, Deserialize)]
pub struct Checkpoint {
    /// What the user calls the change.
    pub message: Option<String>,
}

/// Posts and lists one project's requests.
pub struct Spool {
    dir: PathBuf,
}

impl Spool {
    /// The spool's name inside the store's directory.
    pub const DIR_NAME: &str = "spool";

    /// Returns a project's spool, which need not exist yet.
    pub fn of(location: &Location) -> Self {
        Self { dir: location.dir().join(Self::DIR_NAME) }
    }

    /// Returns the directory that holds the requests.
    pub fn dir(&self) -> &Path {
        &self.dir
    }

    /// Returns whether a path has the name of a finished request.
    pub fn is_request(path: &Path) -> bool {
        path.extension().is_some_and(|extension| extension == REQUEST_EXTENSION)
    }

    /// Makes the spool's directory, but never the store's directory around it.
    pub fn create(&self) -> io::Result<()> {
        platform::create_store_subdir(&self.dir)
    }

    /// Posts a request that brings only events.
    pub fn post(&self, events: &[Event]) -> Result<SpooledRequest> {
        self.post_message(&SpoolMessage { events: events.to_vec(), ..SpoolMessage::default() })
    }

    /// Posts a request. Its file appears whole or not at all.
    pub fn post_message(&self, message: &SpoolMessage) -> Result<SpooledRequest> {
        self.write_request(message)
            .with_context(|| format!("cannot write to {}", self.dir.display()))
    }

    fn write_request(&self, message: &SpoolMessage) -> Result<SpooledRequest> {
        self.create()?;
        let path = self.dir.join(format!("{:016x}.{REQUEST_EXTENSION}", getrandom::u64()?));
        if *message == SpoolMessage::default() {
            create_new_file(&path)?;
        } else {
            let draft = path.with_extension(DRAFT_EXTENSION);
            create_new_file(&draft)?.write_all(&serde_json::to_vec(message)?)?;
            fs::rename(&draft, &path)?;
        }
        Ok(SpooledRequest(path))
    }

    /// Posts the requests whose writers died, so that the next record takes them in and deletes them.
    pub fn post_drafts(&self) {
        for path in self.files() {
            if path.extension().is_some_and(|extension| extension == DRAFT_EXTENSION) {
                // If it is gone, its writer was alive after all.
                let _ = fs::rename(&path, path.with_extension(REQUEST_EXTENSION));
            }
        }
    }

    /// Returns every request that waits for an answer.
    pub fn requests(&self) -> Vec<SpooledRequest> {
        self.files().filter_map(SpooledRequest::at).collect()
    }

    /// Lists the spool. One that cannot be read counts as empty.
    fn files(&self) -> impl Iterator<Item = PathBuf> {
        fs::read_dir(&self.dir).into_iter().flatten().flatten().map(|entry| entry.path())
    }
}

fn create_new_file(path: &Path) -> io::Result<File> {
    platform::private_file().write(true).create_new(true).open(path)
}

/// Names one request's file.
pub struct SpooledRequest(PathBuf);

impl SpooledRequest {
    /// Returns the request at `path`, if that has the name of one.
    pub fn at(path: PathBuf) -> Option<Self> {
        Spool::is_request(&path).then_some(Self(path))
    }

    /// Waits at most `timeout` for the answer, and returns whether it came.
    pub fn wait_for_answer(&self, timeout: Duration) -> bool {
        const SHORTEST_SLEEP: Duration = Duration::from_micros(20);
        const LONGEST_SLEEP: Duration = Duration::from_millis(10);
        let started = Instant::now();
        while self.0.exists() {
            if started.elapsed() > timeout {
                return false;
            }
            std::thread::sleep((started.elapsed() / 64).clamp(SHORTEST_SLEEP, LONGEST_SLEEP));
        }
        true
    }

    /// Reads the request's message. It is empty for a plain request to record, and for one that is
    /// gone or garbled.
    pub fn message(&self) -> SpoolMessage {
        self.read().ok().and_then(|bytes| serde_json::from_slice(&bytes).ok()).unwrap_or_default()
    }

    fn read(&self) -> io::Result<Vec<u8>> {
        let mut file = platform::private_file().read(true).open(&self.0)?;
        let mut bytes = Vec::new();
        file.read_to_end(&mut bytes)?;
        Ok(bytes)
    }

    /// Answers the request by deleting its file.
    pub fn answer(self) {
        // If the file stays, it is taken in again, and an event counts only once.
        let _ = fs::remove_file(self.0);
    }
}
