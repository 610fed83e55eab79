//! `whydid config`: shows or changes a setting.

use std::io::Write;

use anyhow::Result;

use crate::app::config::{self, ConfigAction, ConfigRequest, Scope};
use crate::cli::Context;
use crate::cli::output::warn;
use crate::cli::render::style::DIM;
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
        let action = match (self.key, self.value) {
            (None, _) => ConfigAction::List,
            (Some(key), Some(value)) => ConfigAction::Set { key, value },
            (Some(key), None) if self.unset => ConfigAction::Unset { key },
            (Some(key), None) => ConfigAction::Get { key },
        };
        let scope = if self.user { Some(Scope::User) } else { None };
        let request = ConfigRequest { action, scope };
        let report = config::run(context.open_quietly(), &context.user, &request)?;

        let mut out = context.output();
        for setting in &report.settings {
            let text = printable(&setting.text());
            if context.json {
                out.json(setting)?;
            } else if matches!(request.action, ConfigAction::Get { .. }) {
                writeln!(out, "{text}")?;
            } else {
                writeln!(out, "{} {DIM}={DIM:#} {text}", setting.key)?;
            }
        }
        out.finish()?;
        for warning in report.warnings {
            warn(warning);
        }
        Ok(())
    }
}
