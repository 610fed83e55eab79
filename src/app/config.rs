//! Shows and changes settings, and warns of what is wrong with them.

use std::path::Path;

use anyhow::{Context, Result};
use serde::Serialize;
use serde_json::Value;

use super::handle::App;
use crate::config::{self, ConfigFile, Setting, Trust, UnknownKey, UserEnv, Values};
use crate::engine::project;
use crate::model::wording::one_line;
use crate::model::{Error, ErrorKind, ErrorReport, Hint, Provider, UserDirs};
use crate::{ai, sandbox};

pub use crate::config::{Appearance, Scope};

/// Says which settings to show or change.
pub struct ConfigRequest {
    /// What to do.
    pub action: ConfigAction,
    /// The file to use. With `None` it is the project's, if that can hold the setting.
    pub scope: Option<Scope>,
}

/// Says what to do with the settings. A `key` is a dotted name, such as `ai.provider`.
pub enum ConfigAction {
    /// Shows every setting.
    List,
    /// Shows one setting.
    Get { key: String },
    /// Checks and stores a value, given as the user typed it.
    Set { key: String, value: String },
    /// Takes a setting out of the file.
    Unset { key: String },
}

/// Holds one setting's value in force.
#[derive(Clone, Debug, PartialEq, Serialize)]
pub struct SettingView {
    /// The setting's dotted name.
    pub key: String,
    /// The value, which is null for a setting that is unset and has no default.
    pub value: Value,
}

impl SettingView {
    /// Returns the value as it would be typed.
    pub fn text(&self) -> String {
        match &self.value {
            Value::Null => String::new(),
            Value::String(text) => text.clone(),
            other => other.to_string(),
        }
    }
}

/// Reports on a request.
pub struct ConfigReport {
    /// The settings that the request named, by key, as they are in force after it.
    pub settings: Vec<SettingView>,
    /// Unknown keys, a stored value that is not the one in force, and problems with AI.
    pub warnings: Vec<ErrorReport>,
}

/// Carries out a request. `project` is the outcome of opening the project, which need not have
/// succeeded if the request is about the user's own settings.
pub fn run(project: Result<App>, user: &UserDirs, request: &ConfigRequest) -> Result<ConfigReport> {
    let env = UserEnv::of_this_process(user.clone());
    let (key, typed) = match &request.action {
        ConfigAction::List => (None, None),
        ConfigAction::Get { key } | ConfigAction::Unset { key } => (Some(key.as_str()), None),
        ConfigAction::Set { key, value } => (Some(key.as_str()), Some(value.as_str())),
    };
    let (app, current_project) = match request.scope.unwrap_or(usual_scope(key)) {
        Scope::Project => (Some(project.map_err(suggest_user_scope)?), None),
        Scope::User => (None, project.ok()),
    };
    let target = Target { app: app.as_ref(), env: &env };

    let mut values = target.values()?;
    let mut warnings = target.unknown_key_warnings()?;
    let setting = key.map(|key| setting_among(&values, key)).transpose()?;
    let mut checks_ai = setting.is_none();
    if let Some(setting) = setting
        && matches!(request.action, ConfigAction::Set { .. } | ConfigAction::Unset { .. })
    {
        let stored = target.store(setting, typed)?;
        values = target.values()?;
        checks_ai = setting.is_about_ai();
        if let Some(stored) = stored {
            warnings.extend(target.overruled_warning(setting, &stored, &values)?);
            warnings.extend(
                current_project.and_then(|app| project_wins_warning(&app, setting, &stored)),
            );
        }
    }
    if checks_ai && let Some(app) = &app {
        for problem in ai::ai_status(&app.explainer())?.problems {
            warnings.push(warning(problem.what, Some(Hint::advice(problem.fix))));
        }
    }

    values.retain(|name, _| key.is_none_or(|key| key == name));
    let settings = values.into_iter().map(|(key, value)| SettingView { key, value }).collect();
    Ok(ConfigReport { settings, warnings })
}

/// Sets one of the project's settings from what the user typed, or with `None` unsets it.
pub fn set(app: &App, key: &str, typed: Option<&str>) -> Result<()> {
    let env = app.env();
    let target = Target { app: Some(app), env: &env };
    target.store(setting_among(&target.values()?, key)?, typed)?;
    Ok(())
}

/// Returns a warning for each unknown key in the project's config.
pub fn warnings(app: &App) -> Vec<ErrorReport> {
    // A short path leaves room for the key on the dashboard's one line.
    warnings_about(&app.engine.config().file, Path::new(".whydid/config.json"))
}

/// Returns the dashboard's settings in force.
pub fn appearance(app: &App) -> Appearance {
    config::resolve_appearance(&app.engine.config(), app.engine.user())
}

/// Returns the directories of the user whose own settings, keys and themes apply to the project.
pub fn user_dirs(app: &App) -> &UserDirs {
    app.engine.user()
}

/// Returns the provider that a new project would use.
pub fn users_provider(user: &UserDirs) -> Result<Provider> {
    Ok(config::user_ai_settings(&UserEnv::of_this_process(user.clone()))?.provider)
}

/// Names the settings that a request is about: the project's, or without one the user's own.
struct Target<'a> {
    app: Option<&'a App>,
    env: &'a UserEnv,
}

impl Target<'_> {
    /// Returns the value in force of each setting.
    fn values(&self) -> Result<Values> {
        match self.app {
            Some(app) => config::project_values(&*app.engine, self.env),
            None => config::user_values(self.env),
        }
    }

    /// Returns a warning for each unknown key in the files that the settings come from.
    fn unknown_key_warnings(&self) -> Result<Vec<ErrorReport>> {
        let user = &self.env.dirs;
        let mut all = self.app.map(warnings).unwrap_or_default();
        all.extend(warnings_about(
            &config::read_user_config(user)?,
            &config::user_config_path(user),
        ));
        Ok(all)
    }

    /// Sets or unsets a setting, does what follows from that, and returns the stored value.
    fn store(&self, setting: &Setting, typed: Option<&str>) -> Result<Option<Value>> {
        if setting.rules.is_url
            && let Some(url) = typed
        {
            ai::Server::parse(url).with_context(|| format!("cannot set {}", setting.key))?;
        }
        let stored = match self.app {
            Some(app) if setting.is_in(Scope::Project) => {
                let stored = config::set_for_project(&*app.engine, &self.env.dirs, setting, typed)?;
                if setting.rules.trust == Trust::AskBeforeRunning
                    && let Some(Value::String(command)) = &stored
                {
                    sandbox::approve_test_command(&app.engine, command)?;
                }
                stored
            }
            _ => config::set_for_user(&self.env.dirs, setting, typed)?,
        };
        if setting.is_about_ai() {
            // The change may be what mends the failures for which requests are paused.
            ai::forgive_failures(self.env)?;
        }
        Ok(stored)
    }

    /// Returns a warning if the value that was just `stored` is not the one in force.
    fn overruled_warning(
        &self,
        setting: &Setting,
        stored: &Value,
        in_force: &Values,
    ) -> Result<Option<ErrorReport>> {
        if !setting.is_about_ai() || stored == "" || in_force.get(&setting.key) == Some(stored) {
            return Ok(None);
        }
        let ai = match self.app {
            Some(app) => config::resolve_ai_settings(&*app.engine, self.env)?,
            None => config::user_ai_settings(self.env)?,
        };
        let message = match (setting.key.as_str(), ai.off_because) {
            ("ai.provider", Some(off)) => format!("it is stored, but {}", off.reason()),
            ("ai.model", _) => "it is stored, and applies once ai.provider is not auto".to_owned(),
            _ if stored.as_bool() == Some(true) => {
                "it is stored, but your own settings turn it off; see `whydid config --user`".into()
            }
            _ => return Ok(None),
        };
        Ok(Some(warning(message, None)))
    }
}

/// Returns the file that a key goes in unless the user says otherwise.
fn usual_scope(key: Option<&str>) -> Scope {
    match key.and_then(config::find_setting) {
        Some(setting) if !setting.is_in(Scope::Project) => Scope::User,
        _ => Scope::Project,
    }
}

/// Returns the setting called `key`, which must be one of those in `values`.
fn setting_among(values: &Values, key: &str) -> Result<&'static Setting> {
    if let Some(setting) = config::find_setting(key)
        && values.contains_key(key)
    {
        return Ok(setting);
    }
    let keys: Vec<_> = values.keys().map(String::as_str).collect();
    Err(Error::new(ErrorKind::NotFound, format!("there is no setting \"{key}\" here"))
        .hint(Hint::advice(format!("the settings are {}", keys.join(", "))))
        .into())
}

/// Adds to an error that there is no project the advice that `--user` needs none.
fn suggest_user_scope(error: anyhow::Error) -> anyhow::Error {
    if !project::is_no_history(&error) {
        return error;
    }
    let report = ErrorReport::of(&error);
    let mut error = Error::new(ErrorKind::NotFound, report.message);
    error.hints = report.hints;
    error.hint(Hint::advice("or add --user for your own settings")).into()
}

/// Returns a warning if the project has a value of its own that hides what the user just `stored`
/// for all projects. AI settings are left out, since a project's value for one may not count.
fn project_wins_warning(app: &App, setting: &Setting, stored: &Value) -> Option<ErrorReport> {
    let key = &setting.key;
    let config = app.engine.config();
    if setting.is_about_ai() || config.file.values.get(key)? == stored {
        return None;
    }
    let hint = Hint::run(format!("whydid config {key} --unset"), "makes it follow yours");
    Some(warning(format!("it is stored, but this project sets its own {key}"), Some(hint)))
}

/// Returns a warning for each unknown key in `file`, which is at `path`.
fn warnings_about(file: &ConfigFile, path: &Path) -> Vec<ErrorReport> {
    let describe = |unknown: &UnknownKey| {
        let effect = if let Some((setting, _)) = unknown.patterns.first() {
            format!("its patterns are taken as \"{setting}\", and AI is off")
        } else if unknown.holds_ai_off {
            "AI is off until it is corrected".to_owned()
        } else {
            "it is ignored".to_owned()
        };
        let key = one_line(&unknown.key, 60);
        let message = format!("{} has an unknown key, \"{key}\"; {effect}", path.display());
        warning(message, Some(hint_about(unknown)))
    };
    file.unknown_keys.iter().map(describe).collect()
}

/// Returns the advice for an unknown key.
fn hint_about(unknown: &UnknownKey) -> Hint {
    match unknown.nearest {
        None => Hint::run("whydid config", "lists the settings"),
        // The name is right, but the file or the nesting is not.
        Some(key) if key == unknown.key => Hint::advice(format!(
            "remove it; `whydid config {key} VALUE` puts it in the right place"
        )),
        Some(key) => Hint::advice(format!("the nearest setting is \"{key}\"")),
    }
}

fn warning(message: String, hint: Option<Hint>) -> ErrorReport {
    ErrorReport { kind: ErrorKind::InvalidInput, message, hints: Vec::from_iter(hint) }
}
