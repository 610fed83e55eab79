//! Reads the parts of the user's Claude Code settings that bear on a route.

use std::collections::BTreeMap;
use std::ffi::OsStr;
use std::path::{Path, PathBuf};

use anyhow::{Result, bail};
use serde::Deserialize;
use serde_json::Value;

use super::identity::account_digest;
use crate::agents::route::evidence::CHANGED_ACCOUNT;
use crate::agents::route::files::{is_same_dir, read_json};
use crate::agents::route::variables::Variables;

/// The variable that moves Claude Code's own directory.
pub const DIR_VARIABLE: &str = "CLAUDE_CONFIG_DIR";
/// The file in which Claude Code keeps its account and the user's answers.
const STATE_FILE: &str = ".claude.json";

/// Returns Claude Code's own directory where [`DIR_VARIABLE`] is not set.
pub fn default_dir(home: &Path) -> PathBuf {
    home.join(".claude")
}

/// Holds what is read from `settings.json` or from the [`STATE_FILE`].
#[derive(Default, Deserialize)]
#[serde(default, rename_all = "camelCase")]
struct SettingsFile {
    env: BTreeMap<String, Value>,
    api_key_helper: Option<String>,
    oauth_account: Value,
    custom_api_key_responses: Value,
}

/// Holds the user's own settings, as a client that is started now would find them.
pub struct Settings {
    /// The value of [`DIR_VARIABLE`]. Setting it moves the [`STATE_FILE`], even if it names the
    /// default directory.
    pub explicit_dir: Option<PathBuf>,
    /// The settings' `env` entries, which win over a process's own variables.
    pub variables: Variables,
    /// Whether a script of the user's supplies the API key.
    pub has_key_helper: bool,
    /// A digest of the account that is signed in.
    account: Option<u64>,
    /// The ends of the API keys that the user told Claude Code not to use.
    declined_key_ends: Vec<String>,
}

impl Settings {
    /// Reads the settings of a client that has `explicit_dir` in its [`DIR_VARIABLE`].
    pub fn read(explicit_dir: Option<&Path>, home: &Path) -> Result<Self> {
        let state: SettingsFile = read_json(&explicit_dir.unwrap_or(home).join(STATE_FILE))?;
        let dir = explicit_dir.map_or_else(|| default_dir(home), Path::to_owned);
        let settings: SettingsFile = read_json(&dir.join("settings.json"))?;
        let mut variables = Variables::new();
        for (name, value) in state.env.into_iter().chain(settings.env) {
            let text = match value {
                Value::String(text) => text,
                other => other.to_string(),
            };
            variables.insert(name, text.into());
        }
        let organization = state.oauth_account["organizationUuid"].as_str().unwrap_or_default();
        let account = state.oauth_account["accountUuid"].as_str();
        let declined = state.custom_api_key_responses["rejected"].clone();
        Ok(Self {
            explicit_dir: explicit_dir.map(Path::to_owned),
            variables,
            has_key_helper: settings.api_key_helper.is_some_and(|helper| !helper.is_empty()),
            account: account.map(|account| account_digest(account, organization)),
            declined_key_ends: serde_json::from_value(declined).unwrap_or_default(),
        })
    }

    /// Reads the settings of a session that used `dir`. They must be signed in to `account`, if the
    /// session named one.
    pub fn of_session(dir: &Path, account: Option<u64>, home: &Path) -> Result<Self> {
        // A session in the default directory may have had the variable set, or not.
        let mut explicit_dirs = Vec::new();
        if is_same_dir(dir, &default_dir(home)) && home.join(STATE_FILE).exists() {
            explicit_dirs.push(None);
        }
        explicit_dirs.push(Some(dir));
        for explicit_dir in explicit_dirs {
            let settings = Self::read(explicit_dir, home)?;
            if account.is_none() || settings.account == account {
                return Ok(settings);
            }
        }
        bail!(CHANGED_ACCOUNT)
    }

    /// Returns whether the user told Claude Code not to use this API key.
    pub fn has_declined(&self, key: &OsStr) -> bool {
        let key = key.to_string_lossy();
        self.declined_key_ends.iter().any(|end| key.trim().ends_with(end))
    }
}
