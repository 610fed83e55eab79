//! Tracks this user's requests over all projects: the month's count, and recent failures.

use std::collections::BTreeMap;
use std::path::PathBuf;
use std::time::Duration;

use anyhow::Result;
use serde::{Deserialize, Serialize};

use super::providers::Tokens;
use crate::config::{UserEnv, lock_beside, read_json, write_json};
use crate::model::{Provider, Time};

const FAILURES_BEFORE_PAUSE: u32 = 3;

const PAUSE: Duration = Duration::from_secs(30 * 60);

/// The longest pause that a server can ask for.
const MAX_PAUSE: Duration = Duration::from_secs(24 * 60 * 60);

/// Holds the contents of `ai-usage.json`, in the user's state directory.
#[derive(Clone, Debug, Default, Serialize, Deserialize)]
#[serde(default)]
pub struct Usage {
    /// The month that the counts are of, in UTC: `2027-01`.
    pub month: String,
    pub requests: u32,
    pub input_tokens: u64,
    pub output_tokens: u64,
    /// The failures of each provider whose last request failed.
    pub failing: BTreeMap<Provider, Failures>,
}

/// Holds one provider's failures since its last success.
#[derive(Clone, Debug, Default, Serialize, Deserialize)]
#[serde(default)]
pub struct Failures {
    pub in_a_row: u32,
    pub last_error: String,
    pub paused_until: Time,
}

impl Usage {
    /// Reads the usage of the month that `now` is in.
    pub(super) fn read(env: &UserEnv, now: Time) -> Result<Self> {
        let mut usage: Self = read_json(&usage_file(env))?;
        usage.start_month_of(now);
        Ok(usage)
    }

    /// Edits the usage of the month that `now` is in, under a lock, and returns what `edit` does.
    pub(super) fn update<T>(
        env: &UserEnv,
        now: Time,
        edit: impl FnOnce(&mut Self) -> T,
    ) -> Result<T> {
        edit_file(env, |usage| {
            usage.start_month_of(now);
            edit(usage)
        })
    }

    /// Sets the counts to zero if they are of another month. The failures carry over.
    fn start_month_of(&mut self, now: Time) {
        let month = now.timestamp().strftime("%Y-%m").to_string();
        if self.month != month {
            let failing = std::mem::take(&mut self.failing);
            *self = Self { month, failing, ..Self::default() };
        }
    }

    /// Returns when background summaries may next go to the provider. A request that the user makes
    /// is always tried.
    pub(super) fn paused_until(&self, provider: Provider) -> Time {
        self.failing.get(&provider).map(|failures| failures.paused_until).unwrap_or_default()
    }

    /// Counts an answer's tokens, and clears the provider's failures.
    pub(super) fn record_success(&mut self, provider: Provider, tokens: Tokens) {
        self.failing.remove(&provider);
        self.input_tokens = self.input_tokens.saturating_add(tokens.input);
        self.output_tokens = self.output_tokens.saturating_add(tokens.output);
    }

    /// Counts a failure. The provider is paused for the `wait` that its server asked for, and for
    /// at least [`PAUSE`] after several failures in a row.
    pub(super) fn record_failure(
        &mut self,
        provider: Provider,
        error: String,
        wait: Duration,
        now: Time,
    ) {
        let failures = self.failing.entry(provider).or_default();
        failures.in_a_row = failures.in_a_row.saturating_add(1);
        failures.last_error = error;
        let min_pause =
            if failures.in_a_row >= FAILURES_BEFORE_PAUSE { PAUSE } else { Duration::ZERO };
        failures.paused_until = now + wait.clamp(min_pause, MAX_PAUSE);
    }
}

/// Ends any pause, because the user has changed something that may have been its cause.
pub fn forgive_failures(env: &UserEnv) -> Result<()> {
    if has_failures(env)? {
        edit_file(env, |usage| usage.failing.clear())?;
    }
    Ok(())
}

/// Erases the wording of each provider's last error, which may quote a request. A file that cannot
/// be read is left alone.
pub fn erase_last_errors(env: &UserEnv) -> Result<()> {
    if has_failures(env).unwrap_or(false) {
        edit_file(env, |usage| {
            for failures in usage.failing.values_mut() {
                failures.last_error = "its error was removed along with part of a history".into();
            }
        })?;
    }
    Ok(())
}

fn has_failures(env: &UserEnv) -> Result<bool> {
    let usage: Usage = read_json(&usage_file(env))?;
    Ok(!usage.failing.is_empty())
}

fn edit_file<T>(env: &UserEnv, edit: impl FnOnce(&mut Usage) -> T) -> Result<T> {
    let path = usage_file(env);
    let _lock = lock_beside(&path)?;
    let mut usage = read_json(&path)?;
    let result = edit(&mut usage);
    write_json(&path, &usage)?;
    Ok(result)
}

fn usage_file(env: &UserEnv) -> PathBuf {
    env.dirs.state.join("ai-usage.json")
}

#[cfg(test)]
mod tests {
    use super::*;
    use crate::model::UserDirs;

    fn fail(usage: &mut Usage, times: usize, now: Time) {
        for _ in 0..times {
            usage.record_failure(Provider::Claude, "no".into(), Duration::ZERO, now);
        }
    }

    #[test]
    fn three_failures_in_a_row_pause_one_provider_for_half_an_hour() {
        let mut usage = Usage::default();
        let now = Time::now();
        fail(&mut usage, 2, now);
        usage.record_success(Provider::Claude, Tokens::default());
        fail(&mut usage, 2, now);
        assert_eq!(usage.paused_until(Provider::Claude), now);
        fail(&mut usage, 1, now);
        assert_eq!(usage.paused_until(Provider::Claude), now + Duration::from_secs(1800));
        assert!(usage.paused_until(Provider::Codex) < now);
    }

    #[test]
    fn a_new_month_starts_from_nothing() {
        let home = tempfile::tempdir().unwrap();
        let env = UserEnv::sealed(UserDirs::under(home.path()));
        let january = Time::parse("2027-01-31T23:59:59Z").unwrap();
        let february = january + Duration::from_secs(1);
        Usage::update(&env, january, |usage| usage.requests = 7).unwrap();
        assert_eq!(Usage::read(&env, january).unwrap().requests, 7);
        assert_eq!(Usage::read(&env, february).unwrap().requests, 0);
    }
}
