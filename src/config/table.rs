//! The table of every setting.
//!
//! A row is `/// help` and `name: Type = default, rules;`. `setting.rs` has the types that a setting
//! can have (`SettingType`) and the rules (`Rules`).
//!
//! To add a setting, add its row to `Config`, or to `AiSettings` or `Appearance` if it is about those,
//! and its line to `docs/configuration.md`. It can then be set, listed and checked, and
//! `.on_dashboard(..)` also gives it a row in the settings view.

use std::num::NonZeroU16;
use std::sync::Arc;
use std::time::Duration;

use serde_json::Value;

use super::declare::settings;
use super::file::ConfigFile;
use super::off_because::OffBecause;
use super::setting::{AI_SECTION, Precedence, Rules, Scope, Setting, Trust};
use crate::model::{LARGEST_FILE, Provider};

/// A setting in the project's `config.json`. A cloned project may bring its own, so such a setting
/// may not choose a URL, receive a key, run a command unasked or name a path outside the project.
const PROJECT: Rules = Rules::new(&[Scope::Project]);
/// A setting in either file. The project's value wins.
const BOTH: Rules = Rules::new(&[Scope::Project, Scope::User]);
/// A setting in the `ai` section of either file, which a cloned project cannot choose.
const AI: Rules = BOTH.in_section(AI_SECTION).trust(Trust::UsersChoice { harmless: None });
/// A switch that can only narrow what is sent to a model, so that anyone may set it.
const AI_SWITCH: Rules = BOTH.in_section(AI_SECTION).precedence(Precedence::EitherTurnsOff);
/// A server's address, which only the user's own file can choose.
const USER_URL: Rules = Rules::new(&[Scope::User]).url();

const AI_HEADING: &str = "AI summaries";

// The keys that some rule beyond the table depends on.
pub(super) const INCLUDE: &str = "include";
pub(super) const EXCLUDE: &str = "exclude";
pub(super) const PROVIDER: &str = "ai.provider";
pub(super) const MODEL: &str = "ai.model";
pub(super) const SEND_PROMPT: &str = "ai.send_prompt";
pub(super) const SEND_DIFF: &str = "ai.send_diff";

/// The keys that earlier versions wrote into a config. They mean nothing, and get no warning.
pub(super) const RETIRED_KEYS: &[&str] = &["context_files"];

settings! {
    /// Holds the settings that only a project has. `Engine::config` returns them.
    pub struct Config {
        /// Larger files are named as unprotected instead of being recorded.
        max_file_mib: u64 = 64, PROJECT.at_least(1).at_most(LARGEST_FILE >> 20);
        /// How much the history may grow beyond its first snapshot.
        budget_mib: u64 = 2048, PROJECT;
        /// The pause that ends a burst of hand edits.
        quiet_ms: u64 = 3000, PROJECT;
        /// Gitignore-style patterns to record although they are ignored.
        include: Vec<String> = Vec::new(), PROJECT;
        /// Gitignore-style patterns never to record, even if git tracks them.
        exclude: Vec<String> = Vec::new(), PROJECT;
        /// The command that test and bisect run, in the project's top folder. Left empty, it is detected.
        test_command: Option<String> = None,
            PROJECT.trust(Trust::AskBeforeRunning).on_dashboard("Tests", "Command");
        /// How long each run of a bisect may take.
        test_timeout_s: u64 = 600, PROJECT.at_least(1);
        /// Scan on a timer, for a mount on which native watching misses changes.
        poll: bool = false, PROJECT;
        /// After an undo or a restore, tell the agent what was taken out.
        tell_agents: bool = true, PROJECT;
    } with {
        /// The file that the settings were read from, with its comments and its other keys.
        pub file: Arc<ConfigFile>,
    }

    /// Holds the AI settings in force. `resolve_ai_settings` returns them.
    pub struct AiSettings {
        /// auto has Claude Code and Codex summarise only their own changes, so nobody new sees
        /// your code.
        provider: Provider = Provider::Auto,
            AI.trust(Trust::UsersChoice { harmless: Some("off") })
                .on_dashboard(AI_HEADING, "Provider");
        /// Left empty, the provider's default is used.
        model: Option<String> = None,
            AI.trust(Trust::UsersChoice { harmless: Some("") }).on_dashboard(AI_HEADING, "Model");
        /// The most requests to make in a month.
        monthly_limit: u32 = 2000, AI.on_dashboard(AI_HEADING, "Monthly limit");
        /// Whether a request may hold your prompt and the agent's reply. Secrets are redacted.
        send_prompt: bool = true, AI_SWITCH.on_dashboard(AI_HEADING, "Send prompts");
        /// Whether a request may hold the changed lines. Unchanged source is never sent.
        send_diff: bool = true, AI_SWITCH.on_dashboard(AI_HEADING, "Send diffs");
        /// The most diff that one request holds.
        diff_budget_kib: u16 = 24, AI;
        /// How long one request may take, with its retries.
        timeout_seconds: NonZeroU16 = const { NonZeroU16::new(120).expect("it is not zero") }, AI;
        /// A gateway or a local model to use in place of Anthropic's API.
        anthropic_base_url: Option<String> = None, USER_URL;
        /// A gateway or a local model to use in place of OpenAI's API.
        openai_base_url: Option<String> = None, USER_URL;
    } with {
        /// Why the provider is off, if it is off although no config file says so.
        pub off_because: Option<OffBecause>,
        /// What the project's config asks for and does not get, since this user did not put it there.
        pub ignored: Vec<(String, Value)>,
    }

    /// Holds the dashboard's settings in force. `resolve_appearance` returns them.
    pub struct Appearance {
        /// auto follows the terminal's background. A terminal with 16 colours always gets ansi.
        theme: String = "auto".to_owned(), BOTH.on_dashboard("Look", "Theme");
        /// With this off, the terminal's own text selection works without Shift.
        mouse: bool = true, BOTH.on_dashboard("Look", "Mouse");
    }
}

/// Returns the setting with this dotted key.
pub fn find_setting(key: &str) -> Option<&'static Setting> {
    SETTINGS.iter().find(|setting| setting.key == key)
}

impl Config {
    /// Returns the settings in a project's file, with the default for each that it lacks.
    pub fn of(file: ConfigFile) -> Self {
        let config = Self::from_values(&file.values);
        Self { file: Arc::new(file), ..config }
    }

    /// Returns the size above which a file is not recorded.
    pub fn max_file_bytes(&self) -> u64 {
        self.max_file_mib.saturating_mul(1 << 20)
    }

    /// Returns the pause that ends a burst of hand edits.
    pub fn quiet_period(&self) -> Duration {
        Duration::from_millis(self.quiet_ms)
    }
}

impl AiSettings {
    /// Returns the most bytes of diff that one request holds.
    pub fn diff_budget_bytes(&self) -> usize {
        usize::from(self.diff_budget_kib) << 10
    }

    /// Returns how long one request may take, with its retries.
    pub fn timeout(&self) -> Duration {
        Duration::from_secs(self.timeout_seconds.get().into())
    }
}
