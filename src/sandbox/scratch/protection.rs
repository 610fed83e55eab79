//! Whether the system denies a test any write to real files, and which files those are.

use std::path::Path;

use super::global_installs::global_installs;
use super::python;
use crate::engine::project::Engine;
use crate::platform::Sandbox;
use crate::sandbox::request::TestRequest;
use crate::worktree::Repository;

/// What keeps the command from writing to real files, apart from its running in a copy.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
pub enum Protection {
    /// The system's sandbox denies it those writes.
    Sandbox,
    /// This system has no sandbox.
    #[default]
    Unavailable,
    /// The user has turned the sandbox off.
    Declined,
}

impl Protection {
    /// Returns the best protection that this system offers.
    pub fn best_available() -> Self {
        if Sandbox::is_available() { Self::Sandbox } else { Self::Unavailable }
    }

    /// Returns what the user must know before the first run.
    pub fn notice(self) -> &'static str {
        match self {
            Self::Sandbox => {
                "A sandbox denies the tests any write to the real project or its environment."
            }
            Self::Unavailable => {
                "This system has no sandbox, so a test that finds its own way out of the copy can change real files."
            }
            Self::Declined => {
                "The sandbox is off, so a test that finds its own way out of the copy can change real files."
            }
        }
    }
}

/// Returns a sandbox that protects the project, its repository, its history and what is installed.
pub fn sandbox_for(engine: &Engine, test: &TestRequest, scratch: &Path) -> Sandbox {
    let mut protected = vec![engine.root().to_owned(), engine.location().dir().to_owned()];
    let user_state = &engine.user().state;
    if user_state.exists() {
        protected.push(user_state.clone());
    }
    if let Some(repository) = Repository::discover(engine.root()) {
        protected.extend([repository.git_dir, repository.common_dir]);
    }
    protected.extend(python::active_environments(test));
    protected.extend(global_installs(&test.environment));

    let mut sandbox = Sandbox::new(scratch);
    for path in &protected {
        sandbox.protect(path);
    }
    sandbox
}
