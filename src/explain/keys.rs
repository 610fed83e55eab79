//! API keys and the licence: in the OS keychain, or in an owner-only file where there is none.

use std::collections::BTreeMap;
use std::path::PathBuf;

use anyhow::{Context, Result, bail, ensure};
use serde::{Deserialize, Serialize};

use super::outside::{Outside, lock_beside, read_json, write_json};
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

pub(super) fn key_variable(provider: Provider) -> Option<&'static str> {
    match provider {
        Provider::Anthropic => Some("ANTHROPIC_API_KEY"),
        Provider::Openai => Some("OPENAI_API_KEY"),
        _ => None,
    }
}

impl Outside {
    /// Where the provider's key would come from. The key itself is not read.
    pub fn key_place(&self, provider: Provider) -> Result<Option<KeyPlace>> {
        if let Some(name) = key_variable(provider).filter(|name| self.var(name).is_some()) {
            return Ok(Some(KeyPlace::Variable(name)));
        }
        Ok(self.read_key_file()?.get(provider.name()).map(|kept| self.place_of(kept)))
    }

    pub fn set_key(&self, provider: Provider, key: &str) -> Result<KeyPlace> {
        ensure!(key_variable(provider).is_some(), "only anthropic and openai take a key");
        let key = key.trim_start_matches('\u{feff}').trim();
        check_key(key)?;
        let place = self.keep_secret(provider.name(), key)?;
        super::ai::forgive_failures(self)?;
        Ok(place)
    }

    /// Whether there was one.
    pub fn remove_key(&self, provider: Provider) -> Result<bool> {
        self.drop_secret(provider.name())
    }

    pub(super) fn key(&self, provider: Provider) -> Result<Option<String>> {
        let key = match key_variable(provider).and_then(|name| self.var(name)) {
            Some(key) => Some(key.to_owned()),
            None => self.secret(provider.name())?,
        };
        key.as_deref().map(check_key).transpose()?;
        Ok(key)
    }

    pub(super) fn secret(&self, name: &str) -> Result<Option<String>> {
        match self.read_key_file()?.remove(name) {
            None => Ok(None),
            Some(Kept::Here(secret)) => Ok(Some(secret)),
            Some(Kept::Keychain) => match self.keychain(name)?.get_password() {
                Err(keyring::Error::NoEntry) => Ok(None),
                read => read.map(Some).context("cannot read the OS keychain; unlock it"),
            },
        }
    }

    pub(super) fn keep_secret(&self, name: &str, secret: &str) -> Result<KeyPlace> {
        let kept = match self.keychain(name).is_ok_and(|entry| entry.set_password(secret).is_ok()) {
            true => Kept::Keychain,
            false => Kept::Here(secret.to_owned()),
        };
        let place = self.place_of(&kept);
        let _lock = lock_beside(&self.key_file())?;
        let mut file = self.read_key_file()?;
        file.insert(name.to_owned(), kept);
        write_json(&self.key_file(), &file)?;
        Ok(place)
    }

    pub(super) fn drop_secret(&self, name: &str) -> Result<bool> {
        let _lock = lock_beside(&self.key_file())?;
        let mut file = self.read_key_file()?;
        match file.remove(name) {
            None => return Ok(false),
            Some(Kept::Here(_)) => {}
            Some(Kept::Keychain) => match self.keychain(name)?.delete_credential() {
                Ok(()) | Err(keyring::Error::NoEntry) => {}
                Err(error) => bail!("cannot remove it from the OS keychain: {error}"),
            },
        }
        write_json(&self.key_file(), &file).map(|()| true)
    }

    fn keychain(&self, name: &str) -> Result<keyring::Entry> {
        ensure!(
            !self.is_off("WHYDID_KEYCHAIN"),
            "it is in the keychain, and WHYDID_KEYCHAIN is off"
        );
        keyring::Entry::new(SERVICE, name).context(
            "it is in the OS keychain, which this session cannot reach; store it again here",
        )
    }

    fn key_file(&self) -> PathBuf {
        self.dirs.config.join("keys.json")
    }

    fn read_key_file(&self) -> Result<KeyFile> {
        // The cause is left out, since a parser's message may quote the file.
        let path = self.key_file();
        read_json(&path).map_err(|error| anyhow::anyhow!(error.to_string()))
    }

    fn place_of(&self, kept: &Kept) -> KeyPlace {
        match kept {
            Kept::Keychain => KeyPlace::Keychain,
            Kept::Here(_) => KeyPlace::File(self.key_file()),
        }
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
        let outside = Outside::sealed(UserDirs::under(home.path()));
        let place = outside.set_key(Provider::Openai, "stored\r\n").unwrap();
        assert_eq!(place, KeyPlace::File(outside.key_file()));
        #[cfg(unix)]
        {
            use std::os::unix::fs::PermissionsExt;
            assert_eq!(outside.key_file().metadata().unwrap().permissions().mode() & 0o777, 0o600);
        }
        assert_eq!(outside.key(Provider::Openai).unwrap().as_deref(), Some("stored"));
        assert_eq!(outside.key(Provider::Anthropic).unwrap(), None);
        let exported = outside.clone().with("OPENAI_API_KEY", "exported");
        assert_eq!(exported.key(Provider::Openai).unwrap().as_deref(), Some("exported"));
        assert!(outside.remove_key(Provider::Openai).unwrap());
        assert_eq!(outside.key_place(Provider::Openai).unwrap(), None);
    }

    #[test]
    fn a_damaged_key_file_is_not_quoted() {
        let home = tempfile::tempdir().unwrap();
        let outside = Outside::sealed(UserDirs::under(home.path()));
        write_json(&outside.key_file(), &serde_json::json!({"openai": "hunter2"})).unwrap();
        let error = format!("{:#}", outside.key(Provider::Openai).unwrap_err());
        assert!(error.contains("keys.json") && !error.contains("hunter2"), "{error}");
    }
}
