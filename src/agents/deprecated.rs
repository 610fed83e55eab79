//! Wrappers for callers that do not use the table of adapters yet.
#![allow(deprecated)]

use super::hook::format::Format;

#[allow(non_upper_case_globals)]
impl Format {
    #[deprecated(note = "use \"claude\".parse::<Format>()")]
    pub const Claude: Self = Self(super::claude::ADAPTER.hooks);
    #[deprecated(note = "use \"codex\".parse::<Format>()")]
    pub const Codex: Self = Self(super::codex::ADAPTER.hooks);
    #[deprecated(note = "use \"cursor\".parse::<Format>()")]
    pub const Cursor: Self = Self(super::cursor::ADAPTER.hooks);
    #[deprecated(note = "use \"generic\".parse::<Format>()")]
    pub const Generic: Self = Self(super::generic::HOOKS);
}

pub mod transcript {
    use std::io;
    use std::path::{Path, PathBuf};

    use crate::agents::claude::transcript::{location, reader};
    use crate::agents::log::LogUpdate;
    use crate::model::{Time, TranscriptCursor, UserDirs};

    #[deprecated(note = "use agents::log::LogUpdate")]
    pub type News = LogUpdate;

    #[deprecated(note = "use Log::root and Log::parent_dirs of each of agents::logs()")]
    pub fn projects_folder(user: &UserDirs) -> PathBuf {
        location::projects_dir(user)
    }

    #[deprecated(note = "use Log::dirs of each of agents::logs()")]
    pub fn folders(user: &UserDirs, roots: &[PathBuf]) -> Vec<PathBuf> {
        location::dirs(user, roots)
    }

    #[deprecated(note = "use Log::classify")]
    pub fn may_belong(dir: &Path, root: &Path) -> bool {
        location::may_belong(dir, root)
    }

    #[deprecated(note = "use Log::files")]
    pub fn files(dir: &Path, since: Time) -> Vec<(PathBuf, u64)> {
        location::files(dir, since).into_iter().map(|file| (file.path, file.length)).collect()
    }

    #[deprecated(note = "use Log::read, which also adds the agent's directory to each route")]
    pub fn read(
        path: &Path,
        cursor: &mut TranscriptCursor,
        is_ours: &dyn Fn(&Path) -> bool,
    ) -> io::Result<LogUpdate> {
        reader::read(path, cursor, is_ours)
    }
}

pub mod claude {
    use crate::agents::route::{self, ClientRoute, Environment};

    #[deprecated(note = "use route::inherited(provider.name(), environment)")]
    pub fn inherited(environment: &Environment) -> anyhow::Result<ClientRoute> {
        route::inherited("claude", environment)
    }
}

pub mod codex {
    use crate::agents::route::{self, ClientRoute, Environment};

    #[deprecated(note = "use agents::codex::Config")]
    pub type Config = crate::agents::codex::Config;
    #[deprecated(note = "use agents::codex::DIR_VARIABLE")]
    pub const FOLDER_VARIABLE: &str = crate::agents::codex::DIR_VARIABLE;
    #[deprecated(note = "use agents::codex::ROUTING_KEYS")]
    pub const ROUTING: &[&str] = crate::agents::codex::ROUTING_KEYS;

    #[deprecated(note = "use route::inherited(provider.name(), environment)")]
    pub fn inherited(environment: &Environment) -> ClientRoute {
        route::inherited("codex", environment).expect("Codex's own route reads no file")
    }

    #[deprecated(note = "use route::is_rerouted_by(agent, project)")]
    pub fn is_rerouted_by(project: &std::path::Path) -> bool {
        route::is_rerouted_by("codex", project)
    }
}
