//! Works out the settings in force: the project's where they can be trusted, then the user's, then
//! the defaults.

use anyhow::Result;
use serde_json::Value;

use super::file::ConfigFile;
use super::off_because::OffBecause;
use super::project::Project;
use super::setting::{Precedence, Values};
use super::table::{AiSettings, Appearance, Config, MODEL, PROVIDER, SETTINGS};
use super::user_config::read_user_config;
use super::user_env::{AI_VARIABLE, UserEnv};
use super::{kept_off, trust};
use crate::model::{Provider, UserDirs};

/// Returns the value in force of every setting, in a project.
pub fn project_values(project: &impl Project, env: &UserEnv) -> Result<Values> {
    let config = project.config();
    let mut values = config.to_values();
    values.extend(resolve_ai_settings(project, env)?.to_values());
    values.extend(resolve_appearance(&config, &env.dirs).to_values());
    Ok(values)
}

/// Returns the value of each setting that the user's own config can hold, as it is in force in a
/// project that sets nothing.
pub fn user_values(env: &UserEnv) -> Result<Values> {
    let mut values = user_ai_settings(env)?.to_values();
    values.extend(resolve_appearance(&Config::default(), &env.dirs).to_values());
    Ok(values)
}

/// Returns the dashboard's settings in a project. A user's config that cannot be read is passed
/// over, so that the dashboard still opens.
pub fn resolve_appearance(config: &Config, user: &UserDirs) -> Appearance {
    let user_config = read_user_config(user).unwrap_or_default();
    Appearance::from_values(&merge(&config.file.values, &user_config.values))
}

/// Returns the AI settings in force in a project.
pub fn resolve_ai_settings(project: &impl Project, env: &UserEnv) -> Result<AiSettings> {
    let file = project.config().file;
    let user_config = read_user_config(&env.dirs)?;
    let trust::Sorted { mut trusted, ignored } = trust::sort(project, &env.dirs, &file.values);
    let written_provider = trusted.get(PROVIDER).cloned();
    let holds = kept_off::apply_to_project(project, &env.dirs, &user_config, &mut trusted)?;

    let off = Value::from(Provider::Off.name());
    let mut kept_because = None;
    if holds.by_watcher && written_provider.as_ref() != Some(&off) {
        trusted.insert(PROVIDER.to_owned(), off);
        kept_because = Some(OffBecause::Watcher);
    } else if trusted.get(PROVIDER) != written_provider.as_ref() {
        kept_because = Some(OffBecause::EarlierSetting);
    }

    let mut settings = merge_ai_settings(trusted, &user_config, env)?;
    settings.ignored = ignored;
    settings.off_because = settings.off_because.or(kept_because);
    if file.holds_ai_off() || holds.by_unknown_key {
        hold_off(&mut settings);
    }
    Ok(settings)
}

/// Returns the AI settings in force in a project that sets nothing.
pub fn user_ai_settings(env: &UserEnv) -> Result<AiSettings> {
    merge_ai_settings(Values::new(), &read_user_config(&env.dirs)?, env)
}

/// Lays a project's trusted values over the user's config, and applies the environment.
fn merge_ai_settings(
    project: Values,
    user_config: &ConfigFile,
    env: &UserEnv,
) -> Result<AiSettings> {
    let is_provider_written =
        project.contains_key(PROVIDER) || user_config.values.contains_key(PROVIDER);
    let mut user = user_config.values.clone();
    kept_off::apply_to_user(&env.dirs, &mut user)?;

    let mut settings = AiSettings::from_values(&merge(&project, &user));
    if env.is_off(AI_VARIABLE) {
        settings.provider = Provider::Off;
        settings.off_because = Some(OffBecause::Variable);
    } else if settings.provider == Provider::Off && !is_provider_written {
        settings.off_because = Some(OffBecause::EarlierSetting);
    }
    settings.model = model_for(settings.provider, &project, &user);
    if user_config.holds_ai_off() {
        hold_off(&mut settings);
    }
    Ok(settings)
}

/// Returns the model that is set for `provider`. An empty name counts as unset.
///
/// A model's name means something to one provider only. So none counts under `auto`, and the
/// user's does not count beside another provider than the user's.
fn model_for(provider: Provider, project: &Values, user: &Values) -> Option<String> {
    if provider == Provider::Auto {
        return None;
    }
    let mut names = vec![project.get(MODEL)];
    if user.get(PROVIDER).is_none_or(|own| own == provider.name()) {
        names.push(user.get(MODEL));
    }
    let mut names = names.into_iter().flatten().filter_map(Value::as_str);
    names.find(|name| !name.is_empty()).map(str::to_owned)
}

/// Turns AI off on account of an unknown key, unless it is off already.
fn hold_off(settings: &mut AiSettings) {
    if settings.provider != Provider::Off {
        settings.provider = Provider::Off;
        settings.off_because = Some(OffBecause::UnknownKey);
    }
}

/// Combines the two files' values by each setting's precedence.
fn merge(project: &Values, user: &Values) -> Values {
    let mut merged = Values::new();
    for setting in SETTINGS.iter() {
        let users = user.get(&setting.key);
        let winner = match setting.rules.precedence {
            Precedence::EitherTurnsOff if users == Some(&Value::Bool(false)) => users,
            Precedence::EitherTurnsOff | Precedence::ProjectWins => {
                project.get(&setting.key).or(users)
            }
        };
        if let Some(value) = winner {
            merged.insert(setting.key.clone(), value.clone());
        }
    }
    merged
}
