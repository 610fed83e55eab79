//! Stores and removes the API keys of the providers that need one, and says where each is.

use anyhow::Result;
use serde::Serialize;

use crate::ai;
use crate::config::{self, KeyPlace, UserEnv};
use crate::model::{Provider, UserDirs};

/// Says where a provider's key comes from. It never holds the key.
#[derive(Clone, Debug, PartialEq, Serialize)]
pub struct KeyView {
    /// The provider that the key is for.
    pub provider: Provider,
    /// A variable's name, the OS keychain or a file. It is `None` if there is no key.
    pub place: Option<String>,
}

impl KeyView {
    fn new(provider: Provider, place: Option<KeyPlace>) -> Self {
        Self { provider, place: place.map(|place| place.to_string()) }
    }
}

/// Returns where the key of each provider that takes one comes from.
pub fn list(user: &UserDirs) -> Result<Vec<KeyView>> {
    let env = UserEnv::of_this_process(user.clone());
    let mut views = Vec::new();
    for provider in Provider::ALL {
        if let Some(view) = look_up(&env, provider)? {
            views.push(view);
        }
    }
    Ok(views)
}

/// Stores a provider's key, and returns where it went. Requests that were paused after failures
/// are tried again.
pub fn store(user: &UserDirs, provider: Provider, key: &str) -> Result<KeyView> {
    let env = UserEnv::of_this_process(user.clone());
    let place = config::set_key(&env, provider, key)?;
    ai::forgive_failures(&env)?;
    Ok(KeyView::new(provider, Some(place)))
}

/// Removes a provider's stored key. The result names a place if a variable still supplies one.
pub fn remove(user: &UserDirs, provider: Provider) -> Result<KeyView> {
    let env = UserEnv::of_this_process(user.clone());
    config::remove_key(&env, provider)?;
    Ok(KeyView::new(provider, config::key_place(&env, provider)?))
}

/// Returns where a provider's key comes from, or `None` if the provider takes no key.
pub(super) fn look_up(env: &UserEnv, provider: Provider) -> Result<Option<KeyView>> {
    if config::key_variable(provider).is_none() {
        return Ok(None);
    }
    Ok(Some(KeyView::new(provider, config::key_place(env, provider)?)))
}
