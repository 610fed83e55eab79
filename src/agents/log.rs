//! An agent's log: the transcripts that it writes anyway, which whydid can follow with no set-up.

use std::io;
use std::path::{Path, PathBuf};

use crate::model::{Event, RouteReport, Time, TranscriptCursor, UserDirs};

/// Finds, watches and reads one agent's transcripts.
///
/// `session_roots` are the directories in or below which a session of the project can have started.
pub trait Log: Sync {
    /// Returns the directory that has all the agent's transcripts below it. It need not exist.
    fn root(&self, user: &UserDirs) -> PathBuf;

    /// Returns the directories in which one of [`Log::dirs`], or a missing parent of one, can
    /// appear. They come outermost first: if they are watched in that order, a directory that is
    /// made meanwhile is either seen or reported.
    fn parent_dirs(&self, user: &UserDirs) -> Vec<PathBuf>;

    /// Returns the directories that can hold the project's transcripts, at any depth.
    fn dirs(&self, user: &UserDirs, session_roots: &[PathBuf]) -> Vec<PathBuf>;

    /// Returns the transcripts in one of [`Log::dirs`] that were modified at or after `since`, in
    /// the order in which they must be read.
    fn files(&self, dir: &Path, since: Time) -> Vec<LogFile>;

    /// Returns what a file system event at `path`, which is at or below `root`, means for the project.
    fn classify(&self, root: &Path, path: &Path, session_roots: &[PathBuf]) -> LogChange;

    /// Reads what a transcript has gained since `cursor`, and moves the cursor on. After an error
    /// the cursor is unchanged.
    ///
    /// `is_ours` tells whether the directory in which a session started belongs to the project.
    fn read(
        &self,
        path: &Path,
        cursor: &mut TranscriptCursor,
        user: &UserDirs,
        is_ours: &dyn Fn(&Path) -> bool,
    ) -> io::Result<LogUpdate>;
}

/// Names one transcript on disk.
#[derive(Clone, Debug, PartialEq, Eq)]
pub struct LogFile {
    pub path: PathBuf,
    /// The file's length in bytes, which tells whether a cursor is behind.
    pub length: u64,
}

/// Says what a file system event in a log means for a project.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum LogChange {
    /// The path is another project's, or is no transcript.
    Unrelated,
    /// The path is a transcript that may have grown.
    Transcript,
    /// The path is a directory, so the transcripts must be listed and watched again.
    Directory,
}

/// Holds what a transcript has gained since it was last read.
#[derive(Debug, Default)]
pub struct LogUpdate {
    pub events: Vec<Event>,
    pub routes: Vec<RouteReport>,
}
