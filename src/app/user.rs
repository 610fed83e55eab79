//! Finds the user's own directories in this process's environment.

use std::env;
use std::path::{Path, PathBuf};

use crate::model::UserDirs;
use crate::platform;

pub use crate::engine::project::check_user_dirs;

/// Returns the user's directories, as the environment names them or else in their usual places.
pub fn user_dirs() -> UserDirs {
    let usual = UserDirs::under(&env::home_dir().unwrap_or_else(env::temp_dir));
    let xdg_config = absolute_path_in("XDG_CONFIG_HOME").unwrap_or(usual.home.join(".config"));
    let git_dir = xdg_config.join("git");
    UserDirs {
        claude: absolute_path_in("CLAUDE_CONFIG_DIR").unwrap_or(usual.claude),
        config: own_dir("XDG_CONFIG_HOME", "APPDATA").unwrap_or(usual.config),
        state: own_dir("XDG_STATE_HOME", "LOCALAPPDATA").unwrap_or(usual.state),
        git_configs: git_configs(&git_dir, &usual.home),
        git_ignore: git_dir.join("ignore"),
        is_elevated: platform::is_elevated(),
        home: usual.home,
    }
}

/// Returns the path in an environment variable, if it is absolute.
fn absolute_path_in(variable: &str) -> Option<PathBuf> {
    env::var_os(variable).map(PathBuf::from).filter(|path| path.is_absolute())
}

/// Returns whydid's directory below the one that an XDG variable names, or on Windows its equivalent.
fn own_dir(xdg_variable: &str, windows_variable: &str) -> Option<PathBuf> {
    let mut parent = absolute_path_in(xdg_variable);
    if parent.is_none() && cfg!(windows) {
        parent = absolute_path_in(windows_variable);
    }
    Some(parent?.join("whydid"))
}

/// Lists the system's and the user's git config files, weakest first.
fn git_configs(xdg_dir: &Path, home: &Path) -> Vec<PathBuf> {
    const SYSTEM: &[&str] = if cfg!(windows) {
        &["C:/Program Files/Git/etc/gitconfig"]
    } else {
        &["/etc/gitconfig", "/usr/local/etc/gitconfig", "/opt/homebrew/etc/gitconfig"]
    };
    let mut files = Vec::new();
    let skip_system = env::var("GIT_CONFIG_NOSYSTEM").unwrap_or_default();
    if ["", "0", "false", "no", "off"].contains(&skip_system.as_str()) {
        match env::var_os("GIT_CONFIG_SYSTEM") {
            Some(file) => files.push(file.into()),
            None => files.extend(SYSTEM.iter().map(PathBuf::from)),
        }
    }
    match env::var_os("GIT_CONFIG_GLOBAL") {
        Some(file) => files.push(file.into()),
        None => files.extend([xdg_dir.join("config"), home.join(".gitconfig")]),
    }
    files
}
