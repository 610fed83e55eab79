//! Sets or unsets a setting at the user's request.

use anyhow::{Context, Result};
use serde_json::Value;

use super::edit::with_value;
use super::file::ConfigFile;
use super::project::Project;
use super::setting::{Scope, Setting, Trust};
use super::table::{Config, PROVIDER, find_setting};
use super::user_config::{read_user_config, write_user_config};
use super::{kept_off, trust};
use crate::model::{Provider, UserDirs};

/// Sets one of the project's settings from what the user typed, or with `None` unsets it. Returns
/// the value that was stored, which from then on counts as this user's choice.
pub fn set_for_project(
    project: &impl Project,
    user: &UserDirs,
    setting: &Setting,
    typed: Option<&str>,
) -> Result<Option<Value>> {
    let value = typed.map(|text| setting.parse_typed(text)).transpose()?;
    let cannot_set = || format!("cannot set {}", setting.key);
    let file = with_value(&project.config().file, Scope::Project, setting, value.as_ref())
        .with_context(cannot_set)?;
    let values = file.values.clone();
    project.save_config(Config::of(file)).with_context(cannot_set)?;
    let dirs = project.dirs();
    if matches!(setting.rules.trust, Trust::UsersChoice { .. }) {
        trust::approve(&dirs, user, &setting.key, value.clone().unwrap_or_default())?;
    }
    kept_off::note_project_choice(&dirs, user, &setting.key, &values)?;
    Ok(value)
}

/// Sets one of the user's own settings from what they typed, or with `None` unsets it. Returns the
/// value that was stored.
pub fn set_for_user(
    user: &UserDirs,
    setting: &Setting,
    typed: Option<&str>,
) -> Result<Option<Value>> {
    let value = typed.map(|text| setting.parse_typed(text)).transpose()?;
    let file = with_value(&read_user_config(user)?, Scope::User, setting, value.as_ref())
        .with_context(|| format!("cannot set {}", setting.key))?;
    write_user_config(user, &file)?;
    kept_off::note_user_choice(user, &setting.key, &file.values)?;
    Ok(value)
}

/// Returns a project's config that turns AI off, and sets nothing else.
pub fn with_ai_off() -> Result<Config> {
    let provider = find_setting(PROVIDER).context("there is no setting for the provider")?;
    let off = Value::from(Provider::Off.name());
    with_value(&ConfigFile::default(), Scope::Project, provider, Some(&off)).map(Config::of)
}
