use std::ffi::{OsStr, OsString};
use std::path::{Path, PathBuf};
use std::{env, fs, io};

use anyhow::{Context, Result};
use serde::Serialize;
use serde::de::DeserializeOwned;

use crate::agents::route::Environment;
use crate::model::{UserDirs, means_off};
use crate::platform;

/// The user's folders and environment: all that lies outside the project.
#[derive(Clone)]
pub struct UserEnv {
    pub dirs: UserDirs,
    pub vars: Vec<(OsString, OsString)>,
}

impl UserEnv {
    pub fn of_this_process(dirs: UserDirs) -> Self {
        Self { dirs, vars: env::vars_os().collect() }
    }

    /// Knows no program, key or keychain, so that a test can reach nothing by accident.
    pub fn sealed(dirs: UserDirs) -> Self {
        Self { dirs, vars: Vec::new() }.with("WHYDID_KEYCHAIN", "off")
    }

    pub fn with(mut self, name: &str, value: impl AsRef<OsStr>) -> Self {
        self.vars.push((name.into(), value.as_ref().into()));
        self
    }

    fn raw_var(&self, name: &str) -> Option<&OsStr> {
        // Windows spells PATH as `Path`.
        let is_it = |key: &OsStr| key == name || cfg!(windows) && key.eq_ignore_ascii_case(name);
        self.vars.iter().rev().find(|(key, _)| is_it(key)).map(|(_, value)| value.as_os_str())
    }

    /// An empty variable counts as unset.
    pub fn var(&self, name: &str) -> Option<&str> {
        Some(self.raw_var(name)?.to_str()?.trim()).filter(|value| !value.is_empty())
    }

    pub fn is_off(&self, name: &str) -> bool {
        self.var(name).is_some_and(means_off)
    }

    pub fn environment(&self) -> Environment<'_> {
        Environment::new(&self.dirs, self.vars.iter().cloned())
    }

    /// A relative entry in PATH is passed over: it would let a project supply the program.
    pub fn find_program(&self, name: &str) -> Option<PathBuf> {
        let folders = env::split_paths(self.raw_var("PATH")?).filter(|path| path.is_absolute());
        which::which_in_global(name, env::join_paths(folders).ok()).ok()?.next()
    }
}

/// A missing or empty file holds the default.
pub fn read_json<T: DeserializeOwned + Default>(path: &Path) -> Result<T> {
    let bytes = match fs::read(path) {
        Err(error) if error.kind() == io::ErrorKind::NotFound => Vec::new(),
        read => read.with_context(|| format!("cannot read {}", path.display()))?,
    };
    match bytes.strip_prefix("\u{feff}".as_bytes()).unwrap_or(&bytes).trim_ascii() {
        [] => Ok(T::default()),
        json => serde_json::from_slice(json)
            .with_context(|| format!("{} is not valid; correct or delete it", path.display())),
    }
}

/// Replaces the file in one step, with one that only its owner can read.
pub fn write_json(path: &Path, value: &impl Serialize) -> Result<()> {
    let write = || -> Result<()> {
        path.parent().map(platform::create_private_folder).transpose()?;
        let json = serde_json::to_string_pretty(value)? + "\n";
        Ok(platform::replace_private_file(path, json.as_bytes())?)
    };
    write().with_context(|| format!("cannot write {}", path.display()))
}

/// Waits for an OS lock beside `path`, which lasts until the returned file is dropped.
pub fn lock_beside(path: &Path) -> Result<fs::File> {
    let file = lock_file(path)?;
    file.lock().with_context(|| format!("cannot lock {}", path.display()))?;
    Ok(file)
}

/// `None` if another process has it.
pub fn try_lock_beside(path: &Path) -> Result<Option<fs::File>> {
    Ok(Some(lock_file(path)?).filter(|file| file.try_lock().is_ok()))
}

fn lock_file(path: &Path) -> Result<fs::File> {
    let open = || {
        path.parent().map(platform::create_private_folder).transpose()?;
        platform::private_file().write(true).create(true).open(path.with_extension("lock"))
    };
    open().with_context(|| format!("cannot lock {}", path.display()))
}
