//! Works out whether AI summaries are on, and what holds them up.

use std::collections::BTreeSet;

use anyhow::{Context, Result};
use serde_json::Value;

use super::backlog::find_unsummarized;
use super::client::{Client, raise_limit_hint};
use super::explainer::Explainer;
use super::usage::Usage;
use crate::agents;
use crate::config::{AiSettings, OffBecause};
use crate::model::wording::{counted, span};
use crate::model::{Problem, Provider, Time};

/// The user is warned once this much of the monthly limit is used.
const WARN_AT_PERCENT: u64 = 80;

/// Holds the state of AI summaries in a project.
#[derive(Clone, Debug)]
pub struct AiStatus {
    pub provider: Provider,
    pub off_because: Option<OffBecause>,
    /// A sentence that says whether summaries are on, and what they send to whom.
    pub description: String,
    pub usage: Usage,
    pub monthly_limit: u32,
    pub problems: Vec<Problem>,
}

/// Returns the state of AI summaries. It sends nothing, and does not open the keychain.
pub fn ai_status(explainer: &Explainer) -> Result<AiStatus> {
    let client = Client::new(explainer)?;
    let settings = &client.settings;
    let usage = client.usage()?;

    let mut problems = Vec::new();
    for (key, value) in &settings.ignored {
        problems.push(ignored_setting_problem(key, value));
    }
    let mut providers_in_use = BTreeSet::new();
    if settings.provider == Provider::Auto {
        let unsummarized = find_unsummarized(explainer.engine, &client.router)?;
        providers_in_use.extend(unsummarized.waiting.iter().map(|change| change.provider));
        for (error, count) in unsummarized.held_back {
            let changes = counted(count, "change");
            let what = format!("no AI summary is asked for {changes}: {}", error.reason);
            problems.push(Problem::new(what, error.advice));
        }
    } else if settings.provider != Provider::Off {
        providers_in_use.insert(settings.provider);
    }
    for provider in providers_in_use {
        match client.check_ready(provider).context("AI summaries are waiting") {
            Ok(()) => problems.extend(failure_problem(&usage, provider, explainer.engine.now())),
            Err(error) => problems.push(error.into()),
        }
    }
    problems.extend(limit_problem(&client, &usage));

    Ok(AiStatus {
        provider: settings.provider,
        off_because: settings.off_because,
        description: describe(settings),
        usage,
        monthly_limit: settings.monthly_limit,
        problems,
    })
}

/// Returns the problem of a setting that is not obeyed, because this user did not choose it.
fn ignored_setting_problem(key: &str, value: &Value) -> Problem {
    let json = value.to_string();
    let argument = shell_words::quote(json.trim_matches('"'));
    Problem::new(
        format!(
            ".whydid/config.json sets {key} to {value}, which is ignored: it came with the project"
        ),
        format!("if you want it, run `whydid config {key} {argument}`"),
    )
}

/// Returns a problem if the provider's last request failed.
fn failure_problem(usage: &Usage, provider: Provider, now: Time) -> Option<Problem> {
    let failures = usage.failing.get(&provider)?;
    let pause = failures.paused_until.since(now);
    let state =
        if pause.is_zero() { "failing".into() } else { format!("paused for {}", span(pause)) };
    Some(Problem::new(
        format!("AI summaries by {provider} are {state}: {}", failures.last_error),
        "put that right, then try again with `whydid summarize 1`",
    ))
}

/// Returns a problem if AI is on and the monthly limit is used up, or nearly.
fn limit_problem(client: &Client, usage: &Usage) -> Option<Problem> {
    let used = usage.requests;
    let limit = client.settings.monthly_limit;
    let is_near_limit = u64::from(used) * 100 >= u64::from(limit) * WARN_AT_PERCENT;
    if client.settings.provider == Provider::Off || !is_near_limit {
        return None;
    }
    let mut what = format!("{used} of the monthly limit of {limit} AI requests are used");
    if client.has_reached_limit(usage) {
        what += ", so summaries have stopped";
    }
    Some(Problem::new(what, raise_limit_hint()))
}

/// Returns a sentence that says whether summaries are on, and what they send to whom.
fn describe(settings: &AiSettings) -> String {
    let sent = match (settings.send_prompt, settings.send_diff) {
        (true, true) => "prompt, reply and changed lines",
        (true, false) => "prompt, reply and file names",
        (false, true) => "changed lines",
        (false, false) => "file names",
    };
    match (settings.provider, settings.off_because) {
        (Provider::Off, Some(cause)) => {
            format!("AI summaries are off, because {}.", cause.reason())
        }
        (Provider::Off, None) => "AI summaries are off.".into(),
        (Provider::Auto, _) => format!(
            "AI summaries are on: Claude Code and Codex each summarise their own changes, from the \
             {sent}, with the plan or key that made each."
        ),
        (provider, _) => format!(
            "AI summaries are on: {} summarises every change, from the {sent}.",
            provider_title(provider)
        ),
    }
}

fn provider_title(provider: Provider) -> &'static str {
    match provider {
        Provider::Anthropic => "the Anthropic API",
        Provider::Openai => "the OpenAI API",
        agent => agents::by_name(agent.name()).map_or(agent.name(), |adapter| adapter.title),
    }
}
