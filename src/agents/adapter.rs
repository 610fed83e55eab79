//! The description of one agent.

use std::fmt;
use std::path::Path;

use anyhow::Result;

use super::hook::call::Hooks;
use super::log::Log;
use super::route::client::Routing;
use super::setup::command::Program;
use super::setup::method::Setup;

/// Holds all that whydid knows about one agent.
pub struct Adapter {
    /// The agent's id, on the command line, in JSON and in the history.
    pub name: &'static str,
    /// The agent's name in a sentence.
    pub title: &'static str,
    /// The names of the directories in which the agent keeps its settings for a project.
    pub settings_dirs: &'static [&'static str],
    pub instruction_file: InstructionFile,
    pub variables: VariableNames,
    pub hooks: Hooks,
    pub setup: Setup,
    /// What the user must do before the agent runs whydid's hooks, worded to follow "once you".
    pub approval: &'static str,
    /// The agent's transcripts, if whydid can read them. Such an agent is followed without hooks.
    pub log: Option<&'static dyn Log>,
    /// How to tell a session's service and account, if the agent can summarise its own changes.
    pub routing: Option<Routing>,
}

/// Describes a file that an agent reads at the start of each session.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct InstructionFile {
    /// The file's path below the project's root, with `/` between the names.
    pub path: &'static str,
    /// The text that a new file must start with, above whydid's section.
    pub header: &'static str,
}

/// Holds the names of the environment variables that belong to an agent.
pub struct VariableNames {
    /// The variable that moves the agent's own directory, which has its settings and its login.
    pub config_dir: Option<&'static str>,
    /// The variable that tells a hook in which directory the session started.
    pub start_dir: Option<&'static str>,
    /// The variables that the agent exports to its shell, which mark a process as part of a session.
    pub session: &'static [&'static str],
}

impl Adapter {
    /// Returns whether whydid's hooks are in the agent's settings for the project at `root`.
    pub fn is_connected(&self, root: &Path) -> Result<bool> {
        self.setup.is_installed(self.name, root)
    }

    /// Adds hooks that run `program` to the agent's settings. Returns whether a file had to change.
    pub fn connect(&self, root: &Path, program: &Program) -> Result<bool> {
        self.setup.install(self.name, root, program)
    }

    /// Takes whydid's hooks out of the agent's settings. Returns whether a file had to change.
    pub fn disconnect(&self, root: &Path) -> Result<bool> {
        self.setup.uninstall(self.name, root)
    }
}

impl PartialEq for Adapter {
    fn eq(&self, other: &Self) -> bool {
        self.name == other.name
    }
}

impl Eq for Adapter {}

impl fmt::Debug for Adapter {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.debug_tuple("Adapter").field(&self.name).finish()
    }
}
