//! The user's own directories.

use std::path::{Path, PathBuf};

/// The user's directories outside any project. `app` finds them in the environment; tests pass their own.
#[derive(Clone, Debug)]
pub struct UserDirs {
    pub home: PathBuf,
    /// Claude Code's folder, which holds its transcripts.
    pub claude: PathBuf,
    /// whydid's own settings, which no project can set.
    pub config: PathBuf,
    /// whydid's own data.
    pub state: PathBuf,
    /// git's config files for all of this user's repositories, weakest first. They need not exist.
    pub git_configs: Vec<PathBuf>,
    /// The ignore file that git uses where `core.excludesFile` is not set.
    pub git_ignore: PathBuf,
    /// Whether whydid runs as root on behalf of an ordinary user, as under `sudo`.
    pub is_elevated: bool,
}

impl UserDirs {
    /// Returns the usual places below `home`.
    pub fn under(home: &Path) -> Self {
        Self {
            home: home.to_owned(),
            claude: home.join(".claude"),
            config: home.join(".config").join("whydid"),
            state: home.join(".local").join("state").join("whydid"),
            git_configs: vec![home.join(".config/git/config"), home.join(".gitconfig")],
            git_ignore: home.join(".config/git/ignore"),
            is_elevated: false,
        }
    }
}
