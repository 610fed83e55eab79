//! Stand-ins for the temporary folder and the home folder, where the sandbox lets nothing new be made.

use std::path::Path;
use std::{fs, io};

use super::installs::path_in;
use super::redirect::Redirects;
use crate::platform::{self, Sandbox};
use crate::sandbox::shell::Environment;

/// Each variable with the folder below the home that it defaults to.
const BASE_FOLDERS: [(&str, &str); 4] = [
    ("XDG_CACHE_HOME", ".cache"),
    ("XDG_CONFIG_HOME", ".config"),
    ("XDG_DATA_HOME", ".local/share"),
    ("XDG_STATE_HOME", ".local/state"),
];

/// Gives the command a temporary folder in `scratch`, if it could not use its own.
pub fn replace_temp(
    environment: &mut Environment,
    sandbox: &Sandbox,
    scratch: &Path,
) -> io::Result<()> {
    let temp = path_in(environment, "TMPDIR").unwrap_or_else(|| "/tmp".into());
    if !takes_new_files(sandbox, &temp) {
        let own = scratch.join("tmp");
        fs::create_dir_all(&own)?;
        environment.insert("TMPDIR".into(), own.into());
    }
    Ok(())
}

/// Gives the command a home in `scratch` that links to all that is in the real one, and in which new
/// caches and lock files can be made. Returns false if the real one does as well.
///
/// This is a last resort, since a tool may note the stand-in's path in a real cache.
pub fn replace_home(
    environment: &mut Environment,
    sandbox: &Sandbox,
    redirects: &Redirects,
    scratch: &Path,
) -> io::Result<bool> {
    let Some(named) = path_in(environment, "HOME") else { return Ok(false) };
    let Ok(home) = dunce::canonicalize(&named) else { return Ok(false) };
    if takes_new_files(sandbox, &home) {
        return Ok(false);
    }
    let own = scratch.join("home");
    link_entries(&home, &own, sandbox, redirects)?;
    for (name, default) in BASE_FOLDERS {
        let real = path_in(environment, name).unwrap_or_else(|| named.join(default));
        let used = match real.strip_prefix(&named) {
            Ok(below) if !takes_new_files(sandbox, &real) => own.join(below),
            _ => real,
        };
        environment.insert(name.into(), used.into());
    }
    environment.insert("HOME".into(), own.into());
    Ok(true)
}

fn takes_new_files(sandbox: &Sandbox, folder: &Path) -> bool {
    !sandbox.denies(&folder.join("a new file"))
}

fn link_entries(
    from: &Path,
    to: &Path,
    sandbox: &Sandbox,
    redirects: &Redirects,
) -> io::Result<()> {
    fs::create_dir(to)?;
    for entry in fs::read_dir(from).into_iter().flatten().flatten() {
        let real = entry.path();
        let stand_in = to.join(entry.file_name());
        if sandbox.is_frozen(&real) {
            link_entries(&real, &stand_in, sandbox, redirects)?;
        } else {
            let target = redirects.path(&real).unwrap_or(real);
            platform::create_link(&target, &stand_in, target.is_dir())?;
        }
    }
    Ok(())
}
