//! The flags with which `list` and `search` narrow the history.

use std::path::PathBuf;

use anyhow::Result;
use jiff::civil::{Date, DateTime};
use jiff::{Span, ZonedDateTime};

use super::Context;
use crate::engine::project::Engine;
use crate::engine::query::{self, Filter};
use crate::model::{Risk, Time};
use crate::store::Snapshot;

#[derive(clap::Args, Default, PartialEq)]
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
    #[arg(long, value_name = "WHEN", value_parser = |text: &str| moment(text, false))]
    since: Option<Time>,
    /// Only changes until then; a day includes all of it
    #[arg(long, value_name = "WHEN", value_parser = |text: &str| moment(text, true))]
    until: Option<Time>,
    /// Only changes rated so: high, medium, low or unrated, or several with commas
    #[arg(long = "risk", value_name = "LEVEL", value_delimiter = ',')]
    risks: Vec<Risk>,
    /// Only changes that git's last commit does not hold, without those that were undone
    #[arg(long)]
    since_commit: bool,
}

impl Filters {
    pub fn is_empty(&self) -> bool {
        *self == Self::default()
    }

    pub fn resolve(
        &self,
        context: &Context,
        engine: &Engine,
        snapshot: &Snapshot,
    ) -> Result<Filter> {
        let session =
            self.session.as_ref().map(|name| query::find_session(snapshot, name)).transpose()?;
        let uncommitted =
            self.since_commit.then(|| query::uncommitted_changes(engine, snapshot)).transpose()?;
        Ok(Filter {
            agent: self.agent.clone().or(session.as_ref().map(|session| session.agent.clone())),
            session: session.map(|session| session.id),
            files: context.paths(engine, &self.files)?,
            since: self.since,
            until: self.until,
            risks: self.risks.clone(),
            among: uncommitted.map(|work| work.changes.iter().map(|change| change.id).collect()),
            ..Filter::default()
        })
    }
}

/// A time as people give one, in their own time zone.
fn moment(text: &str, is_end: bool) -> Result<Time, &'static str> {
    let now = ZonedDateTime::now();
    let local = |time: DateTime| time.to_zoned_datetime(now.time_zone().clone()).ok();
    let day = match text {
        "today" => Some(now.date()),
        "yesterday" => now.date().yesterday().ok(),
        _ => text.parse::<Date>().ok().filter(|_| !text.contains([':', 'T'])),
    };
    let found = match day {
        Some(day) if is_end => day.tomorrow().ok().and_then(|next| local(next.into())),
        Some(day) => local(day.into()),
        None => match text.parse::<Span>() {
            Ok(span) => now.checked_sub(span.abs()).ok(),
            Err(_) => text.parse().ok().and_then(local),
        },
    };
    let found = Time::parse(text).or(found.map(|time| time.timestamp().into()));
    found.ok_or("give a time such as 30m, 2h, 3d, today, yesterday, 2027-01-31 or 2027-01-31T14:00")
}
