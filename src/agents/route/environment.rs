//! A process's environment, and fingerprints of the settings that choose a route.

use std::ffi::OsString;
use std::io::{ErrorKind, Write};
use std::path::Path;

use anyhow::{Context, Result};

use super::files::is_same_dir;
use super::variables::Variables;
use crate::model::{Fingerprint, UserDirs, digest, means_off};
use crate::platform;

/// Holds a process's environment variables, and its user's directories.
pub struct Environment<'a> {
    pub user: &'a UserDirs,
    pub variables: Variables,
}

impl<'a> Environment<'a> {
    /// Collects the variables whose names are UTF-8. Of two with one name, the later counts.
    pub fn new(user: &'a UserDirs, pairs: impl IntoIterator<Item = (OsString, OsString)>) -> Self {
        let mut variables = Variables::new();
        for (name, value) in pairs {
            let Ok(mut name) = name.into_string() else { continue };
            // Windows ignores the case of a name.
            if cfg!(windows) {
                name.make_ascii_uppercase();
            }
            variables.insert(name, value);
        }
        Self { user, variables }
    }

    /// Returns whether the process has `WHYDID_AI=off`.
    pub fn is_ai_off(&self) -> bool {
        self.variables.get("WHYDID_AI").and_then(|value| value.to_str()).is_some_and(means_off)
    }

    /// Returns the directory that a variable names, unless it is unset or empty.
    pub(in crate::agents) fn dir_in(&self, variable: &str) -> Option<&Path> {
        self.variables.get(variable).filter(|value| !value.is_empty()).map(Path::new)
    }

    /// Returns a fingerprint of `settings`, and of the client's `dir` unless that is its default.
    ///
    /// The directory is covered so that a history which came with a clone cannot point a client at
    /// a directory of its own choosing.
    pub(in crate::agents) fn fingerprint(
        &self,
        dir: &Path,
        default_dir: &Path,
        settings: &Variables,
    ) -> Result<Fingerprint> {
        let mut parts: Vec<&[u8]> = Vec::new();
        let real_dir = dir.canonicalize().unwrap_or_else(|_| dir.to_owned());
        if !is_same_dir(dir, default_dir) {
            parts.push(real_dir.as_os_str().as_encoded_bytes());
        }
        for (name, value) in settings {
            parts.extend([name.as_bytes(), value.as_encoded_bytes()]);
        }
        if parts.is_empty() {
            return Ok(None);
        }
        let key = self.fingerprint_key().context("cannot keep a key in whydid's own folder")?;
        parts.insert(0, &key);
        Ok(Some(digest(&parts)))
    }

    /// Returns this user's random key, and makes one the first time. It lies outside every history,
    /// so that a weak password cannot be guessed from its fingerprint.
    fn fingerprint_key(&self) -> Result<Vec<u8>> {
        let path = self.user.state.join("fingerprint-key");
        if !path.exists() {
            platform::create_private_dir(&self.user.state)?;
            let mut key = [0; 32];
            getrandom::fill(&mut key)?;
            let mut draft = tempfile::NamedTempFile::new_in(&self.user.state)?;
            draft.write_all(&key)?;
            // Another hook may have made one meanwhile.
            if let Err(failure) = draft.persist_noclobber(&path)
                && failure.error.kind() != ErrorKind::AlreadyExists
            {
                return Err(failure.error.into());
            }
        }
        Ok(std::fs::read(path)?)
    }
}
