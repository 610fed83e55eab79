use std::io::Write;

use anyhow::Result;
use serde_json::json;

use crate::ai::{self, Explainer};
use crate::cli::Context;
use crate::cli::output::warn;
use crate::cli::render::style::DIM;
use crate::config::{self, Setting, SettingsFile, UserEnv};
use crate::engine::project::NoHistory;
use crate::model::wording::printable;

/// Show or change a setting
///
/// With no KEY it lists the values in force. A project's settings are in .whydid/config.json; base
/// URLs, and anything set with --user, go in your own settings, which hold for all projects.
#[derive(clap::Args)]
#[command(
    after_long_help = "Examples:\n  whydid config\n  whydid config ai.send_diff false\n  whydid config include \".env, data/*.json\"\n  whydid config --user ai.provider off"
)]
pub struct Args {
    /// A setting's name, such as ai.provider
    key: Option<String>,
    /// A list is written with commas, or as JSON
    #[arg(allow_negative_numbers = true)]
    value: Option<String>,
    /// Go back to the default
    #[arg(long, requires = "key", conflicts_with = "value")]
    unset: bool,
    /// Use your own settings instead of the project's
    #[arg(long, alias = "global")]
    user: bool,
}

impl Args {
    pub fn run(self, context: &Context) -> Result<()> {
        let is_users =
            self.user || self.key.as_deref().map(SettingsFile::usual) == Some(SettingsFile::User);
        let engine = match context.open_quietly() {
            Err(error) if error.is::<NoHistory>() && !is_users => {
                anyhow::bail!("{error}, or add --user for your own settings")
            }
            _ if is_users => None,
            engine => Some(engine?),
        };
        let (project, outside) =
            (engine.as_deref().map(Explainer::new), UserEnv::of_this_process(context.user.clone()));
        let is_setting = self.unset || self.value.is_some();
        if let Some(key) = self.key.as_ref().filter(|_| is_setting) {
            let value = self.value.as_deref();
            project.as_ref().map_or_else(
                || config::set_user_setting(&outside, key, value),
                |project| config::set_project_setting(project, key, value),
            )?;
        }
        let mut settings = project
            .as_ref()
            .map_or_else(|| config::user_settings(&outside), config::project_settings)?;
        if let Some(key) = &self.key {
            settings = vec![Setting::named(settings, key)?];
        }
        let mut out = context.output();
        for setting in &settings {
            let (key, text) = (&setting.key, printable(&setting.text()));
            match () {
                _ if context.json => out.json(&json!({ "key": key, "value": setting.value }))?,
                _ if self.key.is_some() && !is_setting => writeln!(out, "{text}")?,
                _ => writeln!(out, "{key} {DIM}={DIM:#} {text}")?,
            }
        }
        out.finish()?;
        if let Some(reason) = self.value.and_then(|value| overruled(&value, &settings[0])) {
            warn(reason);
        }
        if let Some(project) = project
            .filter(|_| self.key.as_ref().is_none_or(|key| is_setting && key.starts_with("ai.")))
        {
            for problem in ai::ai_status(&project)?.problems {
                warn(format_args!("{}\nhint: {}", problem.what, problem.fix));
            }
        }
        Ok(())
    }
}

/// Why a setting that was stored is not the one in force.
fn overruled(value: &str, in_force: &Setting) -> Option<&'static str> {
    match (in_force.key.as_str(), in_force.text().as_str()) {
        ("ai.provider", "off") if !["off", "none"].contains(&value) => {
            Some("it is stored, but WHYDID_AI is off here")
        }
        ("ai.model", "") if !value.is_empty() => {
            Some("it is stored, and applies once ai.provider is not auto")
        }
        ("ai.send_prompt" | "ai.send_diff", "false") if ["true", "on", "yes"].contains(&value) => {
            Some("it is stored, but your own settings turn it off; see `whydid config --user`")
        }
        _ => None,
    }
}
