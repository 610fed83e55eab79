//! Writes `.whydid/logs/daemon.log`, and keeps one older file beside it.

use std::fmt::Display;
use std::fs::{self, File};
use std::io::{self, Write};
use std::path::PathBuf;

use crate::engine::project::Location;
use crate::model::Time;
use crate::model::wording::printable;
use crate::platform;

const ROTATE_AT_BYTES: u64 = 1 << 20;

/// Appends dated lines to a project's log. It opens the file for each line, since the store can move.
#[derive(Clone)]
pub struct Log {
    location: Location,
    echoes_to_stderr: bool,
}

impl Log {
    /// Returns a project's log.
    pub fn of(location: &Location) -> Self {
        Self { location: location.clone(), echoes_to_stderr: false }
    }

    /// Returns a log that also writes each line to stderr.
    pub fn echo_to_stderr(self) -> Self {
        Self { echoes_to_stderr: true, ..self }
    }

    /// Returns where the log is.
    pub fn path(&self) -> PathBuf {
        self.location.logs_dir().join("daemon.log")
    }

    /// Opens the log for appending, after rotating it if it has grown too large.
    pub fn open(&self) -> io::Result<File> {
        let path = self.path();
        if let Some(dir) = path.parent() {
            platform::create_store_subdir(dir)?;
        }
        if fs::metadata(&path).is_ok_and(|file| file.len() > ROTATE_AT_BYTES) {
            fs::rename(&path, path.with_extension("log.1"))?;
        }
        platform::private_file().append(true).create(true).open(&path)
    }

    /// Appends a line. Recording matters more than logging, so one that cannot be written is dropped.
    pub fn line(&self, message: impl Display) {
        let line = format!("{:.0} {}\n", Time::now().timestamp(), printable(&message.to_string()));
        let _ = self.open().and_then(|mut file| file.write_all(line.as_bytes()));
        if self.echoes_to_stderr {
            let _ = io::stderr().write_all(line.as_bytes());
        }
    }
}
