//! `.whydid/logs/daemon.log`, with one older file beside it.

use std::fmt::Display;
use std::fs::{self, File};
use std::io::{self, Write};
use std::path::PathBuf;

use crate::engine::project::Location;
use crate::model::Time;
use crate::platform;

const ROTATE_AT_BYTES: u64 = 1 << 20;

#[derive(Clone)]
pub struct Log {
    location: Location,
    echoes: bool,
}

impl Log {
    /// With `echoes`, each line also goes to stderr.
    pub fn new(location: &Location, echoes: bool) -> Self {
        Self { location: location.clone(), echoes }
    }

    pub fn path(&self) -> PathBuf {
        self.location.logs_folder().join("daemon.log")
    }

    pub fn open(&self) -> io::Result<File> {
        let path = self.path();
        path.parent().map(platform::create_inner_folder).transpose()?;
        if fs::metadata(&path).is_ok_and(|file| file.len() > ROTATE_AT_BYTES) {
            fs::rename(&path, path.with_extension("log.1"))?;
        }
        platform::private_file().append(true).create(true).open(&path)
    }

    /// Recording matters more than logging, so a line that cannot be written is dropped.
    pub fn line(&self, message: impl Display) {
        let message = crate::model::wording::printable(&message.to_string());
        let line = format!("{:.0} {message}\n", Time::now().timestamp());
        let _ = self.open().and_then(|mut file| file.write_all(line.as_bytes()));
        if self.echoes {
            let _ = io::stderr().write_all(line.as_bytes());
        }
    }
}
