//! Wrappers for callers that do not use the table of settings yet.

use std::ffi::OsString;

use anyhow::Result;

use super::setting::{Setting, Values};
use super::table::AiSettings;
use super::user_env::UserEnv;
use super::{in_force, kept_off, trust};
use crate::agents::route::Environment;
use crate::ai::{Ai, Explainer};

#[deprecated(note = "use config::resolve_ai_settings(engine, env)")]
pub fn ai_settings(explainer: &Explainer) -> Result<AiSettings> {
    in_force::resolve_ai_settings(explainer.engine, &explainer.outside)
}

#[deprecated(note = "use Ai::new with config::resolve_ai_settings(engine, env)")]
pub fn client<'a>(explainer: &'a Explainer) -> Result<Ai<'a>> {
    let settings = in_force::resolve_ai_settings(explainer.engine, &explainer.outside)?;
    Ok(Ai::new(&explainer.outside, settings, explainer.engine.root()))
}

#[deprecated(note = "use config::keep_own_ai_off(engine, env)")]
pub fn keep_watcher_off(explainer: &Explainer) -> Result<()> {
    kept_off::keep_own_ai_off(explainer.engine, &explainer.outside)
}

#[deprecated(note = "use config::keep_watchers_ai_off(engine, user, environment)")]
pub fn keep_off_after(explainer: &Explainer, environment: &[OsString]) -> Result<()> {
    kept_off::keep_watchers_ai_off(explainer.engine, &explainer.outside.dirs, environment)
}

#[deprecated(note = "use config::record_initial_settings(engine)")]
pub fn note_new_history(explainer: &Explainer) -> Result<()> {
    trust::record_initial_settings(explainer.engine)
}

#[deprecated(note = "use app::config::users_provider")]
pub fn user_settings(env: &UserEnv) -> Result<Values> {
    in_force::user_values(env)
}

impl Setting {
    #[deprecated(note = "use app::config::users_provider")]
    pub fn named(mut values: Values, key: &str) -> Result<crate::app::config::SettingView> {
        let value = values.remove(key).unwrap_or_default();
        Ok(crate::app::config::SettingView { key: key.to_owned(), value })
    }
}

impl UserEnv {
    #[deprecated(note = "use agents::route::Environment::new(&env.dirs, env.vars.iter().cloned())")]
    pub fn environment(&self) -> Environment<'_> {
        Environment::new(&self.dirs, self.vars.iter().cloned())
    }
}
