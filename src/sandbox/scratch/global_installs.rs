//! Finds the places outside the project that an install in the scratch copy could write to.

use std::fs;
use std::path::{Path, PathBuf};

use super::env_paths::{absolute_path, search_path};
use super::python;
use crate::sandbox::request::Environment;

/// The programs whose installation takes global packages.
const INTERPRETERS: [&str; 6] = ["python3", "python", "pip", "node", "npm", "ruby"];

/// The directories below the home that hold Python's user site, and the packages that Yarn, pnpm,
/// Bun and Volta link.
const USER_INSTALLS: [&str; 8] = [
    ".local/bin",
    "Library/Python",
    ".config/yarn/link",
    ".config/yarn/global",
    ".local/share/pnpm/global",
    "Library/pnpm/global",
    ".bun/install/global",
    ".volta/tools/image",
];

/// Lists the directories that `pip install -e .`, `npm link` and the like would change.
pub fn global_installs(environment: &Environment) -> Vec<PathBuf> {
    let mut installs = Installs::default();
    // Debian's Python and Node install there, although they lie in `/usr/bin`.
    installs.prefixes.push(PathBuf::from("/usr/local"));
    for dir in search_path(environment) {
        installs.add_from_search_path(&dir);
    }
    installs.add_from_variables(environment);
    let home = absolute_path(environment, "HOME");
    if let Some(home) = &home {
        installs.add_from_home(home);
    }

    let Installs { mut dirs, prefixes } = installs;
    for prefix in prefixes {
        dirs.extend(["bin", "lib", "lib64"].map(|name| prefix.join(name)));
    }
    dirs.retain(|dir| dir.exists());
    if let Some(home) = home {
        // This one need not exist: pip makes the user site when it first needs one.
        dirs.push(home.join(".local/lib"));
    }
    dirs
}

/// The places that have been found so far, which may not exist.
#[derive(Default)]
struct Installs {
    /// The directories that installs change.
    dirs: Vec<PathBuf>,
    /// The directories whose `bin` and `lib` installs change.
    prefixes: Vec<PathBuf>,
}

impl Installs {
    /// Adds the installs that a directory on the `PATH` belongs to.
    fn add_from_search_path(&mut self, dir: &Path) {
        let Some(prefix) = dir.parent() else { return };
        if python::is_environment(prefix) {
            self.dirs.push(prefix.to_owned());
        }
        // pyenv, rbenv, asdf and mise keep the real interpreters beside their shims.
        if dir.ends_with("shims") {
            self.dirs.extend([prefix.join("versions"), prefix.join("installs")]);
        }
        if prefix.join("lib/node_modules").is_dir() {
            self.prefixes.push(prefix.to_owned());
        }
        for name in INTERPRETERS {
            let Ok(program) = dunce::canonicalize(dir.join(name)) else { continue };
            self.prefixes.push(prefix.to_owned());
            if let Some(real_prefix) = program.parent().and_then(Path::parent) {
                self.prefixes.push(real_prefix.to_owned());
            }
        }
    }

    /// Adds the installs that environment variables name.
    fn add_from_variables(&mut self, environment: &Environment) {
        for name in ["PYTHONUSERBASE", "NPM_CONFIG_PREFIX", "npm_config_prefix"] {
            if let Some(prefix) = absolute_path(environment, name) {
                self.prefixes.push(prefix);
            }
        }
        for (name, below) in [("PNPM_HOME", "global"), ("MAMBA_ROOT_PREFIX", "envs")] {
            if let Some(root) = absolute_path(environment, name) {
                self.dirs.push(root.join(below));
            }
        }
    }

    /// Adds the installs in the user's home, and those that files there name.
    fn add_from_home(&mut self, home: &Path) {
        self.dirs.extend(USER_INSTALLS.map(|below| home.join(below)));
        if let Some(prefix) = npm_prefix(home) {
            self.prefixes.push(prefix);
        }
        // `conda run --name` reaches an environment that is not active.
        let listed = fs::read_to_string(home.join(".conda/environments.txt")).unwrap_or_default();
        self.dirs
            .extend(listed.lines().map(PathBuf::from).filter(|dir| python::is_environment(dir)));
    }
}

/// Reads the directory for global packages from the user's `.npmrc`.
fn npm_prefix(home: &Path) -> Option<PathBuf> {
    let settings = fs::read_to_string(home.join(".npmrc")).ok()?;
    let mut pairs = settings.lines().filter_map(|line| line.split_once('='));
    let (_, value) = pairs.rfind(|(key, _)| key.trim() == "prefix")?;
    Some(home.join(value.trim().trim_start_matches("~/").trim_start_matches("${HOME}/")))
}
