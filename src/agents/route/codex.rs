//! Codex's route. Its log names only the provider and the account, so a hook also reads Codex's
//! settings, its login and its command line.

use std::collections::BTreeSet;
use std::fs::File;
use std::io::{BufRead, BufReader, Read};
use std::path::{Path, PathBuf};

use anyhow::{Context, Result, bail, ensure};
use base64::Engine;
use base64::engine::general_purpose::URL_SAFE_NO_PAD;
use serde_json::Value;

use super::environment::{matching, proxy_settings, select};
use super::{CHANGED_ACCOUNT, ClientRoute, Environment, Variables, read_json, read_text};
use crate::model::{Fingerprint, RouteEvidence, digest};
use crate::platform;

pub const FOLDER_VARIABLE: &str = "CODEX_HOME";
/// The settings that choose a service and sign in to it, besides the provider's own table.
pub const ROUTING: &[&str] = &[
    "model_provider",
    "openai_base_url",
    "chatgpt_base_url",
    "cli_auth_credentials_store",
    "forced_login_method",
    "forced_chatgpt_workspace_id",
];
const USUAL_PROVIDER: &str = "openai";
/// Only `codex exec` uses this key. Other sessions go on with their login.
const EXEC_KEY: &str = "CODEX_API_KEY";
const SERVICE_VARIABLES: &[&str] = &[
    "CODEX_*_BASE_URL",
    "CODEX_*_URL_OVERRIDE",
    "CODEX_OSS_*",
    "OPENAI_BASE_URL",
    "OPENAI_ORGANIZATION",
    "OPENAI_PROJECT",
];
const HIDDEN_LOGINS: &[&str] = &["CODEX_ACCESS_TOKEN", "OPENAI_IDENTITY_TOKEN_*"];
const REROUTING_FLAGS: &[&str] =
    &["--oss", "--local-provider", "--ignore-user-config", "--remote", "--cloud"];
/// How the names of Codex's own front ends start, in a log.
const OWN_FRONT_ENDS: &[&str] =
    &["codex-tui", "codex_cli_rs", "codex_exec", "codex_vscode", "Codex "];
/// A log's first line holds the model's instructions, some 30 KB.
const LONGEST_HEADER: u64 = 4 << 20;

/// The user's `config.toml`, with the settings of its default profile laid over the rest.
pub struct Config(pub toml::Table);

impl Config {
    pub fn read(folder: &Path) -> Result<Self> {
        let mut config = Self(read_toml(&folder.join("config.toml"))?);
        let name = config.0.get("profile").and_then(toml::Value::as_str);
        let profile = name.and_then(|name| config.profile(name)).cloned();
        config.0.extend(profile.unwrap_or_default());
        Ok(config)
    }

    fn profile(&self, name: &str) -> Option<&toml::Table> {
        self.0.get("profiles")?.get(name)?.as_table()
    }

    pub fn provider_name(&self) -> &str {
        self.0.get("model_provider").and_then(toml::Value::as_str).unwrap_or(USUAL_PROVIDER)
    }

    pub fn has_usual_provider(&self) -> bool {
        self.provider_name() == USUAL_PROVIDER
    }

    /// Returns the table that describes the provider, if the user wrote one.
    pub fn provider(&self) -> Option<&toml::Table> {
        self.0.get("model_providers")?.get(self.provider_name())?.as_table()
    }

    /// Returns whether the login is kept in `auth.json`, and not in the OS keychain.
    pub fn keeps_login_in_file(&self) -> bool {
        let store = self.0.get("cli_auth_credentials_store").and_then(toml::Value::as_str);
        store.is_none_or(|store| store == "file")
    }

    fn uses_login(&self) -> bool {
        let asks_for_it = || self.provider()?.get("requires_openai_auth")?.as_bool();
        self.has_usual_provider() || asks_for_it() == Some(true)
    }
}

fn read_toml(path: &Path) -> Result<toml::Table> {
    // The parser's message is left out, since it may quote a key.
    read_text(path)?.parse().ok().with_context(|| format!("{} is not valid TOML", path.display()))
}

/// All in Codex's folder that bears on the route.
struct Setup<'a> {
    environment: &'a Environment<'a>,
    folder: &'a Path,
    config: Config,
    /// `auth.json`, or null if the provider does not use it.
    login: Value,
}

impl<'a> Setup<'a> {
    fn read(folder: &'a Path, environment: &'a Environment) -> Result<Self> {
        let config = Config::read(folder)?;
        let store = config.0.get("cli_auth_credentials_store").and_then(toml::Value::as_str);
        // With `auto`, Codex deletes the file when it takes to the keychain.
        let reads_file = config.keeps_login_in_file() || store == Some("auto");
        let login = if config.uses_login() && reads_file {
            read_json(&folder.join("auth.json"))?
        } else {
            Value::Null
        };
        Ok(Self { environment, folder, config, login })
    }

    fn workspace(&self) -> Option<&str> {
        self.login["tokens"]["account_id"].as_str()
    }

    /// Returns a digest of the ChatGPT workspace, and of the user within it.
    fn account(&self) -> Option<u64> {
        let claims = || {
            let encoded = self.login["tokens"]["id_token"].as_str()?.split('.').nth(1)?;
            serde_json::from_slice::<Value>(&URL_SAFE_NO_PAD.decode(encoded).ok()?).ok()
        };
        let email = claims().unwrap_or_default()["email"].to_string();
        Some(digest(&[self.workspace()?.as_bytes(), email.as_bytes()]))
    }

    fn stored_key(&self) -> Option<&str> {
        if self.login["auth_mode"] == "chatgpt" {
            return None;
        }
        self.login["OPENAI_API_KEY"].as_str()
    }

    fn service_variables(&self) -> Variables {
        let own = &self.environment.variables;
        let mut variables = select(own, SERVICE_VARIABLES);
        variables.extend(proxy_settings(own));
        let has_aws_table = self.config.provider().is_some_and(|table| table.contains_key("aws"));
        if has_aws_table || self.config.provider_name().contains("bedrock") {
            variables.extend(select(own, &["AWS_*"]));
        }
        variables
    }

    /// Returns the variables from which the provider's table takes its key and its headers.
    fn provider_credentials(&self) -> Variables {
        let Some(provider) = self.config.provider() else { return Variables::new() };
        let headers = provider.get("env_http_headers").and_then(toml::Value::as_table);
        let names =
            headers.into_iter().flat_map(toml::Table::values).chain(provider.get("env_key"));
        let names: Vec<_> = names.filter_map(|name| Some(name.as_str()?.to_uppercase())).collect();
        select(&self.environment.variables, &Vec::from_iter(names.iter().map(String::as_str)))
    }

    fn exec_credentials(&self) -> Variables {
        let mut variables = self.provider_credentials();
        variables.extend(select(&self.environment.variables, &[EXEC_KEY]));
        variables
    }

    fn service_fingerprint(&self, variables: &Variables) -> Result<Fingerprint> {
        let mut settings = variables.clone();
        for (name, value) in ROUTING.iter().filter_map(|name| self.config.0.get_key_value(*name)) {
            settings.insert(name.clone(), value.to_string().into());
        }
        if let Some(provider) = self.config.provider() {
            settings.insert("model_providers".into(), provider.to_string().into());
        }
        // Codex adds the variables in this file to its own.
        let added = read_text(&self.folder.join(".env"))?;
        if !added.is_empty() {
            settings.insert(".env".into(), added.into());
        }
        self.fingerprint(&settings)
    }

    fn credential_fingerprint(&self, variables: &Variables) -> Result<Fingerprint> {
        let mut settings = variables.clone();
        if let Some(key) = self.stored_key() {
            settings.insert("auth.json".into(), key.into());
        }
        self.fingerprint(&settings)
    }

    fn fingerprint(&self, settings: &Variables) -> Result<Fingerprint> {
        self.environment.fingerprint(self.folder, &usual_folder(self.environment), settings)
    }

    /// Fails if Codex was started with an option that chooses another route than its settings do.
    fn check_options(&self, arguments: &[String]) -> Result<()> {
        for flag in REROUTING_FLAGS {
            let is_given = arguments.iter().any(|word| word.split('=').next() == Some(flag));
            ensure!(!is_given, "the session was started with {flag}");
        }
        for setting in values_of(arguments, "-c", "--config") {
            let key = setting.split(['=', '.']).next().unwrap_or_default().trim();
            ensure!(!is_routing(key), "the session was started with its own {key}");
        }
        for name in values_of(arguments, "-p", "--profile") {
            let mut profile = read_toml(&self.folder.join(format!("{name}.config.toml")))?;
            profile.extend(self.config.profile(name).cloned().unwrap_or_default());
            ensure!(
                !profile.keys().any(|key| is_routing(key)),
                "the session was started with a profile that chooses its own service"
            );
        }
        Ok(())
    }

    /// Fails if the session's log names another provider or account than the settings do, as it
    /// does when an editor chose them, or when they changed after Codex had started.
    fn check_log(&self, log: &Path, arguments: &[String]) -> Result<()> {
        let header = log_header(log).context("the session's log cannot be read")?;
        let session = &header["payload"];
        ensure!(
            session["model_provider"] == self.config.provider_name(),
            "the session used another provider than Codex's settings name"
        );
        // A program that drives Codex as a server can send it settings that are written nowhere.
        let is_server = arguments.iter().any(|word| word.ends_with("-server"));
        let driver = session["originator"].as_str().unwrap_or_default();
        ensure!(
            !is_server || OWN_FRONT_ENDS.iter().any(|own| driver.starts_with(own)),
            "another program ran the session, and may have chosen its service"
        );
        if let Some(creator) = session["creator_account_id"].as_str()
            && !self.login.is_null()
        {
            ensure!(self.workspace() == Some(creator), CHANGED_ACCOUNT);
        }
        Ok(())
    }
}

fn is_routing(key: &str) -> bool {
    ROUTING.contains(&key) || ["model_providers", "profile", "profiles"].contains(&key)
}

/// Returns the values of an option, in each of the forms `-c X`, `-cX`, `-c=X` and `--config=X`.
fn values_of<'a>(arguments: &'a [String], short: &str, long: &str) -> Vec<&'a str> {
    let mut values = Vec::new();
    for (index, word) in arguments.iter().enumerate() {
        if word == short || word == long {
            values.extend(arguments.get(index + 1).map(String::as_str));
        } else if let Some(rest) = word.strip_prefix(long) {
            values.extend(rest.strip_prefix('='));
        } else if let Some(rest) = word.strip_prefix(short) {
            values.push(rest.trim_start_matches('='));
        }
    }
    values
}

/// Returns whether the subcommand is `exec`. `None` means that the word may be something else, such
/// as an option's value or a prompt.
fn is_exec(arguments: &[String]) -> Option<bool> {
    match arguments.iter().position(|word| ["exec", "e", "review"].contains(&word.as_str())) {
        Some(1) => Some(true),
        Some(_) => None,
        None => Some(false),
    }
}

fn log_header(log: &Path) -> Option<Value> {
    // Opening a pipe would hang.
    let file = log.is_file().then(|| File::open(log))?.ok()?;
    let mut line = Vec::new();
    BufReader::new(file.take(LONGEST_HEADER)).read_until(b'\n', &mut line).ok()?;
    serde_json::from_slice(&line).ok()
}

fn usual_folder(environment: &Environment) -> PathBuf {
    environment.user.home.join(".codex")
}

fn own_folder(environment: &Environment) -> PathBuf {
    let named = environment.variables.get(FOLDER_VARIABLE).filter(|folder| !folder.is_empty());
    named.map_or_else(|| usual_folder(environment), PathBuf::from)
}

/// Returns whether a project's own settings choose a service, which some versions of Codex obey.
pub fn is_rerouted_by(project: &Path) -> bool {
    let config = read_toml(&project.join(".codex").join("config.toml")).unwrap_or_default();
    config.keys().any(|key| is_routing(key))
}

pub(super) fn observe(log: &Path, environment: &Environment) -> Result<RouteEvidence> {
    let folder = std::path::absolute(own_folder(environment))?;
    let setup = Setup::read(&folder, environment)?;
    let arguments = platform::arguments_of_ancestor("codex")
        .context("whydid cannot see the options that Codex was started with")?;
    setup.check_options(&arguments)?;
    setup.check_log(log, &arguments)?;
    if let Some(name) = select(&environment.variables, HIDDEN_LOGINS).keys().next() {
        bail!("whydid cannot tell whose account {name} signs in to");
    }

    let credentials = if is_exec(&arguments) == Some(false) {
        setup.provider_credentials()
    } else {
        setup.exec_credentials()
    };
    let has_exec_key = credentials.contains_key(EXEC_KEY);
    ensure!(
        !has_exec_key || is_exec(&arguments) == Some(true),
        "whydid cannot tell whether the session used {EXEC_KEY}"
    );
    let is_payer_known = setup.account().is_some() || setup.stored_key().is_some() || has_exec_key;
    ensure!(
        is_payer_known || !setup.config.uses_login(),
        "Codex's login is not in its auth.json, so whydid cannot tell whose it is"
    );
    Ok(RouteEvidence {
        folders: BTreeSet::from([folder.to_string_lossy().into_owned()]),
        accounts: setup.account().into_iter().collect(),
        service_settings: BTreeSet::from([setup.service_fingerprint(&setup.service_variables())?]),
        credential_settings: BTreeSet::from([setup.credential_fingerprint(&credentials)?]),
        ..RouteEvidence::default()
    })
}

pub(super) fn resolve(
    evidence: &RouteEvidence,
    folder: &Path,
    environment: &Environment,
) -> Result<ClientRoute> {
    let setup = Setup::read(folder, environment)?;
    ensure!(super::single(&evidence.accounts)?.copied() == setup.account(), CHANGED_ACCOUNT);
    let services = [Variables::new(), setup.service_variables()];
    let credentials = [Variables::new(), setup.provider_credentials(), setup.exec_credentials()];

    let mut variables = environment.basics();
    variables.extend(matching(&evidence.service_settings, services, |candidate| {
        setup.service_fingerprint(candidate)
    })?);
    variables.extend(matching(&evidence.credential_settings, credentials, |candidate| {
        setup.credential_fingerprint(candidate)
    })?);
    variables.insert(FOLDER_VARIABLE.to_owned(), folder.into());
    Ok(ClientRoute { folder: folder.to_owned(), variables, needs_plan: false })
}

/// Returns the route of a Codex that the user chose as the provider, which is this process's own.
pub fn inherited(environment: &Environment) -> ClientRoute {
    let variables = environment.variables.clone();
    ClientRoute { folder: own_folder(environment), variables, needs_plan: false }
}
