use std::path::{Path, PathBuf};

/// The user's folders outside any project. Only front ends read the environment; tests pass their own.
#[derive(Clone, Debug)]
pub struct UserDirs {
    pub home: PathBuf,
    /// Claude Code's folder, which holds its transcripts.
    pub claude: PathBuf,
    /// whydid's own settings, which no project can set.
    pub config: PathBuf,
    /// whydid's own data.
    pub state: PathBuf,
    /// Finds git's ignore file for all of this user's repositories, which takes a moment.
    pub global_ignore: fn() -> Option<PathBuf>,
}

impl UserDirs {
    /// The usual places below `home`.
    pub fn under(home: &Path) -> Self {
        Self {
            home: home.to_owned(),
            claude: home.join(".claude"),
            config: home.join(".config").join("whydid"),
            state: home.join(".local").join("state").join("whydid"),
            global_ignore: || None,
        }
    }
}
