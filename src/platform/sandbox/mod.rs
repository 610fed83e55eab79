//! Denies a command any write to some files and folders, and leaves it the rest of the system.
//!
//! This guards against accidents, not against a hostile program: the command keeps the network, and
//! can ask a server to write for it.

#[cfg(target_os = "linux")]
mod linux;
#[cfg(any(target_os = "macos", all(test, unix)))]
mod macos;

use std::collections::BTreeSet;
use std::path::{Path, PathBuf};
use std::process::Command;
use std::{fs, io};

use super::resolve_existing_part;

const SYSTEM_FOLDERS: [&str; 3] = ["dev", "proc", "sys"];

/// What a sandboxed command may not write. All paths in it are absolute and free of links.
#[derive(Clone, Debug)]
pub struct Sandbox {
    protected: BTreeSet<PathBuf>,
    /// This folder stays writable even inside a protected one.
    scratch: PathBuf,
}

impl Sandbox {
    /// Tells whether this system can enforce a sandbox.
    pub fn is_available() -> bool {
        #[cfg(target_os = "linux")]
        return linux::is_available();
        #[cfg(target_os = "macos")]
        return macos::is_available();
        #[cfg(not(any(target_os = "linux", target_os = "macos")))]
        false
    }

    /// Returns a sandbox that protects nothing yet, and in which `scratch` is always writable.
    pub fn new(scratch: &Path) -> Self {
        Self { protected: BTreeSet::new(), scratch: scratch.to_owned() }
    }

    /// Denies writes to whatever `path` leads to, and to all that is below it. It need not exist.
    pub fn protect(&mut self, path: &Path) {
        let path = resolved(path);
        if path == Path::new("/") {
            // Every command needs `/dev/null`, and none of these holds a file of the user's.
            let entries = fs::read_dir(&path).into_iter().flatten().flatten();
            for entry in entries.filter(|entry| !entry.path().is_symlink()) {
                if !SYSTEM_FOLDERS.iter().any(|name| entry.file_name() == *name) {
                    self.protect(&entry.path());
                }
            }
        } else if path.is_absolute() && !self.covers(&path) {
            self.protected.retain(|other| !other.starts_with(&path));
            self.protected.insert(path);
        }
    }

    /// Tells whether `path` leads to something that is protected.
    pub fn protects(&self, path: &Path) -> bool {
        let path = resolved(path);
        !path.starts_with(&self.scratch) && self.covers(&path)
    }

    /// Tells whether the command is denied creating or removing `path`.
    pub fn denies(&self, path: &Path) -> bool {
        let path = resolved(path);
        let folder = path.ancestors().skip(1).find(|above| above.exists());
        self.protects(&path) || folder.is_some_and(|folder| self.is_frozen(folder))
    }

    /// Tells whether a folder's list of names is fixed because something protected lies below it.
    ///
    /// Landlock can only grant rights, each for a whole tree. So a folder above a protected one gets
    /// none itself, and each of its other entries gets all.
    pub fn is_frozen(&self, folder: &Path) -> bool {
        cfg!(target_os = "linux")
            && !folder.starts_with(&self.scratch)
            && self.protected.iter().any(|path| path.starts_with(folder) && path != folder)
    }

    /// Returns a shell command for [`Self::start`] to run.
    pub fn shell(&self, text: &str) -> Command {
        #[cfg(target_os = "macos")]
        return macos::wrap(self, &super::shell(text));
        #[cfg(not(target_os = "macos"))]
        super::shell(text)
    }

    /// Calls `spawn`, which must start a command from [`Self::shell`], so that the command is bound.
    pub fn start<T: Send>(&self, spawn: impl FnOnce() -> io::Result<T> + Send) -> io::Result<T> {
        #[cfg(target_os = "linux")]
        return linux::start(self, spawn);
        #[cfg(not(target_os = "linux"))]
        spawn()
    }

    fn covers(&self, path: &Path) -> bool {
        path.ancestors().any(|above| self.protected.contains(above))
    }
}

/// Resolves the links in `path`, and leaves no separator at its end.
fn resolved(path: &Path) -> PathBuf {
    resolve_existing_part(path).components().collect()
}
