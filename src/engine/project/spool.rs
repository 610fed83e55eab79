//! Requests to record, as files in `.whydid/spool/`.
//!
//! A request reaches the watcher through the same queue as the edits before it, so its arrival
//! proves that the queue has drained. Its removal is the answer. One that nobody answers waits for
//! the next process that records.

use std::io::{self, Read, Write};
use std::path::{Path, PathBuf};
use std::time::{Duration, Instant};

use anyhow::{Context, Result};
use serde::{Deserialize, Serialize};

use super::location::Location;
use crate::engine::record::PathSet;
use crate::model::{Event, RouteReport};
use crate::platform;

const EXTENSION: &str = "request";

/// The extension of a request that is still being written.
const DRAFT: &str = "draft";

pub struct Spool {
    folder: PathBuf,
}

pub struct Request(PathBuf);

/// What a request brings with it, to be taken in once the disk is recorded.
#[derive(Default, PartialEq, Serialize, Deserialize)]
pub struct Message {
    pub events: Vec<Event>,
    pub checkpoint: Option<Checkpoint>,
    #[serde(default)]
    pub route: Option<RouteReport>,
}

#[derive(PartialEq, Serialize, Deserialize)]
pub struct Checkpoint {
    pub message: Option<String>,
}

impl Spool {
    pub const FOLDER: &str = "spool";

    pub fn of(location: &Location) -> Self {
        Self { folder: location.dir().join(Self::FOLDER) }
    }

    pub fn folder(&self) -> &Path {
        &self.folder
    }

    pub fn is_request(path: &Path) -> bool {
        path.extension().is_some_and(|extension| extension == EXTENSION)
    }

    /// Makes the folder, but never the store's folder around it.
    pub fn create(&self) -> io::Result<()> {
        platform::create_inner_folder(&self.folder)
    }

    pub fn post(&self, events: &[Event]) -> Result<Request> {
        self.post_with_route(events, None)
    }

    /// Posts a hook's events along with what the hook saw of its session's route.
    pub fn post_with_route(&self, events: &[Event], route: Option<RouteReport>) -> Result<Request> {
        self.post_message(&Message { events: events.to_vec(), checkpoint: None, route })
    }

    pub fn post_message(&self, message: &Message) -> Result<Request> {
        let post = || {
            self.create()?;
            let path = self.folder.join(format!("{:016x}.{EXTENSION}", getrandom::u64()?));
            let create = |path| platform::private_file().write(true).create_new(true).open(path);
            if *message == Message::default() {
                create(&path)?;
            } else {
                let draft = path.with_extension(DRAFT);
                create(&draft)?.write_all(&serde_json::to_vec(message)?)?;
                std::fs::rename(&draft, &path)?;
            }
            anyhow::Ok(Request(path))
        };
        post().with_context(|| format!("cannot write to {}", self.folder.display()))
    }

    /// Posts the requests whose writers died, so that the next record takes them in and deletes them.
    pub fn post_drafts(&self) {
        for entry in std::fs::read_dir(&self.folder).into_iter().flatten().flatten() {
            let path = entry.path();
            if path.extension().is_some_and(|extension| extension == DRAFT) {
                // If it is gone, its writer was alive after all.
                let _ = std::fs::rename(&path, path.with_extension(EXTENSION));
            }
        }
    }

    pub fn requests(&self, which: &PathSet) -> Vec<Request> {
        let paths: Vec<_> = match which {
            PathSet::All => std::fs::read_dir(&self.folder)
                .into_iter()
                .flatten()
                .flatten()
                .map(|file| file.path())
                .collect(),
            PathSet::These(paths) => paths.iter().cloned().collect(),
        };
        paths.into_iter().filter(|path| Self::is_request(path)).map(Request).collect()
    }
}

impl Request {
    pub fn is_answered_within(&self, patience: Duration) -> bool {
        let started = Instant::now();
        while self.0.exists() {
            if started.elapsed() > patience {
                return false;
            }
            std::thread::sleep(
                (started.elapsed() / 64)
                    .clamp(Duration::from_micros(20), Duration::from_millis(10)),
            );
        }
        true
    }

    /// Empty for a plain request to record, and for one that is gone or garbled.
    pub fn message(&self) -> Message {
        let mut bytes = Vec::new();
        let read = platform::private_file()
            .read(true)
            .open(&self.0)
            .and_then(|mut file| file.read_to_end(&mut bytes));
        read.ok().and_then(|_| serde_json::from_slice(&bytes).ok()).unwrap_or_default()
    }

    pub fn answer(self) {
        // If it stays, it is taken in again, and an event counts only once.
        let _ = std::fs::remove_file(self.0);
    }
}
