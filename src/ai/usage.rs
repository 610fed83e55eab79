//! This user's requests over all projects: the month's count, and recent failures.

use std::collections::BTreeMap;
use std::path::PathBuf;
use std::time::Duration;

use anyhow::Result;
use serde::{Deserialize, Serialize};

use super::provider::Tokens;
use crate::config::{UserEnv, lock_beside, read_json, write_json};
use crate::model::{Provider, Time};

const FAILURES_BEFORE_PAUSE: u32 = 3;

const PAUSE: Duration = Duration::from_secs(30 * 60);

/// A server's own wish for a pause is honoured up to this.
const LONGEST_PAUSE: Duration = Duration::from_secs(24 * 60 * 60);

#[derive(Clone, Debug, Default, Serialize, Deserialize)]
#[serde(default)]
pub struct Usage {
    /// As `2027-01`, in UTC.
    pub month: String,
    pub requests: u32,
    pub input_tokens: u64,
    pub output_tokens: u64,
    /// For each provider whose last request failed.
    pub failing: BTreeMap<Provider, Failing>,
}

#[derive(Clone, Debug, Default, Serialize, Deserialize)]
#[serde(default)]
pub struct Failing {
    pub in_a_row: u32,
    pub last_error: String,
    pub paused_until: Time,
}

fn path(outside: &UserEnv) -> PathBuf {
    outside.dirs.state.join("ai-usage.json")
}

impl Usage {
    pub fn read(outside: &UserEnv) -> Result<Self> {
        let stored: Self = read_json(&path(outside))?;
        let month = Time::now().timestamp().strftime("%Y-%m").to_string();
        Ok(match stored.month == month {
            true => stored,
            false => Self { month, failing: stored.failing, ..Self::default() },
        })
    }

    pub fn update<T>(outside: &UserEnv, edit: impl FnOnce(&mut Self) -> T) -> Result<T> {
        let _lock = lock_beside(&path(outside))?;
        let mut usage = Self::read(outside)?;
        let result = edit(&mut usage);
        write_json(&path(outside), &usage)?;
        Ok(result)
    }

    /// Only background summaries pause. A request that the user makes is always tried.
    pub fn paused_until(&self, provider: Provider) -> Time {
        self.failing.get(&provider).map(|failing| failing.paused_until).unwrap_or_default()
    }

    pub fn succeeded(&mut self, provider: Provider, tokens: Tokens) {
        self.failing.remove(&provider);
        self.input_tokens = self.input_tokens.saturating_add(tokens.input);
        self.output_tokens = self.output_tokens.saturating_add(tokens.output);
    }

    pub fn failed(&mut self, provider: Provider, error: String, wait: Duration, now: Time) {
        let failing = self.failing.entry(provider).or_default();
        failing.in_a_row = failing.in_a_row.saturating_add(1);
        failing.last_error = error;
        let pause = if failing.in_a_row >= FAILURES_BEFORE_PAUSE { PAUSE } else { Duration::ZERO };
        failing.paused_until = now + wait.clamp(pause, LONGEST_PAUSE);
    }
}

/// Ends any pause, because the user has changed something that may have been its cause.
pub fn forgive_failures(outside: &UserEnv) -> Result<()> {
    match Usage::read(outside)?.failing.is_empty() {
        true => Ok(()),
        false => Usage::update(outside, |usage| usage.failing.clear()),
    }
}

/// Erases the wording of each provider's last error, which may quote a request.
pub fn erase_last_errors(env: &UserEnv) -> Result<()> {
    if Usage::read(env).is_ok_and(|usage| !usage.failing.is_empty()) {
        Usage::update(env, |usage| {
            for failing in usage.failing.values_mut() {
                failing.last_error = "its error was removed along with part of a history".into();
            }
        })?;
    }
    Ok(())
}

#[cfg(test)]
mod tests {
    use super::*;
    use crate::model::UserDirs;

    #[test]
    fn three_failures_in_a_row_pause_one_provider_for_half_an_hour() {
        let (mut usage, now) = (Usage::default(), Time::now());
        let fail_twice = |usage: &mut Usage| {
            (0..2).for_each(|_| usage.failed(Provider::Claude, "no".into(), Duration::ZERO, now));
        };
        fail_twice(&mut usage);
        usage.succeeded(Provider::Claude, Tokens::default());
        fail_twice(&mut usage);
        assert_eq!(usage.paused_until(Provider::Claude), now);
        usage.failed(Provider::Claude, "no".into(), Duration::ZERO, now);
        assert_eq!(usage.paused_until(Provider::Claude), now + Duration::from_secs(1800));
        assert!(usage.paused_until(Provider::Codex) < now);
    }

    #[test]
    fn a_new_month_starts_from_nothing() {
        let home = tempfile::tempdir().unwrap();
        let outside = UserEnv::sealed(UserDirs::under(home.path()));
        Usage::update(&outside, |usage| usage.requests = 7).unwrap();
        assert_eq!(Usage::read(&outside).unwrap().requests, 7);
        Usage::update(&outside, |usage| usage.month = "2001-01".into()).unwrap();
        assert_eq!(Usage::read(&outside).unwrap().requests, 0);
    }
}
