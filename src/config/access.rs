//! Reading and setting any setting by its dotted name.

use anyhow::{Context, Result, anyhow, bail, ensure};
use serde::Serialize;
use serde::de::DeserializeOwned;
use serde_json::{Map, Value, json};

use super::ai_settings::{self, AiSettings, UserConfig};
use super::user_env::{UserEnv, write_json};
use super::{kept_off, trust};
use crate::ai::{Explainer, Server, forgive_failures};
use crate::model::{AiConfig, Config};
use crate::sandbox;

const URL_KEYS: [&str; 2] = ["anthropic_base_url", "openai_base_url"];

/// Which file a setting goes in.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum SettingsFile {
    Project,
    /// The user's own, which holds for all projects.
    User,
}

#[derive(Clone, Debug, PartialEq)]
pub struct Setting {
    pub key: String,
    /// The one in force.
    pub value: Value,
}

impl Setting {
    /// The value as it would be typed.
    pub fn text(&self) -> String {
        match &self.value {
            Value::Null => String::new(),
            Value::String(text) => text.clone(),
            other => other.to_string(),
        }
    }

    pub fn named(settings: Vec<Self>, key: &str) -> Result<Self> {
        let keys: Vec<_> = settings.iter().map(|setting| setting.key.clone()).collect();
        settings.into_iter().find(|setting| setting.key == key).with_context(|| {
            format!(
                "there is no setting \"{key}\" here\nhint: the settings are {}",
                keys.join(", ")
            )
        })
    }
}

impl SettingsFile {
    /// Where a setting goes unless the user says otherwise.
    pub fn usual(key: &str) -> Self {
        if URL_KEYS.contains(&key) { Self::User } else { Self::Project }
    }
}

/// `{"a": {"b": 1}}` as `{"a.b": 1}`.
pub fn flatten(config: &Value) -> Map<String, Value> {
    let mut flat = Map::new();
    for (name, value) in config.as_object().into_iter().flatten() {
        match value.is_object() {
            true => {
                flat.extend(flatten(value).into_iter().map(|(key, v)| (format!("{name}.{key}"), v)))
            }
            false => drop(flat.insert(name.clone(), value.clone())),
        }
    }
    flat
}

fn listed(values: Map<String, Value>) -> Vec<Setting> {
    values.into_iter().map(|(key, value)| Setting { key, value }).collect()
}

fn ai_values(ai: AiSettings) -> Map<String, Value> {
    flatten(&json!({
        "ai": {
            "provider": ai.provider,
            "model": ai.model,
            "send_prompt": ai.send_prompt,
            "send_diff": ai.send_diff,
            "monthly_limit": ai.monthly_limit,
            "diff_budget_kib": ai.diff_budget >> 10,
            "timeout_seconds": ai.timeout.as_secs(),
        },
        "anthropic_base_url": ai.anthropic_base_url,
        "openai_base_url": ai.openai_base_url,
    }))
}

pub fn user_settings(env: &UserEnv) -> Result<Vec<Setting>> {
    Ok(listed(ai_values(ai_settings::merge_ai_settings(env, AiConfig::default())?)))
}

/// Sets one of the user's own settings from text, or with `None` unsets it.
pub fn set_user_setting(env: &UserEnv, key: &str, text: Option<&str>) -> Result<()> {
    Setting::named(user_settings(env)?, key)?;
    if let Some(url) = text.filter(|_| URL_KEYS.contains(&key)) {
        Server::parse(url).with_context(|| format!("cannot set {key}"))?;
    }
    let config: UserConfig = edited(&ai_settings::user_config(env)?, key, text)?;
    write_json(&ai_settings::user_config_file(env), &config)?;
    kept_off::note_user_choice(env, key, &config.ai)?;
    forgive_failures(env)
}

pub fn project_settings(explainer: &Explainer) -> Result<Vec<Setting>> {
    let mut values = flatten(&serde_json::to_value(explainer.engine.config())?);
    values.extend(ai_values(ai_settings::ai_settings(explainer)?));
    Ok(listed(values))
}

/// Checks and sets a setting from text, or with `None` unsets it. This counts as the user's approval.
pub fn set_project_setting(explainer: &Explainer, key: &str, text: Option<&str>) -> Result<()> {
    if SettingsFile::usual(key) == SettingsFile::User {
        return set_user_setting(&explainer.outside, key, text);
    }
    Setting::named(project_settings(explainer)?, key)?;
    let config: Config = edited(&explainer.engine.config(), key, text)?;
    let value = flatten(&serde_json::to_value(&config)?).remove(key).unwrap_or_default();
    explainer.engine.save_config(config).with_context(|| format!("cannot set {key}"))?;
    match value.as_str() {
        Some(command) if key == "test_command" => {
            sandbox::approve_test_command(explainer.engine, command)?
        }
        _ => trust::approve(explainer, key, value)?,
    }
    kept_off::note_choice(explainer, key)?;
    if key.starts_with("ai.") { forgive_failures(&explainer.outside) } else { Ok(()) }
}

/// `config` with one value replaced by the first reading of `text` that its type accepts.
fn edited<C: Serialize + DeserializeOwned>(config: &C, key: &str, text: Option<&str>) -> Result<C> {
    let with = |value: Option<Value>| {
        let mut config = serde_json::to_value(config)?;
        let (section, name) = match key.split_once('.') {
            Some((section, name)) => (&mut config[section], name),
            None => (&mut config, key),
        };
        match value {
            Some(value) => section[name] = value,
            None => drop(section.as_object_mut().map(|section| section.remove(name))),
        }
        serde_json::from_value::<C>(config)
    };
    let Some(text) = text else { return Ok(with(None)?) };
    ensure!(!text.contains('\0'), "cannot set {key}: the value holds a NUL");
    let literal = match text.trim() {
        "on" | "yes" => Some(json!(true)),
        "off" | "no" => Some(json!(false)),
        _ => serde_json::from_str(text)
            .ok()
            .filter(|value: &Value| !value.is_null() && !value.is_object()),
    };
    let items: Vec<_> = text.split(',').map(str::trim).filter(|item| !item.is_empty()).collect();
    let readings = literal.into_iter().chain([json!(text), json!(items)]);
    let mut complaint = None;
    for reading in readings {
        match with(Some(reading)) {
            Ok(config) => return Ok(config),
            Err(error) => complaint = complaint.or(Some(error)),
        }
    }
    let complaint = complaint.ok_or_else(|| anyhow!("no value"))?.to_string();
    let wanted = match complaint.rsplit_once("expected ").map_or("", |(_, wanted)| wanted) {
        _ if key == "ai.provider" => "auto, claude, codex, anthropic, openai or off",
        "u64" | "u32" => "a whole number",
        "u16" => "a whole number up to 65535",
        "a nonzero u16" => "a whole number from 1 to 65535",
        "a boolean" => "true or false",
        _ => &complaint,
    };
    bail!("cannot set {key} to \"{text}\": it takes {wanted}")
}
