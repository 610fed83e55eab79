//! The settings in force: the project's where they can be trusted, then the user's, then defaults.

use std::path::PathBuf;
use std::time::Duration;

use anyhow::Result;
use serde::{Deserialize, Serialize};
use serde_json::Value;

use super::user_env::{UserEnv, read_json};
use super::{kept_off, trust};
use crate::ai::{Ai, Explainer};
use crate::model::{AiConfig, Provider};

/// The user's own settings, for all projects. Only here can a URL be chosen.
#[derive(Clone, Debug, Default, Serialize, Deserialize)]
#[serde(default, deny_unknown_fields)]
pub struct UserConfig {
    pub ai: AiConfig,
    #[serde(skip_serializing_if = "Option::is_none")]
    pub anthropic_base_url: Option<String>,
    #[serde(skip_serializing_if = "Option::is_none")]
    pub openai_base_url: Option<String>,
}

#[derive(Clone, Debug, PartialEq)]
pub struct AiSettings {
    pub provider: Provider,
    /// Set when the provider is off although no config file says so.
    pub off_because: Option<OffBecause>,
    pub model: Option<String>,
    pub send_prompt: bool,
    pub send_diff: bool,
    pub monthly_limit: u32,
    /// In bytes.
    pub diff_budget: usize,
    pub timeout: Duration,
    pub anthropic_base_url: Option<String>,
    pub openai_base_url: Option<String>,
    /// What the project's config asks for and does not get, since this user did not put it there.
    pub ignored: Vec<(String, Value)>,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum OffBecause {
    /// This process has `WHYDID_AI=off`.
    Variable,
    /// The project's watcher was started with `WHYDID_AI=off`.
    Watcher,
    /// A config that said so no longer does, or is not the one that this process reads.
    EarlierSetting,
}

impl OffBecause {
    /// Returns the reason, worded to follow "off, because".
    pub fn reason(self) -> &'static str {
        match self {
            Self::Variable => "WHYDID_AI is off here",
            Self::Watcher => "the watcher was started with WHYDID_AI=off",
            Self::EarlierSetting => "ai.provider was set to off",
        }
    }

    /// Returns what turns AI on again.
    pub fn remedy(self) -> &'static str {
        match self {
            Self::Variable => "unset WHYDID_AI",
            Self::Watcher => {
                "restart the watcher without it, and run `whydid config ai.provider auto`"
            }
            Self::EarlierSetting => "run `whydid config ai.provider auto`",
        }
    }
}

pub fn user_config_file(env: &UserEnv) -> PathBuf {
    env.dirs.config.join("config.json")
}

pub fn user_config(env: &UserEnv) -> Result<UserConfig> {
    read_json(&user_config_file(env))
}

pub fn merge_ai_settings(env: &UserEnv, project: AiConfig) -> Result<AiSettings> {
    let UserConfig { ai: user, anthropic_base_url, openai_base_url } = user_config(env)?;
    let written = project.provider.or(user.provider);
    let user = kept_off::with_kept_off(env, user)?;
    let mut provider = project.provider.or(user.provider).unwrap_or(Provider::Auto);
    let mut off_because = None;
    if env.is_off("WHYDID_AI") {
        provider = Provider::Off;
        off_because = Some(OffBecause::Variable);
    } else if provider == Provider::Off && written.is_none() {
        off_because = Some(OffBecause::EarlierSetting);
    }
    // A model's name means something to one provider only.
    let users_model = user.model.filter(|_| user.provider.is_none_or(|own| own == provider));
    let model = [project.model, users_model].into_iter().flatten().find(|name| !name.is_empty());
    let timeout = project.timeout_seconds.or(user.timeout_seconds).map_or(120, |time| time.get());
    Ok(AiSettings {
        provider,
        off_because,
        model: model.filter(|_| provider != Provider::Auto),
        send_prompt: project.send_prompt != Some(false) && user.send_prompt != Some(false),
        send_diff: project.send_diff != Some(false) && user.send_diff != Some(false),
        monthly_limit: project.monthly_limit.or(user.monthly_limit).unwrap_or(2000),
        diff_budget: usize::from(project.diff_budget_kib.or(user.diff_budget_kib).unwrap_or(24))
            << 10,
        timeout: Duration::from_secs(timeout.into()),
        anthropic_base_url,
        openai_base_url,
        ignored: Vec::new(),
    })
}

pub fn ai_settings(explainer: &Explainer) -> Result<AiSettings> {
    let Value::Object(mut asked) = serde_json::to_value(explainer.engine.config().ai)? else {
        return merge_ai_settings(&explainer.outside, AiConfig::default());
    };
    let mut ignored = Vec::new();
    asked.retain(|name, value| {
        let key = format!("ai.{name}");
        // The two switches can only narrow what is sent, whatever they are set to.
        let is_harmless =
            value.is_boolean() || *value == "" || name == "provider" && *value == "off";
        let is_obeyed = is_harmless || trust::is_users_choice(explainer, &key, value);
        ignored.extend((!is_obeyed).then(|| (key, value.clone())));
        is_obeyed
    });
    let mut project: AiConfig = serde_json::from_value(asked.into())?;
    let written = project.provider;
    let is_off_for_watcher = kept_off::add_kept_off(explainer, &mut project)?;
    let mut kept_because = None;
    if is_off_for_watcher && written != Some(Provider::Off) {
        project.provider = Some(Provider::Off);
        kept_because = Some(OffBecause::Watcher);
    } else if project.provider != written {
        kept_because = Some(OffBecause::EarlierSetting);
    }
    let settings = merge_ai_settings(&explainer.outside, project)?;
    Ok(AiSettings { ignored, off_because: settings.off_because.or(kept_because), ..settings })
}

pub fn client<'a>(explainer: &'a Explainer) -> Result<Ai<'a>> {
    Ok(Ai::new(&explainer.outside, ai_settings(explainer)?, explainer.engine.root()))
}
