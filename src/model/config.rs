use std::time::Duration;

use serde::de::IgnoredAny;
use serde::{Deserialize, Serialize};

use super::AiConfig;

/// `.whydid/config.json`. A cloned project may bring its own, so nothing here may choose a URL,
/// receive a key, run a command unasked or name a path outside the project.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
#[serde(default, deny_unknown_fields)]
pub struct Config {
    /// Larger files are named as unprotected instead of being recorded.
    pub max_file_mib: u64,
    /// How much the history may grow beyond its first snapshot.
    pub budget_mib: u64,
    /// The pause that ends a burst of hand edits.
    pub quiet_ms: u64,
    /// Gitignore-style patterns to record although they are ignored.
    pub include: Vec<String>,
    /// Gitignore-style patterns never to record, even if git tracks them.
    pub exclude: Vec<String>,
    /// What `test` and `bisect` run in the root. The user is asked before it first runs.
    pub test_command: Option<String>,
    /// How long each run of a bisect may take.
    pub test_timeout_s: u64,
    /// Scan on a timer, for a mount on which native watching misses changes.
    pub poll: bool,
    /// After an undo or a restore, tell the agent what was taken out.
    pub tell_agents: bool,
    /// The dashboard's colours: `auto`, a built-in theme, or one of the user's own.
    pub theme: String,
    /// Whether the dashboard takes clicks and the wheel.
    pub mouse: bool,
    /// No longer a setting. The config of every history from before `whydid context` has the key.
    #[serde(skip_serializing)]
    pub context_files: IgnoredAny,
    pub ai: AiConfig,
}

impl Default for Config {
    fn default() -> Self {
        Self {
            max_file_mib: 64,
            budget_mib: 2048,
            quiet_ms: 3000,
            include: Vec::new(),
            exclude: Vec::new(),
            test_command: None,
            test_timeout_s: 600,
            poll: false,
            tell_agents: true,
            theme: "auto".into(),
            mouse: true,
            context_files: IgnoredAny,
            ai: AiConfig::default(),
        }
    }
}

impl Config {
    pub fn max_file_bytes(&self) -> u64 {
        self.max_file_mib.saturating_mul(1 << 20)
    }

    pub fn quiet_period(&self) -> Duration {
        Duration::from_millis(self.quiet_ms)
    }
}
