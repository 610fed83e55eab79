//! Telling one build of whydid from another, and finding this one's program.

use std::path::PathBuf;
use std::sync::OnceLock;
use std::time::SystemTime;
use std::{env, fs, io};

use serde::{Deserialize, Serialize};

/// Identifies the program that a process runs. The default stands for one that does not say.
#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize)]
#[serde(default)]
pub struct Build {
    version: String,
    /// The size of the program's file.
    bytes: u64,
    installed: Option<SystemTime>,
}

impl Build {
    /// Returns this process's build, as its program was at the first call.
    pub fn own() -> &'static Self {
        static OWN: OnceLock<Build> = OnceLock::new();
        OWN.get_or_init(|| {
            let metadata = own_program().and_then(fs::metadata).ok();
            Self {
                version: env!("CARGO_PKG_VERSION").into(),
                bytes: metadata.as_ref().map_or(0, fs::Metadata::len),
                installed: metadata.as_ref().and_then(installed_at),
            }
        })
    }

    /// Returns whether this is another build than `other`, and was installed later. Two builds
    /// never supersede each other, so two installs that are both in use do not take turns.
    pub fn supersedes(&self, other: &Self) -> bool {
        let is_a_copy = self.version == other.version && self.bytes == other.bytes;
        !is_a_copy && self.installed > other.installed
    }
}

/// Returns the path of this process's program, as it was at the first call. Linux gives a path that
/// does not exist once the file has been replaced, so a process that lives long asks early.
pub fn own_program() -> io::Result<PathBuf> {
    static PATH: OnceLock<PathBuf> = OnceLock::new();
    let path = env::current_exe()?;
    Ok(PATH.get_or_init(|| path).clone())
}

/// Returns when a program was put in place, which is its change time: package managers and `mv` keep
/// a file's modification time.
#[cfg(unix)]
fn installed_at(metadata: &fs::Metadata) -> Option<SystemTime> {
    use std::os::unix::fs::MetadataExt;
    let seconds = metadata.ctime().try_into().ok()?;
    let nanoseconds = metadata.ctime_nsec().try_into().ok()?;
    SystemTime::UNIX_EPOCH.checked_add(std::time::Duration::new(seconds, nanoseconds))
}

/// Returns when a program was put in place: the later of its creation and modification times.
#[cfg(windows)]
fn installed_at(metadata: &fs::Metadata) -> Option<SystemTime> {
    metadata.created().ok().max(metadata.modified().ok())
}
