use std::env;
use std::io::Write;

use anyhow::Result;
use serde_json::{Value, json};

use crate::ai::Explainer;
use crate::cli::Context;
use crate::cli::context::warn_of_loss;
use crate::cli::render::style::{ERROR, GOOD, WARNING};
use crate::config;
use crate::daemon::Log;
use crate::daemon::{process, worktrees};
use crate::engine::project::{self, Location, WatcherInfo};
use crate::engine::query;
use crate::model::wording::{one_line, printable};

/// Start or stop the watcher that records changes in the background
///
/// Once started it stays on: after a reboot, any whydid command revives it.
#[derive(clap::Args)]
#[command(after_long_help = "Example:\n  whydid daemon start")]
pub struct Args {
    #[command(subcommand)]
    action: Action,
}

#[derive(clap::Subcommand)]
enum Action {
    /// Start the watcher, and wait until it has caught up
    #[command(after_long_help = "Example:\n  whydid daemon start")]
    Start,
    /// Stop the watcher until it is started again
    #[command(after_long_help = "Example:\n  whydid daemon stop")]
    Stop,
    /// Say whether the watcher is running, and how
    #[command(after_long_help = "Example:\n  whydid daemon status --json")]
    Status,
    /// Start the watcher now, and at every login
    #[command(after_long_help = "Example:\n  whydid daemon enable")]
    Enable,
    /// Stop starting the watcher at login
    #[command(after_long_help = "Example:\n  whydid daemon disable")]
    Disable,
}

impl Args {
    pub fn run(self, context: &Context) -> Result<()> {
        worktrees::adopt_around(&context.folder, &context.user)?;
        let location = Location::find(&context.folder, &context.user)?;
        warn_of_loss(&location);
        let at_login = process::login_item(&location, &context.user);
        let start = || {
            // Whatever would stop the watcher from starting is reported better from here.
            let engine = context.open_quietly()?;
            query::get_head(&engine.snapshot()?)?;
            // A watcher may be running already, and the one at login gets another environment.
            config::keep_watcher_off(&Explainer::new(&engine))?;
            drop(engine);
            process::start(&location).map(Some)
        };
        let (watcher, last_line) = match self.action {
            Action::Start => (start()?, "Run `whydid` to open the dashboard.".into()),
            Action::Enable => {
                let names = [
                    "PATH",
                    "CLAUDE_CONFIG_DIR",
                    "CODEX_HOME",
                    "XDG_CONFIG_HOME",
                    "XDG_STATE_HOME",
                ];
                let known = names.into_iter().filter_map(|name| Some((name, env::var(name).ok()?)));
                let watcher = start()?;
                at_login.enable(
                    &env::current_exe()?,
                    &location.root,
                    &known.collect::<Vec<_>>(),
                )?;
                (watcher, format!("It will start at login: {}", at_login.file().display()))
            }
            Action::Disable => match at_login.disable()? {
                true => {
                    (project::watcher_info(&location), "It will no longer start at login.".into())
                }
                false => {
                    (project::watcher_info(&location), "It was not set to start at login.".into())
                }
            },
            Action::Stop => match process::stop(&location)? {
                Some(watcher) => (None, format!("Stopped process {}.", watcher.pid)),
                None => (None, "There was nothing to stop.".into()),
            },
            Action::Status => {
                process::revive_and_wait(&location)?;
                (
                    project::watcher_info(&location),
                    format!("Log: {}", Log::new(&location, false).path().display()),
                )
            }
        };
        let endpoint = watcher.as_ref().and_then(|watcher| watcher.endpoint.as_ref());
        let endpoint =
            endpoint.map_or(String::new(), |url| format!("Hook endpoint: {}\n", one_line(url, 80)));
        let mut out = context.output();
        match context.json {
            true => {
                let mut line = to_json(watcher.as_ref());
                line["at_login"] = at_login.file().exists().into();
                out.json(&line)?;
            }
            false => writeln!(
                out,
                "{}\n{endpoint}{}",
                describe(watcher.as_ref()),
                printable(&last_line)
            )?,
        }
        out.finish()
    }
}

pub fn describe(watcher: Option<&WatcherInfo>) -> String {
    match watcher {
        None => format!(
            "{WARNING}Not watching:{WARNING:#} edits are recorded only when a command runs. `whydid daemon start` starts the watcher."
        ),
        Some(WatcherInfo { pid, failure: Some(failure), .. }) => {
            format!(
                "{ERROR}The watcher is failing{ERROR:#} (process {pid}) and will keep trying: {}",
                one_line(failure, 400)
            )
        }
        Some(WatcherInfo { pid, polling: Some(reason), .. }) => {
            format!(
                "{WARNING}Watching by polling{WARNING:#} (process {pid}), because {}.",
                one_line(reason, 400)
            )
        }
        Some(WatcherInfo { pid, slowed, .. }) if !slowed.is_empty() => format!(
            "{GOOD}Watching{GOOD:#} (process {pid}). These files keep changing, so they are recorded less often: {}",
            one_line(&slowed.join(", "), 400)
        ),
        Some(WatcherInfo { pid, .. }) => {
            format!("{GOOD}Watching{GOOD:#} (process {pid}): every change is being recorded.")
        }
    }
}

pub fn to_json(watcher: Option<&WatcherInfo>) -> Value {
    json!({
        "watching": watcher.is_some(),
        "pid": watcher.map(|watcher| watcher.pid),
        "endpoint": watcher.and_then(|watcher| watcher.endpoint.as_ref()),
        "polling": watcher.and_then(|watcher| watcher.polling.as_ref()),
        "slowed": watcher.map_or(&[][..], |watcher| &watcher.slowed),
        "failure": watcher.and_then(|watcher| watcher.failure.as_ref()),
    })
}
