//! Reads paths from environment variables.

use std::ffi::OsStr;
use std::path::PathBuf;

use crate::sandbox::request::Environment;

/// Returns the value of a variable as a path, which may be relative.
pub fn path(environment: &Environment, name: &str) -> Option<PathBuf> {
    environment.get(OsStr::new(name)).map(PathBuf::from)
}

/// Returns the value of a variable, if it is an absolute path.
pub fn absolute_path(environment: &Environment, name: &str) -> Option<PathBuf> {
    path(environment, name).filter(|path| path.is_absolute())
}

/// Returns the absolute directories on the `PATH`, in order.
pub fn search_path(environment: &Environment) -> Vec<PathBuf> {
    let Some(dirs) = environment.get(OsStr::new("PATH")) else { return Vec::new() };
    std::env::split_paths(dirs).filter(|dir| dir.is_absolute()).collect()
}
