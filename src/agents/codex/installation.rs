//! What Codex's own directory and a process's environment say about the service and the payer.

use std::path::Path;

use anyhow::Result;
use base64::Engine;
use base64::engine::general_purpose::URL_SAFE_NO_PAD;
use serde_json::Value;

use super::config::{Config, ROUTING_KEYS, default_dir};
use crate::agents::route::environment::Environment;
use crate::agents::route::files::{read_json, read_text};
use crate::agents::route::variables::{Variables, proxy_settings, select};
use crate::model::{Fingerprint, digest};

/// The variable with a key that only `codex exec` uses. Other sessions go on with their login.
pub const EXEC_KEY_VARIABLE: &str = "CODEX_API_KEY";
/// The variables that choose a service.
const SERVICE_VARIABLES: &[&str] = &[
    "CODEX_*_BASE_URL",
    "CODEX_*_URL_OVERRIDE",
    "CODEX_OSS_*",
    "OPENAI_BASE_URL",
    "OPENAI_ORGANIZATION",
    "OPENAI_PROJECT",
];

/// Holds all in Codex's own directory that bears on the route.
pub struct Installation<'a> {
    environment: &'a Environment<'a>,
    pub dir: &'a Path,
    pub config: Config,
    /// The content of `auth.json`, or null if the provider does not use it.
    login: Value,
}

impl<'a> Installation<'a> {
    /// Reads the config and the login in `dir`.
    pub fn read(dir: &'a Path, environment: &'a Environment) -> Result<Self> {
        let config = Config::read(dir)?;
        let login = if config.uses_login() && config.may_have_login_file() {
            read_json(&dir.join("auth.json"))?
        } else {
            Value::Null
        };
        Ok(Self { environment, dir, config, login })
    }

    /// Returns whether there is an `auth.json` that the provider uses.
    pub fn has_login(&self) -> bool {
        !self.login.is_null()
    }

    /// Returns the id of the ChatGPT workspace that is signed in.
    pub fn workspace(&self) -> Option<&str> {
        self.login["tokens"]["account_id"].as_str()
    }

    /// Returns a digest of the ChatGPT workspace, and of the user within it.
    pub fn account(&self) -> Option<u64> {
        let email = self.id_token_claims().unwrap_or_default()["email"].to_string();
        Some(digest(&[self.workspace()?.as_bytes(), email.as_bytes()]))
    }

    /// Decodes the middle part of the login's JSON web token.
    fn id_token_claims(&self) -> Option<Value> {
        let encoded = self.login["tokens"]["id_token"].as_str()?.split('.').nth(1)?;
        serde_json::from_slice(&URL_SAFE_NO_PAD.decode(encoded).ok()?).ok()
    }

    /// Returns the API key in the login, unless the login is a ChatGPT one.
    pub fn stored_key(&self) -> Option<&str> {
        if self.login["auth_mode"] == "chatgpt" {
            return None;
        }
        self.login["OPENAI_API_KEY"].as_str()
    }

    /// Returns this process's variables that choose a service or a proxy.
    pub fn service_variables(&self) -> Variables {
        let all = &self.environment.variables;
        let mut variables = select(all, SERVICE_VARIABLES);
        variables.extend(proxy_settings(all));
        let has_aws_table = self.config.provider().is_some_and(|table| table.contains_key("aws"));
        if has_aws_table || self.config.provider_name().contains("bedrock") {
            variables.extend(select(all, &["AWS_*"]));
        }
        variables
    }

    /// Returns the variables from which the provider's table takes its key and its headers.
    pub fn provider_credentials(&self) -> Variables {
        let Some(provider) = self.config.provider() else { return Variables::new() };
        let mut names = Vec::from_iter(provider.get("env_key"));
        if let Some(headers) = provider.get("env_http_headers").and_then(toml::Value::as_table) {
            names.extend(headers.values());
        }
        let names: Vec<_> =
            names.into_iter().filter_map(toml::Value::as_str).map(str::to_uppercase).collect();
        select(&self.environment.variables, &names)
    }

    /// Returns the variables from which `codex exec` takes its credentials.
    pub fn exec_credentials(&self) -> Variables {
        let mut variables = self.provider_credentials();
        variables.extend(select(&self.environment.variables, &[EXEC_KEY_VARIABLE]));
        variables
    }

    /// Returns a fingerprint of `variables`, with all in Codex's files that chooses a service.
    pub fn service_fingerprint(&self, variables: &Variables) -> Result<Fingerprint> {
        let mut settings = variables.clone();
        for &key in ROUTING_KEYS {
            if let Some(value) = self.config.get(key) {
                settings.insert(key.into(), value.to_string().into());
            }
        }
        if let Some(provider) = self.config.provider() {
            settings.insert("model_providers".into(), provider.to_string().into());
        }
        // Codex adds the variables in this file to its own.
        let env_file = read_text(&self.dir.join(".env"))?;
        if !env_file.is_empty() {
            settings.insert(".env".into(), env_file.into());
        }
        self.fingerprint(&settings)
    }

    /// Returns a fingerprint of `variables`, with the API key in the login.
    pub fn credential_fingerprint(&self, variables: &Variables) -> Result<Fingerprint> {
        let mut settings = variables.clone();
        if let Some(key) = self.stored_key() {
            settings.insert("auth.json".into(), key.into());
        }
        self.fingerprint(&settings)
    }

    fn fingerprint(&self, settings: &Variables) -> Result<Fingerprint> {
        self.environment.fingerprint(self.dir, &default_dir(&self.environment.user.home), settings)
    }
}
