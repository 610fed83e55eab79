//! Keeps API keys and the licence in the OS keychain, or in an owner-only file where there is none.

use std::collections::BTreeMap;
use std::path::PathBuf;

use anyhow::{Context, Result, bail, ensure};
use serde::{Deserialize, Serialize};

use super::state_file::{lock_beside, read_json, write_json};
use super::user_env::{KEYCHAIN_VARIABLE, UserEnv};
use crate::model::Provider;

/// The name under which the keychain files whydid's secrets.
const SERVICE: &str = "whydid";

/// Says where one secret is, as `keys.json` has it.
///
/// The file lists every secret, so the keychain, which may ask the user, is opened only for one that
/// it is known to hold.
#[derive(Serialize, Deserialize)]
#[serde(rename_all = "lowercase")]
enum Stored {
    Keychain,
    Here(String),
}

/// Holds `keys.json`: each secret by its name.
type KeyFile = BTreeMap<String, Stored>;

/// Says where a secret comes from. It displays as the end of a sentence.
#[derive(Clone, Debug, PartialEq, Eq)]
pub enum KeyPlace {
    Variable(&'static str),
    Keychain,
    File(PathBuf),
}

impl std::fmt::Display for KeyPlace {
    fn fmt(&self, f: &mut std::fmt::Formatter<'_>) -> std::fmt::Result {
        match self {
            Self::Variable(name) => f.write_str(name),
            Self::Keychain => f.write_str("the OS keychain"),
            Self::File(path) => write!(f, "{} (owner-only)", path.display()),
        }
    }
}

/// Returns the variable that can hold a provider's key, or `None` if the provider takes no key.
pub fn key_variable(provider: Provider) -> Option<&'static str> {
    match provider {
        Provider::Anthropic => Some("ANTHROPIC_API_KEY"),
        Provider::Openai => Some("OPENAI_API_KEY"),
        _ => None,
    }
}

/// Returns where the provider's key would come from. The key itself is not read.
pub fn key_place(env: &UserEnv, provider: Provider) -> Result<Option<KeyPlace>> {
    if let Some(name) = key_variable(provider).filter(|name| env.var(name).is_some()) {
        return Ok(Some(KeyPlace::Variable(name)));
    }
    Ok(read_key_file(env)?.get(provider.name()).map(|stored| place_of(env, stored)))
}

/// Checks and stores a provider's key, and returns where it went.
pub fn set_key(env: &UserEnv, provider: Provider, key: &str) -> Result<KeyPlace> {
    ensure!(key_variable(provider).is_some(), "only anthropic and openai take a key");
    let key = key.trim_start_matches('\u{feff}').trim();
    check_key(key)?;
    store_secret(env, provider.name(), key)
}

/// Removes a provider's stored key. Returns whether there was one.
pub fn remove_key(env: &UserEnv, provider: Provider) -> Result<bool> {
    remove_secret(env, provider.name())
}

/// Returns a provider's key: the one in its variable, or else the stored one.
pub fn api_key(env: &UserEnv, provider: Provider) -> Result<Option<String>> {
    let key = match key_variable(provider).and_then(|name| env.var(name)) {
        Some(key) => Some(key.to_owned()),
        None => read_secret(env, provider.name())?,
    };
    if let Some(key) = &key {
        check_key(key)?;
    }
    Ok(key)
}

/// Returns the secret that is stored under `name`, if any.
pub fn read_secret(env: &UserEnv, name: &str) -> Result<Option<String>> {
    match read_key_file(env)?.remove(name) {
        None => Ok(None),
        Some(Stored::Here(secret)) => Ok(Some(secret)),
        Some(Stored::Keychain) => match keychain(env, name)?.get_password() {
            Err(keyring::Error::NoEntry) => Ok(None),
            read => read.map(Some).context("cannot read the OS keychain; unlock it"),
        },
    }
}

/// Stores a secret in the keychain, or failing that in the file, and returns where it went.
pub fn store_secret(env: &UserEnv, name: &str, secret: &str) -> Result<KeyPlace> {
    let is_in_keychain = keychain(env, name).is_ok_and(|entry| entry.set_password(secret).is_ok());
    let stored = if is_in_keychain { Stored::Keychain } else { Stored::Here(secret.to_owned()) };
    let place = place_of(env, &stored);
    let _lock = lock_beside(&key_file(env))?;
    let mut file = read_key_file(env)?;
    file.insert(name.to_owned(), stored);
    write_json(&key_file(env), &file)?;
    Ok(place)
}

/// Removes the secret that is stored under `name`. Returns whether there was one.
pub fn remove_secret(env: &UserEnv, name: &str) -> Result<bool> {
    let _lock = lock_beside(&key_file(env))?;
    let mut file = read_key_file(env)?;
    match file.remove(name) {
        None => return Ok(false),
        Some(Stored::Here(_)) => {}
        Some(Stored::Keychain) => match keychain(env, name)?.delete_credential() {
            Ok(()) | Err(keyring::Error::NoEntry) => {}
            Err(error) => bail!("cannot remove it from the OS keychain: {error}"),
        },
    }
    write_json(&key_file(env), &file)?;
    Ok(true)
}

/// Returns the keychain's entry for `name`. An error is worded for a secret that is known to be there.
fn keychain(env: &UserEnv, name: &str) -> Result<keyring::Entry> {
    ensure!(!env.is_off(KEYCHAIN_VARIABLE), "it is in the keychain, and WHYDID_KEYCHAIN is off");
    keyring::Entry::new(SERVICE, name)
        .context("it is in the OS keychain, which this session cannot reach; store it again here")
}

fn key_file(env: &UserEnv) -> PathBuf {
    env.dirs.config.join("keys.json")
}

fn read_key_file(env: &UserEnv) -> Result<KeyFile> {
    // The cause is left out, since a parser's message may quote the file.
    let path = key_file(env);
    read_json(&path).map_err(|error| anyhow::anyhow!(error.to_string()))
}

fn place_of(env: &UserEnv, stored: &Stored) -> KeyPlace {
    match stored {
        Stored::Keychain => KeyPlace::Keychain,
        Stored::Here(_) => KeyPlace::File(key_file(env)),
    }
}

/// Fails unless `key` looks like an API key. The error does not quote it.
fn check_key(key: &str) -> Result<()> {
    let is_key = (1..=4096).contains(&key.len()) && key.bytes().all(|byte| byte.is_ascii_graphic());
    ensure!(is_key, "that is not an API key: a key is one word of plain ASCII characters");
    Ok(())
}

#[cfg(test)]
mod tests {
    use super::*;
    use crate::model::UserDirs;

    #[test]
    fn without_a_keychain_a_key_lives_in_an_owner_only_file_and_the_environment_wins() {
        let home = tempfile::tempdir().unwrap();
        let env = UserEnv::sealed(UserDirs::under(home.path()));
        let place = set_key(&env, Provider::Openai, "stored\r\n").unwrap();
        assert_eq!(place, KeyPlace::File(key_file(&env)));
        #[cfg(unix)]
        {
            use std::os::unix::fs::PermissionsExt;
            assert_eq!(key_file(&env).metadata().unwrap().permissions().mode() & 0o777, 0o600);
        }
        assert_eq!(api_key(&env, Provider::Openai).unwrap().as_deref(), Some("stored"));
        assert_eq!(api_key(&env, Provider::Anthropic).unwrap(), None);
        let exported = env.clone().with("OPENAI_API_KEY", "exported");
        assert_eq!(api_key(&exported, Provider::Openai).unwrap().as_deref(), Some("exported"));
        assert!(remove_key(&env, Provider::Openai).unwrap());
        assert_eq!(key_place(&env, Provider::Openai).unwrap(), None);
    }

    #[test]
    fn a_damaged_key_file_is_not_quoted() {
        let home = tempfile::tempdir().unwrap();
        let env = UserEnv::sealed(UserDirs::under(home.path()));
        write_json(&key_file(&env), &serde_json::json!({"openai": "hunter2"})).unwrap();
        let error = format!("{:#}", api_key(&env, Provider::Openai).unwrap_err());
        assert!(error.contains("keys.json") && !error.contains("hunter2"), "{error}");
    }
}
