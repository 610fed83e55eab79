//! The user's directories and environment variables: all that lies outside the project.

use std::env;
use std::ffi::{OsStr, OsString};
use std::path::PathBuf;

use crate::model::{UserDirs, means_off};

/// The variable that turns AI off, whatever the settings say.
pub(super) const AI_VARIABLE: &str = "WHYDID_AI";
/// The variable that keeps whydid away from the OS keychain.
pub(super) const KEYCHAIN_VARIABLE: &str = "WHYDID_KEYCHAIN";

/// Holds the user's directories and a process's environment variables.
#[derive(Clone)]
pub struct UserEnv {
    pub dirs: UserDirs,
    /// The variables. Of two with one name, the later counts.
    pub vars: Vec<(OsString, OsString)>,
}

impl UserEnv {
    /// Returns the environment of this process.
    pub fn of_this_process(dirs: UserDirs) -> Self {
        Self { dirs, vars: env::vars_os().collect() }
    }

    /// Returns an environment with no program, key or keychain, so that a test can reach nothing
    /// by accident.
    pub fn sealed(dirs: UserDirs) -> Self {
        Self { dirs, vars: Vec::new() }.with(KEYCHAIN_VARIABLE, "off")
    }

    /// Sets a variable.
    pub fn with(mut self, name: &str, value: impl AsRef<OsStr>) -> Self {
        self.vars.push((name.into(), value.as_ref().into()));
        self
    }

    /// Returns a variable's trimmed value. An empty one counts as unset.
    pub fn var(&self, name: &str) -> Option<&str> {
        let value = self.var_os(name)?.to_str()?.trim();
        if value.is_empty() { None } else { Some(value) }
    }

    /// Returns whether a variable is set to a word for off.
    pub fn is_off(&self, name: &str) -> bool {
        self.var(name).is_some_and(means_off)
    }

    /// Finds a program on `PATH`. A relative entry is passed over: it would let a project supply
    /// the program.
    pub fn find_program(&self, name: &str) -> Option<PathBuf> {
        let dirs = env::split_paths(self.var_os("PATH")?).filter(|dir| dir.is_absolute());
        which::which_in_global(name, env::join_paths(dirs).ok()).ok()?.next()
    }

    fn var_os(&self, name: &str) -> Option<&OsStr> {
        let (_, value) = self.vars.iter().rfind(|(key, _)| {
            // Windows spells PATH as `Path`.
            if cfg!(windows) { key.eq_ignore_ascii_case(name) } else { key == name }
        })?;
        Some(value)
    }
}
