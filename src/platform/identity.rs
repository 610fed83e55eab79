//! Telling one file from another, whatever their names.

use std::fs::File;
use std::io;
use std::path::Path;

/// Identifies a file on this machine.
#[derive(Clone, Copy, Debug)]
pub struct FileId {
    pub device: u64,
    /// The file's number on its device: its inode, or on Windows its index.
    pub file: u64,
    /// How many hard links the file has.
    pub links: u64,
}

impl FileId {
    /// Returns the identity of the file or directory that `path` leads to.
    pub fn of(path: &Path) -> io::Result<Self> {
        #[cfg(unix)]
        return std::fs::metadata(path).map(Self::from);
        #[cfg(windows)]
        Self::of_file(winapi_util::Handle::from_path_any(path)?.as_file())
    }

    /// Returns the identity of an open file.
    pub fn of_file(file: &File) -> io::Result<Self> {
        #[cfg(unix)]
        return file.metadata().map(Self::from);
        #[cfg(windows)]
        winapi_util::file::information(file).map(|information| Self {
            device: information.volume_serial_number(),
            file: information.file_index(),
            links: information.number_of_links(),
        })
    }

    /// Returns whether both identify the same file.
    pub fn is_same_file(&self, other: &Self) -> bool {
        self.device == other.device && self.file == other.file
    }
}

#[cfg(unix)]
impl From<std::fs::Metadata> for FileId {
    fn from(metadata: std::fs::Metadata) -> Self {
        use std::os::unix::fs::MetadataExt;
        Self { device: metadata.dev(), file: metadata.ino(), links: metadata.nlink() }
    }
}
