//! API keys and the licence: in the OS keychain, or in an owner-only file where there is none.

use std::collections::BTreeMap;
use std::path::PathBuf;

use anyhow::{Context, Result, bail, ensure};
use serde::{Deserialize, Serialize};

use super::user_env::{UserEnv, lock_beside, read_json, write_json};
use crate::model::Provider;

const SERVICE: &str = "whydid";

/// The file lists every secret, so the keychain, which may ask the user, is opened only for one that
/// it is known to hold.
#[derive(Serialize, Deserialize)]
#[serde(rename_all = "lowercase")]
enum Kept {
    Keychain,
    Here(String),
}

type KeyFile = BTreeMap<String, Kept>;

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

pub fn key_variable(provider: Provider) -> Option<&'static str> {
    match provider {
        Provider::Anthropic => Some("ANTHROPIC_API_KEY"),
        Provider::Openai => Some("OPENAI_API_KEY"),
        _ => None,
    }
}

/// Where the provider's key would come from. The key itself is not read.
pub fn key_place(env: &UserEnv, provider: Provider) -> Result<Option<KeyPlace>> {
    if let Some(name) = key_variable(provider).filter(|name| env.var(name).is_some()) {
        return Ok(Some(KeyPlace::Variable(name)));
    }
    Ok(read_key_file(env)?.get(provider.name()).map(|kept| place_of(env, kept)))
}

pub fn set_key(env: &UserEnv, provider: Provider, key: &str) -> Result<KeyPlace> {
    ensure!(key_variable(provider).is_some(), "only anthropic and openai take a key");
    let key = key.trim_start_matches('\u{feff}').trim();
    check_key(key)?;
    let place = store_secret(env, provider.name(), key)?;
    crate::ai::forgive_failures(env)?;
    Ok(place)
}

/// Whether there was one.
pub fn remove_key(env: &UserEnv, provider: Provider) -> Result<bool> {
    remove_secret(env, provider.name())
}

pub fn api_key(env: &UserEnv, provider: Provider) -> Result<Option<String>> {
    let key = match key_variable(provider).and_then(|name| env.var(name)) {
        Some(key) => Some(key.to_owned()),
        None => read_secret(env, provider.name())?,
    };
    key.as_deref().map(check_key).transpose()?;
    Ok(key)
}

pub fn read_secret(env: &UserEnv, name: &str) -> Result<Option<String>> {
    match read_key_file(env)?.remove(name) {
        None => Ok(None),
        Some(Kept::Here(secret)) => Ok(Some(secret)),
        Some(Kept::Keychain) => match keychain(env, name)?.get_password() {
            Err(keyring::Error::NoEntry) => Ok(None),
            read => read.map(Some).context("cannot read the OS keychain; unlock it"),
        },
    }
}

pub fn store_secret(env: &UserEnv, name: &str, secret: &str) -> Result<KeyPlace> {
    let kept = match keychain(env, name).is_ok_and(|entry| entry.set_password(secret).is_ok()) {
        true => Kept::Keychain,
        false => Kept::Here(secret.to_owned()),
    };
    let place = place_of(env, &kept);
    let _lock = lock_beside(&key_file(env))?;
    let mut file = read_key_file(env)?;
    file.insert(name.to_owned(), kept);
    write_json(&key_file(env), &file)?;
    Ok(place)
}

pub fn remove_secret(env: &UserEnv, name: &str) -> Result<bool> {
    let _lock = lock_beside(&key_file(env))?;
    let mut file = read_key_file(env)?;
    match file.remove(name) {
        None => return Ok(false),
        Some(Kept::Here(_)) => {}
        Some(Kept::Keychain) => match keychain(env, name)?.delete_credential() {
            Ok(()) | Err(keyring::Error::NoEntry) => {}
            Err(error) => bail!("cannot remove it from the OS keychain: {error}"),
        },
    }
    write_json(&key_file(env), &file).map(|()| true)
}

fn keychain(env: &UserEnv, name: &str) -> Result<keyring::Entry> {
    ensure!(!env.is_off("WHYDID_KEYCHAIN"), "it is in the keychain, and WHYDID_KEYCHAIN is off");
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

fn place_of(env: &UserEnv, kept: &Kept) -> KeyPlace {
    match kept {
        Kept::Keychain => KeyPlace::Keychain,
        Kept::Here(_) => KeyPlace::File(key_file(env)),
    }
}

fn check_key(key: &str) -> Result<()> {
    let is_key = (1..=4096).contains(&key.len()) && key.bytes().all(|b| b.is_ascii_graphic());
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
        let outside = UserEnv::sealed(UserDirs::under(home.path()));
        let place = set_key(&outside, Provider::Openai, "stored\r\n").unwrap();
        assert_eq!(place, KeyPlace::File(key_file(&outside)));
        #[cfg(unix)]
        {
            use std::os::unix::fs::PermissionsExt;
            assert_eq!(key_file(&outside).metadata().unwrap().permissions().mode() & 0o777, 0o600);
        }
        assert_eq!(api_key(&outside, Provider::Openai).unwrap().as_deref(), Some("stored"));
        assert_eq!(api_key(&outside, Provider::Anthropic).unwrap(), None);
        let exported = outside.clone().with("OPENAI_API_KEY", "exported");
        assert_eq!(api_key(&exported, Provider::Openai).unwrap().as_deref(), Some("exported"));
        assert!(remove_key(&outside, Provider::Openai).unwrap());
        assert_eq!(key_place(&outside, Provider::Openai).unwrap(), None);
    }

    #[test]
    fn a_damaged_key_file_is_not_quoted() {
        let home = tempfile::tempdir().unwrap();
        let outside = UserEnv::sealed(UserDirs::under(home.path()));
        write_json(&key_file(&outside), &serde_json::json!({"openai": "hunter2"})).unwrap();
        let error = format!("{:#}", api_key(&outside, Provider::Openai).unwrap_err());
        assert!(error.contains("keys.json") && !error.contains("hunter2"), "{error}");
    }
}
