//! Limits on how much is copied for the tests.

use std::fs;
use std::path::Path;

use super::files::clonable_entries;

/// The limit for each ignored file or directory, and for each target of a link that leaves the
/// project.
pub const MAX_COPY_SIZE: SizeLimit = SizeLimit { files: 10_000, bytes: 256 << 20 };

/// How many files and bytes may still be copied. A directory counts as a file.
#[derive(Clone, Copy)]
pub struct SizeLimit {
    pub files: usize,
    pub bytes: u64,
}

impl SizeLimit {
    /// A limit that nothing reaches.
    pub const NONE: Self = Self { files: usize::MAX, bytes: u64::MAX };

    /// Takes one file of a given size off the limit. Returns false if it does not fit.
    pub fn take_file(&mut self, bytes: u64) -> bool {
        if self.files == 0 || bytes > self.bytes {
            return false;
        }
        self.files -= 1;
        self.bytes -= bytes;
        true
    }

    /// Returns whether a clone of `path` would stay within the limit.
    pub fn allows_clone_of(mut self, path: &Path) -> bool {
        let mut pending = vec![path.to_owned()];
        while let Some(path) = pending.pop() {
            let Ok(metadata) = fs::symlink_metadata(&path) else { continue };
            if !self.take_file(metadata.len()) {
                return false;
            }
            if metadata.is_dir() {
                let entries = clonable_entries(&path).unwrap_or_default();
                pending.extend(entries.iter().map(fs::DirEntry::path));
            }
        }
        true
    }
}
