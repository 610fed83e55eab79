//! Reads the user's `config.toml` for Codex.

use std::path::{Path, PathBuf};

use anyhow::Result;

use crate::agents::route::files::read_toml;

/// The variable that moves Codex's own directory.
pub const DIR_VARIABLE: &str = "CODEX_HOME";
/// The settings that choose a service and sign in to it, besides the provider's own table.
pub const ROUTING_KEYS: &[&str] = &[
    "model_provider",
    "openai_base_url",
    "chatgpt_base_url",
    "cli_auth_credentials_store",
    "forced_login_method",
    "forced_chatgpt_workspace_id",
];
const DEFAULT_PROVIDER: &str = "openai";

/// Returns Codex's own directory where [`DIR_VARIABLE`] is not set.
pub(super) fn default_dir(home: &Path) -> PathBuf {
    home.join(".codex")
}

/// Returns whether a top-level key of a config can change the route.
pub(super) fn affects_route(key: &str) -> bool {
    ROUTING_KEYS.contains(&key) || ["model_providers", "profile", "profiles"].contains(&key)
}

/// Holds the user's `config.toml`, with the settings of its default profile laid over the rest.
pub struct Config(pub toml::Table);

impl Config {
    /// Reads the config in Codex's own directory. A missing one is empty.
    pub fn read(dir: &Path) -> Result<Self> {
        let mut config = Self(read_toml(&dir.join("config.toml"))?);
        if let Some(name) = config.text("profile")
            && let Some(profile) = config.profile(name).cloned()
        {
            config.0.extend(profile);
        }
        Ok(config)
    }

    /// Returns the value of a top-level key.
    pub fn get(&self, key: &str) -> Option<&toml::Value> {
        self.0.get(key)
    }

    /// Returns the value of a top-level key, if it is a string.
    pub fn text(&self, key: &str) -> Option<&str> {
        self.get(key)?.as_str()
    }

    /// Returns the settings of a named profile.
    pub(super) fn profile(&self, name: &str) -> Option<&toml::Table> {
        self.get("profiles")?.get(name)?.as_table()
    }

    /// Returns the name of the model provider that Codex uses.
    pub fn provider_name(&self) -> &str {
        self.text("model_provider").unwrap_or(DEFAULT_PROVIDER)
    }

    /// Returns whether the provider is Codex's default, OpenAI.
    pub fn has_default_provider(&self) -> bool {
        self.provider_name() == DEFAULT_PROVIDER
    }

    /// Returns the table that describes the provider, if the user wrote one.
    pub fn provider(&self) -> Option<&toml::Table> {
        self.get("model_providers")?.get(self.provider_name())?.as_table()
    }

    /// Returns whether the login is kept in `auth.json`, and not in the OS keychain.
    pub fn keeps_login_in_file(&self) -> bool {
        matches!(self.text("cli_auth_credentials_store"), None | Some("file"))
    }

    /// Returns whether `auth.json`, if there is one, holds the login in use. With the store `auto`,
    /// Codex deletes the file when it moves to the keychain.
    pub(super) fn may_have_login_file(&self) -> bool {
        self.keeps_login_in_file() || self.text("cli_auth_credentials_store") == Some("auto")
    }

    /// Returns whether the provider is paid for with Codex's login.
    pub(super) fn uses_login(&self) -> bool {
        let requires_login = self.provider().and_then(|table| table.get("requires_openai_auth"));
        self.has_default_provider() || requires_login.and_then(toml::Value::as_bool) == Some(true)
    }
}
