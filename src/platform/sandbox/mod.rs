//! Denies a command any write to some files and directories, and leaves it the rest of the system.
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

use super::files::resolve_existing_part;
use super::shell::shell;

/// The directories in `/` that stay writable when `/` itself is protected.
const SYSTEM_DIRS: [&str; 3] = ["dev", "proc", "sys"];

/// Holds what a sandboxed command may not write. Its paths are absolute and free of symlinks.
#[derive(Clone, Debug)]
pub struct Sandbox {
    protected: BTreeSet<PathBuf>,
    /// This directory stays writable even inside a protected one.
    scratch: PathBuf,
}

impl Sandbox {
    /// Returns whether this system can enforce a sandbox.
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
        let path = resolve_existing_part(path);
        if path == Path::new("/") {
            // Every command needs `/dev/null`, and none of these holds a file of the user's.
            let entries = fs::read_dir(&path).into_iter().flatten().flatten();
            for entry in entries.filter(|entry| !entry.path().is_symlink()) {
                if !SYSTEM_DIRS.iter().any(|name| entry.file_name() == *name) {
                    self.protect(&entry.path());
                }
            }
        } else if path.is_absolute() && !self.is_in_protected_tree(&path) {
            self.protected.retain(|other| !other.starts_with(&path));
            self.protected.insert(path);
        }
    }

    /// Returns whether `path` leads to something that is protected.
    pub fn protects(&self, path: &Path) -> bool {
        let path = resolve_existing_part(path);
        !path.starts_with(&self.scratch) && self.is_in_protected_tree(&path)
    }

    /// Returns whether the command is denied creating or removing `path`.
    pub fn denies(&self, path: &Path) -> bool {
        let path = resolve_existing_part(path);
        let dir = path.ancestors().skip(1).find(|ancestor| ancestor.exists());
        self.protects(&path) || dir.is_some_and(|dir| self.is_frozen(dir))
    }

    /// Returns whether a directory's list of names is fixed because something protected lies below it.
    ///
    /// Landlock can only grant rights, each for a whole tree. So a directory above a protected one gets
    /// none itself, and each of its other entries gets all.
    pub fn is_frozen(&self, dir: &Path) -> bool {
        cfg!(target_os = "linux")
            && !dir.starts_with(&self.scratch)
            && self.protected.iter().any(|path| path.starts_with(dir) && path != dir)
    }

    /// Returns a shell command for [`Self::start`] to run.
    pub fn shell(&self, command_line: &str) -> Command {
        #[cfg(target_os = "macos")]
        return macos::wrap(&self.protected, &self.scratch, &shell(command_line));
        #[cfg(not(target_os = "macos"))]
        shell(command_line)
    }

    /// Calls `spawn`, which must start a command from [`Self::shell`], so that the command is
    /// confined.
    pub fn start<T: Send>(&self, spawn: impl FnOnce() -> io::Result<T> + Send) -> io::Result<T> {
        #[cfg(target_os = "linux")]
        return linux::start(&self.protected, &self.scratch, spawn);
        #[cfg(not(target_os = "linux"))]
        spawn()
    }

    fn is_in_protected_tree(&self, path: &Path) -> bool {
        path.ancestors().any(|ancestor| self.protected.contains(ancestor))
    }
}
