//! The flags with which `list` and `search` narrow the history.

use std::path::PathBuf;

use anyhow::Result;

use super::context::Context;
use crate::app::App;
use crate::app::history::filter::{ChangeFilter, DayEdge, parse_time};
use crate::model::{Error, Risk, Time};

#[derive(clap::Args)]
#[command(next_help_heading = "Filters")]
pub struct Filters {
    /// Only changes by this agent; `you` picks hand edits
    #[arg(long, value_name = "NAME")]
    agent: Option<String>,
    /// Only changes from this session
    #[arg(long, value_name = "ID")]
    session: Option<String>,
    /// Only changes to this file or folder; may be repeated
    #[arg(long = "file", value_name = "PATH")]
    files: Vec<PathBuf>,
    /// Only changes from then on: 30m, 2h, 3d, today, yesterday, 2027-01-31 or 2027-01-31T14:00
    #[arg(long, value_name = "WHEN", value_parser = parse_since)]
    since: Option<Time>,
    /// Only changes until then; a day includes all of it
    #[arg(long, value_name = "WHEN", value_parser = parse_until)]
    until: Option<Time>,
    /// Only changes rated so: high, medium, low or unrated, or several with commas
    #[arg(long = "risk", value_name = "LEVEL", value_delimiter = ',')]
    risks: Vec<Risk>,
    /// Only changes that git's last commit does not hold, without those that were undone
    #[arg(long)]
    since_commit: bool,
}

impl Filters {
    /// Returns the filter that the flags ask for. It fails for a path outside the project.
    pub fn into_filter(self, context: &Context, app: &App) -> Result<ChangeFilter> {
        Ok(ChangeFilter {
            files: context.paths(app, &self.files)?,
            agent: self.agent,
            session: self.session,
            since: self.since,
            until: self.until,
            risks: self.risks,
            since_commit: self.since_commit,
        })
    }
}

// These read the system's clock, since flags are parsed before any project is open.

fn parse_since(text: &str) -> Result<Time, Error> {
    parse_time(text, DayEdge::Start, Time::now())
}

fn parse_until(text: &str) -> Result<Time, Error> {
    parse_time(text, DayEdge::End, Time::now())
}
