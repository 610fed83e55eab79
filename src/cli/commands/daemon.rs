//! `whydid daemon`.

use std::io::Write;

use anyhow::Result;

use crate::app::watcher::daemon::{self, DaemonOutcome, DaemonRequest};
use crate::cli::Context;
use crate::cli::caller::caller;
use crate::cli::render::status::describe_watcher;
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
        let request = match self.action {
            Action::Start => DaemonRequest::Start,
            Action::Stop => DaemonRequest::Stop,
            Action::Status => DaemonRequest::Status,
            Action::Enable => DaemonRequest::Enable,
            Action::Disable => DaemonRequest::Disable,
        };
        let view = daemon::control(&context.dir, &context.user, request, &caller())?;
        let mut out = context.output();
        if context.json {
            out.json(&view)?;
            return out.finish();
        }
        writeln!(out, "{}", describe_watcher(&view.watcher))?;
        if let Some(url) = &view.watcher.endpoint {
            writeln!(out, "Hook endpoint: {}", one_line(url, 80))?;
        }
        writeln!(out, "{}", printable(&describe_outcome(&view.outcome)))?;
        out.finish()
    }
}

fn describe_outcome(outcome: &DaemonOutcome) -> String {
    match outcome {
        DaemonOutcome::Started => "Run `whydid` to open the dashboard.".into(),
        DaemonOutcome::Stopped(pid) => format!("Stopped process {pid}."),
        DaemonOutcome::WasNotRunning => "There was nothing to stop.".into(),
        DaemonOutcome::Reported(log) => format!("Log: {}", log.display()),
        DaemonOutcome::Enabled(file) => format!("It will start at login: {}", file.display()),
        DaemonOutcome::Disabled => "It will no longer start at login.".into(),
        DaemonOutcome::WasNotEnabled => "It was not set to start at login.".into(),
    }
}
