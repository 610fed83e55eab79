//! Stands in for the temporary directory and the home directory, where the sandbox lets nothing new
//! be made in them.

use std::path::Path;
use std::{fs, io};

use super::env_paths::absolute_path;
use super::redirect::Redirects;
use crate::platform::{self, PathKind, Sandbox};
use crate::sandbox::request::Environment;

/// Each XDG variable, with the directory below the home that it defaults to.
const XDG_DIRS: [(&str, &str); 4] = [
    ("XDG_CACHE_HOME", ".cache"),
    ("XDG_CONFIG_HOME", ".config"),
    ("XDG_DATA_HOME", ".local/share"),
    ("XDG_STATE_HOME", ".local/state"),
];

/// Gives the command a temporary directory in `scratch`, if it could not use its own.
pub fn replace_temp(
    environment: &mut Environment,
    sandbox: &Sandbox,
    scratch: &Path,
) -> io::Result<()> {
    let temp_dir = absolute_path(environment, "TMPDIR").unwrap_or_else(|| "/tmp".into());
    if !takes_new_files(sandbox, &temp_dir) {
        let stand_in = scratch.join("tmp");
        fs::create_dir_all(&stand_in)?;
        environment.insert("TMPDIR".into(), stand_in.into());
    }
    Ok(())
}

/// Gives the command a home in `scratch` that links to all that is in the real one, and in which new
/// caches and lock files can be made. Returns false, and does nothing, if the real one takes them.
///
/// This is a last resort, since a tool may store the stand-in's path in a real cache.
pub fn replace_home(
    environment: &mut Environment,
    sandbox: &Sandbox,
    redirects: &Redirects,
    scratch: &Path,
) -> io::Result<bool> {
    let Some(home) = absolute_path(environment, "HOME") else { return Ok(false) };
    let Ok(canonical_home) = dunce::canonicalize(&home) else { return Ok(false) };
    if takes_new_files(sandbox, &canonical_home) {
        return Ok(false);
    }
    let stand_in = scratch.join("home");
    link_entries(&canonical_home, &stand_in, sandbox, redirects)?;
    for (name, default) in XDG_DIRS {
        let real = absolute_path(environment, name).unwrap_or_else(|| home.join(default));
        let dir = match real.strip_prefix(&home) {
            Ok(below_home) if !takes_new_files(sandbox, &real) => stand_in.join(below_home),
            _ => real,
        };
        environment.insert(name.into(), dir.into());
    }
    environment.insert("HOME".into(), stand_in.into());
    Ok(true)
}

fn takes_new_files(sandbox: &Sandbox, dir: &Path) -> bool {
    !sandbox.denies(&dir.join("a new file"))
}

/// Makes the directory `to`, with a link to each entry of `from`. An entry in which the sandbox lets
/// nothing new be made gets a stand-in of its own.
fn link_entries(
    from: &Path,
    to: &Path,
    sandbox: &Sandbox,
    redirects: &Redirects,
) -> io::Result<()> {
    fs::create_dir(to)?;
    let Ok(entries) = fs::read_dir(from) else { return Ok(()) };
    for entry in entries.flatten() {
        let real = entry.path();
        let stand_in = to.join(entry.file_name());
        if sandbox.is_frozen(&real) {
            link_entries(&real, &stand_in, sandbox, redirects)?;
        } else {
            let target = redirects.map_path(&real).unwrap_or(real);
            platform::create_symlink(&target, &stand_in, PathKind::of(&target))?;
        }
    }
    Ok(())
}
