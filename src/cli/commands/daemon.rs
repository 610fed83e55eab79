use std::io::Write;

use anyhow::Result;
use serde_json::{Value, json};

use crate::cli::Context;
use crate::cli::render::style::{ERROR, GOOD, WARNING};
use crate::engine::{Location, WatcherInfo};
use crate::serve::{Log, daemon, worktrees};
use crate::text::one_line;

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
}

impl Args {
    pub fn run(self, context: &Context) -> Result<()> {
        worktrees::adopt_around(&context.folder, &context.user)?;
        let location = Location::find(&context.folder)?;
        let (watcher, last_line) = match self.action {
            Action::Start => {
                // Whatever would stop the watcher from starting is reported better from here.
                context.open_quietly()?.history()?.head()?;
                (Some(daemon::start(&location)?), "Run `whydid` to open the dashboard.".into())
            }
            Action::Stop => match daemon::stop(&location)? {
                Some(watcher) => (None, format!("Stopped process {}.", watcher.pid)),
                None => (None, "There was nothing to stop.".into()),
            },
            Action::Status => {
                daemon::revive_and_wait(&location)?;
                (location.watcher(), format!("Log: {}", Log::new(&location, false).path.display()))
            }
        };
        let endpoint = watcher.as_ref().and_then(|watcher| watcher.endpoint.as_ref());
        let endpoint =
            endpoint.map_or(String::new(), |url| format!("Hook endpoint: {}\n", one_line(url, 80)));
        let mut out = context.output();
        match context.json {
            true => out.json(&to_json(watcher.as_ref()))?,
            false => writeln!(out, "{}\n{endpoint}{last_line}", describe(watcher.as_ref()))?,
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
        "failure": watcher.and_then(|watcher| watcher.failure.as_ref()),
    })
}
