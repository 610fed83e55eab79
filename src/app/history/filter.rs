//! The conditions that narrow a list of changes, and the times that users give for them.

use anyhow::Result;
use jiff::civil::{Date, DateTime};
use jiff::{Span, ZonedDateTime};

use crate::engine::project::Engine;
use crate::engine::query;
use crate::model::{Error, ErrorKind, ProjectPath, Risk, Time};
use crate::store::Snapshot;

pub use crate::engine::query::HAND_AUTHOR;

/// Narrows a list of changes. A change passes if it meets every condition that is set.
#[derive(Clone, Debug, Default, PartialEq)]
pub struct ChangeFilter {
    /// An agent's name, or [`HAND_AUTHOR`].
    pub agent: Option<String>,
    /// A session's id, or the start of it.
    pub session: Option<String>,
    /// Files and directories, of which the change must touch one.
    pub files: Vec<ProjectPath>,
    pub since: Option<Time>,
    /// The first time that is too late.
    pub until: Option<Time>,
    /// The risk levels that pass. If it is empty, all do.
    pub risks: Vec<Risk>,
    /// Passes only what git's last commit does not hold, without the changes that were undone.
    pub since_commit: bool,
}

impl ChangeFilter {
    /// Returns whether every change passes.
    pub fn is_empty(&self) -> bool {
        *self == Self::default()
    }

    /// Looks up the session and the uncommitted changes, and returns the engine's filter.
    pub(super) fn resolve(
        &self,
        engine: &Engine,
        snapshot: &Snapshot,
    ) -> Result<query::ChangeFilter> {
        let mut filter = query::ChangeFilter {
            agent: self.agent.clone(),
            files: self.files.clone(),
            since: self.since,
            until: self.until,
            risks: self.risks.clone(),
            ..query::ChangeFilter::default()
        };
        if let Some(name) = &self.session {
            let session = query::find_session(snapshot, name)?;
            filter.agent.get_or_insert(session.agent);
            filter.session = Some(session.id);
        }
        if self.since_commit {
            let uncommitted = query::uncommitted_changes(engine, snapshot)?;
            filter.among = Some(uncommitted.changes.iter().map(|change| change.id).collect());
        }
        Ok(filter)
    }
}

/// Says which moment a whole day stands for.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum DayEdge {
    Start,
    End,
}

/// Reads a time as people give one, in the system's time zone: a span back from `now`, a day, or a
/// day with a time.
pub fn parse_time(text: &str, edge: DayEdge, now: Time) -> Result<Time, Error> {
    let now = now.local();
    let time = Time::parse(text)
        .or_else(|| parse_local_time(text, edge, &now).map(|time| time.timestamp().into()));
    time.ok_or_else(|| {
        Error::new(
            ErrorKind::InvalidInput,
            "give a time such as 30m, 2h, 3d, today, yesterday, 2027-01-31 or 2027-01-31T14:00",
        )
    })
}

fn parse_local_time(text: &str, edge: DayEdge, now: &ZonedDateTime) -> Option<ZonedDateTime> {
    let time: DateTime = if let Some(day) = parse_day(text, now.date()) {
        match edge {
            DayEdge::Start => day.into(),
            DayEdge::End => day.tomorrow().ok()?.into(),
        }
    } else if let Ok(span) = text.parse::<Span>() {
        return now.checked_sub(span.abs()).ok();
    } else {
        text.parse().ok()?
    };
    time.to_zoned_datetime(now.time_zone().clone()).ok()
}

/// Reads a day that has no time of day.
fn parse_day(text: &str, today: Date) -> Option<Date> {
    match text {
        "today" => Some(today),
        "yesterday" => today.yesterday().ok(),
        _ if text.contains([':', 'T']) => None,
        _ => text.parse().ok(),
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn days_spans_and_times_are_read_in_the_users_zone() {
        let now = Time::parse("2027-01-31T12:00:00Z").unwrap().timestamp();
        let now = now.to_zoned_datetime(jiff::tz::TimeZone::fixed(jiff::tz::offset(2)));
        let cases = [
            ("90m", DayEdge::End, Some("2027-01-31T10:30:00Z")),
            ("today", DayEdge::Start, Some("2027-01-30T22:00:00Z")),
            ("yesterday", DayEdge::End, Some("2027-01-30T22:00:00Z")),
            ("2027-01-02", DayEdge::End, Some("2027-01-02T22:00:00Z")),
            ("2027-01-02T14:00", DayEdge::End, Some("2027-01-02T12:00:00Z")),
            ("soon", DayEdge::Start, None),
        ];
        for (text, edge, expected) in cases {
            let time = parse_local_time(text, edge, &now).map(|time| time.timestamp().to_string());
            assert_eq!(time.as_deref(), expected, "{text}");
        }
    }
}
