//! The licence as this machine keeps it, among the user's other secrets.

use anyhow::{Context, Result};
use serde::{Deserialize, Serialize};

use crate::config::{self, KeyPlace, UserEnv};
use crate::model::Time;

const SECRET_NAME: &str = "license";

/// Holds this machine's activation, as the server last described it.
#[derive(Clone, Serialize, Deserialize)]
pub struct License {
    pub(super) key: String,
    /// The server's id for this machine's slot.
    pub(super) instance: String,
    /// The base URL of the server that activated it.
    pub(super) server: String,
    pub activated: Time,
    pub expires: Option<Time>,
    pub devices_used: Option<u64>,
    pub device_limit: Option<u64>,
}

impl License {
    /// Reads the stored licence, if there is one.
    pub fn load(env: &UserEnv) -> Result<Option<Self>> {
        let stored = config::read_secret(env, SECRET_NAME).context("cannot read the licence")?;
        let Some(json) = stored else { return Ok(None) };
        // The parser's error is left out, since it may quote the key.
        let license = serde_json::from_str(&json)
            .ok()
            .context("the stored licence is damaged; `whydid logout --force` forgets it")?;
        Ok(Some(license))
    }

    /// Stores the licence, and returns where it went.
    pub(super) fn save(&self, env: &UserEnv) -> Result<KeyPlace> {
        config::store_secret(env, SECRET_NAME, &serde_json::to_string(self)?)
    }

    /// Deletes the stored licence, even a damaged one.
    pub(super) fn remove(env: &UserEnv) -> Result<()> {
        config::remove_secret(env, SECRET_NAME)?;
        Ok(())
    }

    /// Returns just enough of the key to recognise it: stars, and up to four of its last characters.
    pub fn key_hint(&self) -> String {
        let length = self.key.chars().count();
        let shown = (length / 4).min(4);
        "****".chars().chain(self.key.chars().skip(length - shown)).collect()
    }

    /// Returns whether the licence ran out before `now`.
    pub fn has_expired(&self, now: Time) -> bool {
        self.expires.is_some_and(|end| end < now)
    }
}
